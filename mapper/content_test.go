package mapper_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// buildBlock returns the updates of one block of blockType "text" or "thinking", with its end event last.
func buildBlock(blockType string, index int, content string, deltas ...string) []string {
	event := func(suffix, fields string) string {
		return update(fmt.Sprintf(`{"type":"%s_%s","contentIndex":%d%s}`, blockType, suffix, index, fields))
	}
	lines := []string{event("start", "")}
	for _, text := range deltas {
		lines = append(lines, event("delta", `,"delta":`+wire.Quote(text)))
	}
	return append(lines, event("end", `,"content":`+wire.Quote(content)))
}

func buildContent(blockType, content string) string {
	return fmt.Sprintf(`{"type":%q,%[1]q:%s}`, blockType, wire.Quote(content))
}

func buildMessageEnd(stopReason string, contents ...string) string {
	return fmt.Sprintf(`{"type":"message_end","message":{"role":"assistant","stopReason":%q,"content":[%s]}}`, stopReason, strings.Join(contents, ","))
}

func collectText(t fataler, lines []string) (answer, thinking string) {
	d := newDriver(t)
	d.feed(ack, agentStart, assistantStart)
	d.feed(lines...)
	d.turn.End()
	var text []byte
	for _, e := range d.events {
		text = mapper.AppendAnswer(text, e)
		if e.Kind == mapper.Thought {
			thinking += e.Text
		}
	}
	return string(text), thinking
}

func TestFinalContentCompletesTheDeltas(t *testing.T) {
	hello := buildContent("text", "Hello")
	for name, c := range map[string]struct {
		lines            []string
		answer, thinking string
	}{
		"text without deltas":         {lines: buildBlock("text", 0, "Hello"), answer: "Hello"},
		"text only in message_end":    {lines: []string{buildMessageEnd("stop", hello)}, answer: "Hello"},
		"repeated message_end":        {lines: []string{buildMessageEnd("stop", hello), buildMessageEnd("stop", hello)}, answer: "Hello"},
		"missing low surrogate":       {lines: buildBlock("text", 0, "a😀", wire.Unquote(`"a\ud83d"`)), answer: "a😀"},
		"failure without the text":    {lines: []string{delta(`"Hel"`), buildMessageEnd("error")}, answer: "Hel"},
		"failure ahead of its deltas": {lines: []string{delta(`"Hel"`), buildMessageEnd("error", hello)}, answer: "Hello"},
		"retry of completed text":     {lines: []string{buildMessageEnd("error", hello), retryStart}},
		"second message without message_start": {
			lines: []string{buildMessageEnd("toolUse", hello), delta(`"!"`), buildMessageEnd("stop", buildContent("text", "!"))}, answer: "Hello!",
		},
		"thinking without deltas":          {lines: buildBlock("thinking", 0, "Hmm"), thinking: "Hmm"},
		"thinking only in message_end":     {lines: []string{buildMessageEnd("stop", buildContent("thinking", "Hmm"), hello)}, answer: "Hello", thinking: "Hmm"},
		"thinking without its end":         {lines: buildBlock("thinking", 0, "Hmm", "H"), thinking: "Hmm"},
		"thinking without its beginning":   {lines: buildBlock("thinking", 0, "a b", "b"), thinking: "b\n\na b"},
		"thinking with an extra separator": {lines: buildBlock("thinking", 0, "Hmm", "Hmm", "\n\n"), thinking: "Hmm\n\n"},
	} {
		if answer, thinking := collectText(t, c.lines); answer != c.answer || thinking != c.thinking {
			t.Errorf("%s: answer %q and thinking %q, expected %q and %q", name, answer, thinking, c.answer, c.thinking)
		}
	}
}

func TestAnswerEqualsTheFinalMessageForAnySubsetOfDeltas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines, deferredEnds, contents []string
		var expected string
		endPosition := rapid.SampledFrom([]string{"after its block", "after all blocks", "omitted"}).Draw(t, "end position")
		for index := range rapid.IntRange(1, 4).Draw(t, "block count") {
			blockType := rapid.SampledFrom([]string{"text", "thinking"}).Draw(t, "type")
			words := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b ", "😀", "\n"}), 0, 4).Draw(t, "words")
			content := strings.Join(words, "")
			deltas := slices.DeleteFunc(words, func(string) bool { return rapid.Bool().Draw(t, "omit delta") })
			block := buildBlock(blockType, index, content, deltas...)
			lines = append(lines, block[:len(block)-1]...)
			switch end := block[len(block)-1]; endPosition {
			case "after its block":
				lines = append(lines, end)
			case "after all blocks":
				deferredEnds = append(deferredEnds, end)
			}
			contents = append(contents, buildContent(blockType, content))
			if blockType == "text" {
				expected += content
			}
		}
		lines = append(lines, deferredEnds...)
		if endPosition == "omitted" || rapid.Bool().Draw(t, "message_end") {
			lines = append(lines, buildMessageEnd("stop", contents...))
		}
		if actual, _ := collectText(t, lines); actual != expected {
			t.Fatalf("the answer is %q, expected %q", actual, expected)
		}
	})
}
