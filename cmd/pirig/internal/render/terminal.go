package render

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/pirig/pirig/internal/sys/terminal"
	"github.com/pirig/pirig/transcript"
)

// A Style says how to print for a terminal. The zero value is plain text, cut nowhere.
type Style struct {
	Colour bool
	Width  int // the characters in a line of a timeline; 0 is no limit
}

// The colours, as SGR parameters.
const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

// paint is the only way in which recorded text gets into a report for the terminal.
func (s Style) paint(colour, text string) string {
	if text = terminal.EscapeControls(text); !s.Colour || colour == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

// Good returns escaped text in the colour of a success.
func (s Style) Good(text string) string { return s.paint(green, text) }

// Bad returns escaped text in the colour of a failure.
func (s Style) Bad(text string) string { return s.paint(red, text) }

// Faint returns escaped text in the colour of an aside.
func (s Style) Faint(text string) string { return s.paint(faint, text) }

// shorten escapes the control characters of text and truncates it to a number of characters.
func shorten(text string, width int) string {
	runes := []rune(terminal.EscapeControls(strings.ToValidUTF8(text[:min(len(text), 4*width+4)], "\uFFFD")))
	if len(runes) > width {
		runes = append(runes[:width-1], '…')
	}
	return string(runes)
}

var (
	arrows  = map[transcript.Kind]string{transcript.In: "→", transcript.EOF: "→", transcript.Signal: "→", transcript.Out: "←", transcript.Err: "←", transcript.Exit: "←", transcript.Note: "·"}
	colours = map[string]string{classPrompt: bold, classText: green, classTool: cyan, classFault: yellow, classError: red}
)

// Heading says in a line what the timeline is of.
func (t *Timeline) Heading() string {
	description := map[string]string{transcript.SourceFake: "the fake as ", transcript.SourceImport: "imported from "}[t.Source]
	return fmt.Sprintf("%spi %s %s; %d entries; turns: %d", description, cmp.Or(t.Pi, "(unknown version)"), strings.Join(t.Argv, " "), t.Entries, t.Turns)
}

// WriteText prints the timeline with a line for each row.
func (t *Timeline) WriteText(dst io.Writer, style Style) error {
	w := bufio.NewWriter(dst)
	fmt.Fprintln(w, style.paint(bold, t.Path+": "+t.Heading()))
	for _, row := range t.Rows {
		if row.Class == classPrompt {
			fmt.Fprintf(w, "\n%s\n", style.paint(bold, fmt.Sprint("turn ", row.Turn)))
		}
		when := fmt.Sprintf("%9.3fs %s", float64(row.Ms)/1000, arrows[row.Kind])
		name, text := shorten(row.Title, 40), row.Text
		var extras []string
		if row.Count > 1 {
			extras = append(extras, fmt.Sprint("×", row.Count))
		}
		if row.Took > 0 {
			extras = append(extras, fmt.Sprint(row.Took, " ms"))
		}
		extra := ""
		if extras != nil {
			extra = " (" + strings.Join(extras, ", ") + ")"
		}
		if style.Width > 0 {
			text = shorten(text, max(style.Width-len([]rune(when+name+extra))-3, 20))
		}
		if text != "" {
			text = "  " + text
		}
		fmt.Fprintf(w, "%s %s%s%s\n", style.paint(faint, when), style.paint(colours[row.Class], name), style.paint(faint, extra), style.paint("", text))
	}
	return w.Flush()
}
