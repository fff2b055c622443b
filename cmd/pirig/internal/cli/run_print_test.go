package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/pirig/pirig/mapper"
)

func TestRunEscapesTerminalControls(t *testing.T) {
	for isJSON, expected := range map[bool]string{
		false: `a\x1b[2J\r\u009b\u202e\x7f` + "\u2028\tb\nc\\r\n[turn-end: completed]\n",
		true: `{"kind":"text-delta","sessionId":"","text":"a\u001b[2J\r\u009b\u202e\u007f\u2028\tb\r"}` + "\n" +
			`{"kind":"text-delta","sessionId":"","text":"\nc\r"}` + "\n" +
			`{"kind":"turn-end","sessionId":"","reason":"completed"}` + "\n",
	} {
		var actual strings.Builder
		p := printer{out: &actual, json: isJSON}
		p.print(mapper.Event{Kind: mapper.TextDelta, Text: "a\x1b[2J\r\u009b\u202e\x7f\u2028\tb\r"})
		p.print(mapper.Event{Kind: mapper.TextDelta, Text: "\nc\r"})
		p.print(mapper.Event{Kind: mapper.TurnEnd, Reason: mapper.Completed})
		if actual.String() != expected {
			t.Errorf("the output is %q, expected %q", &actual, expected)
		}
	}
}

func TestRunShowsEachNoticeOfTheFakeOnce(t *testing.T) {
	var out strings.Builder
	n := fakeNotices{out: &out}
	for _, chunk := range []string{"pi's own\nfake", "pi: never fired\nfakepi: quoted\n"} {
		_, _ = n.Write([]byte(chunk))
	}
	if n.show(errors.New("stderr: fakepi: quoted")); out.String() != "fakepi: never fired\n" {
		t.Errorf("actual %q", &out)
	}
}
