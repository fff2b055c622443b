package fault_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pirig/pirig/replay/fault"
)

func ExampleParse() {
	faults, _ := fault.Parse(`retry:times=1 crash:at=turn_end,message="out of memory"`)
	for _, f := range faults {
		fmt.Printf("%s at %s ends the turn as %s\n", f.Name, f.Get("at"), f.End)
	}
	// Output:
	// retry at agent_start ends the turn as completed
	// crash at turn_end ends the turn as error
}

func TestErrorsNameTheCauseAndSuggestTheNearest(t *testing.T) {
	for text, expected := range map[string]string{
		"retyr":                    `unknown fault "retyr"; did you mean "retry"?`,
		"retry:tiems=2":            `fault retry: unknown key "tiems"; did you mean "times"?`,
		"crash:at=text_dleta":      `did you mean "text_delta"?`,
		"crash:signal=SIGKIL":      `did you mean "SIGKILL"?`,
		"fail-command:command=get": "use one of: prompt, steer",
		"crash:at=new_sesion":      `did you mean "new_session"?`,
		"retry:at=get_state":       "expected one of these positions: prompt",
		"retry,split":              "separate faults by spaces",
		"retry:times":              "times needs a value, as in times=2",
		"retry:times=0":            "expected an integer from 1",
		"retry:times=1,times=2":    "times is given twice",
		"slow-ack:delay=5":         "expected a duration such as",
		"huge-line:size=1GB":       "up to 512MiB",
		`reject:message="open`:     "not closed",
		`reject:message="a"b`:      `"b" follows a quoted value`,
		"length:at=agent_end":      "expected one of these positions: text_delta",
		"drop:at=prompt":           "expected a record type",
		"split:turn=first":         "or all",
	} {
		if _, err := fault.Parse(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: actual %v, expected %s", text, err, expected)
		}
	}
}

func TestEveryDefaultIsAValidValue(t *testing.T) {
	for _, kind := range fault.Catalogue {
		for _, key := range kind.Keys {
			if _, err := fault.Parse(fmt.Sprintf("%s:%s=%q", kind.Name, key.Name, key.Default)); err != nil && key.Default != "" {
				t.Error(err)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`retry:times=3,delay=1s crash:signal=kill,message="a, \"b\"" huge-line:size=1MiB,turn=all`)
	f.Add("reject:message=a=b:c\tsplit")
	f.Fuzz(func(t *testing.T, text string) {
		faults, err := fault.Parse(text)
		if err != nil {
			return
		}
		for _, first := range faults {
			again, err := fault.Parse(first.String())
			if err != nil || len(again) != 1 {
				t.Fatalf("%s does not parse again: %v", first, err)
			}
			for _, key := range first.Keys {
				if actual, expected := again[0].Get(key.Name), first.Get(key.Name); actual != expected {
					t.Fatalf("%s: %s became %q, from %q", first, key.Name, actual, expected)
				}
			}
		}
	})
}
