package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client"
	pirecord "github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/sys/terminal"
	"github.com/pirig/pirig/mapper"
)

// A printer shows the events of pirig run.
type printer struct {
	out       io.Writer // the text and each turn's end, or every event as JSON
	notes     io.Writer // tools, retries and compactions, beside the text
	json      bool
	err       error // of the first write that failed
	midLine   bool
	pendingCR string // a CR at the end of the last delta, which may begin a CRLF
}

func (p *printer) print(e mapper.Event) {
	if e.Kind == mapper.Forwarded && !pirecord.IsVisibleCustomMessage(e.Text) {
		return
	}
	if p.json {
		line, err := e.MarshalJSON()
		if err != nil && p.err == nil {
			p.err = err
		}
		p.write(terminal.EscapeJSONControls(string(line)) + "\n")
		return
	}
	switch e.Kind {
	case mapper.TextDelta:
		if e.Discard != "" {
			p.note("pi replaced the text above with the following")
		}
		p.writeText(e.Text)
	case mapper.Forwarded:
		p.endLine()
		p.writeText(getMessageText(e.Text))
		p.endLine()
	case mapper.ToolCall:
		p.note("tool-call: %s %.200s", e.Tool.Name, e.Tool.Arguments)
	case mapper.Retry:
		p.note("retry %d: %s", e.Attempt, e.Message)
	case mapper.Compaction:
		p.note("compaction: %s", e.Reason)
	case mapper.UsageUpdate:
		p.endLine() // the end of one model response
	case mapper.TurnEnd:
		p.endLine()
		p.write("[turn-end: " + string(e.Reason) + "]\n")
	}
	if e.Discard != "" && e.Kind != mapper.TextDelta {
		p.note("pi discarded its last answer above")
	}
}

func (p *printer) write(text string) {
	if text != "" && p.err == nil {
		_, p.err = io.WriteString(p.out, text)
		p.midLine = !strings.HasSuffix(text, "\n")
	}
}

func (p *printer) writeText(delta string) {
	text := p.pendingCR + delta
	complete := strings.TrimSuffix(text, "\r")
	p.pendingCR = text[len(complete):]
	p.write(terminal.EscapeMultiline(complete))
}

func (p *printer) endLine() {
	p.write(terminal.EscapeMultiline(p.pendingCR))
	p.pendingCR = ""
	if p.midLine {
		p.write("\n")
	}
}

func (p *printer) note(format string, args ...any) {
	p.endLine()
	fmt.Fprintf(p.notes, "[%s]\n", terminal.EscapeControls(fmt.Sprintf(format, args...)))
}

// getMessageText returns the text in a message_end record, whose content is a string or a list of blocks.
func getMessageText(line string) string {
	content := gjson.Get(line, "message.content")
	if content.IsArray() {
		content = content.Get(`#(type=="text")#.text`)
	}
	var texts []string
	for _, text := range content.Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, "\n")
}

func printUnsolicited(stderr io.Writer, turn *client.Turn) {
	var answer []byte
	for e := range turn.Events() {
		if e.Kind == mapper.Forwarded && pirecord.IsVisibleCustomMessage(e.Text) {
			fmt.Fprintf(stderr, "[extension message: %q]\n", getMessageText(e.Text))
		}
		answer = mapper.AppendAnswer(answer, e)
	}
	reason, _ := turn.Wait()
	fmt.Fprintf(stderr, "[unsolicited run, %s: %q]\n", reason, answer)
}

// fakePrefix starts what the fake says in its own name, rather than in pi's.
const fakePrefix = "fakepi: "

// fakeNotices picks the fake's own lines out of pi's stderr, such as the seed
// of chaos or a fault that never fired.
type fakeNotices struct {
	out     io.Writer
	partial string
	lines   []string
}

func (n *fakeNotices) Write(p []byte) (int, error) {
	const longest = 16 << 10
	for line := range strings.Lines(n.partial + string(p)) {
		if n.partial = ""; !strings.HasSuffix(line, "\n") {
			n.partial = line[:min(len(line), longest)]
		} else if strings.HasPrefix(line, fakePrefix) || strings.HasPrefix(line, "chaos: ") {
			n.lines = append(n.lines, line)
		}
	}
	return len(p), nil
}

// show prints the notices that err does not quote. Call it once pi is gone.
func (n *fakeNotices) show(err error) {
	for _, line := range n.lines {
		if err == nil || !strings.Contains(err.Error(), strings.TrimSpace(line)) {
			fmt.Fprint(n.out, terminal.EscapeMultiline(line))
		}
	}
}
