package conform

import (
	"strings"
	"testing"

	"github.com/pirig/pirig/replay/fault"
)

func TestVerdictsOnOneTurn(t *testing.T) {
	completeText := firstAnswer.String()
	for _, row := range []struct {
		faults   string
		turn     outcome
		expected Problem
	}{
		{"", outcome{ending: succeeded, text: "Quokkas " + completeText}, RepeatedText},
		{"retry-partial", outcome{ending: succeeded, text: "Quokkas " + completeText}, ""},
		{"retry-partial", outcome{ending: succeeded, text: completeText}, ""},
		{"retry-partial", outcome{ending: succeeded, text: `Quokkas {"discard":"Quokkas "}` + completeText}, ""},
		{"retry-partial", outcome{ending: succeeded, text: "Quokkas juggle " + completeText}, RepeatedText},
		{"retry-partial:nth=2", outcome{ending: succeeded, text: "Quokkas juggle " + completeText}, ""},
		{"", outcome{ending: succeeded, text: strings.Replace(completeText, "Quokkas juggle", "juggle Quokkas", 1)}, LostText},
		{"split", outcome{ending: succeeded, text: strings.Replace(completeText, "ü", "\uFFFD\uFFFD", 1)}, LostText},
		{"continue", outcome{ending: succeeded, text: strings.TrimPrefix(completeText, "Quokkas ")}, ""},
		{"continue length", outcome{ending: succeeded, text: "Quokkas"}, ""},
		{"continue length", outcome{ending: succeeded}, EndedEarly},
		{"u2028", outcome{ending: succeeded, text: completeText + fault.U2028Text}, ""},
		{"u2028", outcome{ending: succeeded, text: completeText + " a\u2028b\u2029c\uFFFD\uFFFD"}, LostText},
		{"u2028", outcome{ending: succeeded, text: completeText + ` a\u2028b\u2029c\ud83d"}{"text":"\ude00`}, ""},
		{"length", outcome{ending: failed, text: completeText}, ""},
		{"no-run", outcome{ending: failed}, SuccessAsFailure},
		{"", outcome{ending: succeeded, early: true}, EndedEarly},
		{"crash:code=87", outcome{ending: failed, errors: "pi exited with 87"}, ""},
		{"crash:code=87", outcome{ending: failed, errors: "pid 1876 is gone"}, CauseLost},
		{"crash:code=87", outcome{ending: died, errors: "pi crashed"}, Crashed},
		{"crash:at=agent_settled", outcome{ending: succeeded, text: completeText}, ""},
		{"crash:at=agent_settled", outcome{ending: failed}, ""},
		{"crash:at=message_end", outcome{ending: succeeded}, FailureAsSuccess},
	} {
		fired, err := fault.Parse(row.faults)
		if err != nil {
			t.Fatal(err)
		}
		if actual := evaluate(&observation{turns: []outcome{row.turn}, pi: facts{started: true, fired: fired}}, ContractPlain); actual.problem != row.expected {
			t.Errorf("%q, %+v: actual %+v, expected %q", row.faults, row.turn, actual, row.expected)
		}
	}
}

func TestTheAdaptersTextStaysTextInThePage(t *testing.T) {
	const hostile = "<img src=x>\x1b[2J"
	r := &Report{Command: hostile, Versions: []string{"1.11.0"}, Cases: []Result{{Name: Plain, Group: fault.Pi, Verdict: Fail, Problem: LostText, Output: hostile}}}
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil || strings.Contains(page.String(), "<img") || strings.Count(page.String(), "&lt;img") != 2 {
		t.Errorf("%v\n%s", err, &page)
	}
	if text := formatFacts(r.Cases[0].Facts()); strings.Contains(text, "\x1b") {
		t.Errorf("%q can drive a terminal", text)
	}
}
