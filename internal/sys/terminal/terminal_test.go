package terminal_test

import (
	"testing"

	"github.com/pirig/pirig/internal/sys/terminal"
)

func TestControlCharactersAreEscaped(t *testing.T) {
	const text = "é世\t\x1b\r\u0085\u009b\u202e\u2066\r\n\u2028"
	for _, c := range []struct{ actual, expected string }{
		{terminal.EscapeControls(text), `é世\t\x1b\r\u0085\u009b\u202e\u2066\r\n\u2028`},
		{terminal.EscapeMultiline(text), "é世\t" + `\x1b\r\u0085\u009b\u202e\u2066` + "\n\u2028"},
		{terminal.EscapeJSONControls("\"é\x7f\u009b\u202e\u2028\""), `"é\u007f\u009b\u202e\u2028"`},
	} {
		if c.actual != c.expected {
			t.Errorf("the result is %q, expected %q", c.actual, c.expected)
		}
	}
}
