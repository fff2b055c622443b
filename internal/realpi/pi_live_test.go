//go:build live

package realpi

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// said lists each assistant message as its text or error, and each request to the client.
func said(t *transcript.Transcript) []string {
	var list []string
	for _, e := range t.Entries {
		record := gjson.Parse(e.Data)
		switch message := record.Get("message"); {
		case e.Kind != transcript.Out:
		case record.Get("type").Str == wire.TypeUIRequest:
			list = append(list, record.Get("method").Str+" "+record.Get("title").Str+message.Str)
		case record.Get("type").Str != wire.TypeMessageEnd || message.Get("role").Str != wire.RoleAssistant:
		case strings.Contains(message.Get("errorMessage").Str, NoTurnLeft):
			list = append(list, "no turn left")
		default:
			list = append(list, message.Get("stopReason").Str+" "+message.Get("content.0.text").Str)
		}
	}
	return list
}

func TestRealPiPlaysAScenario(t *testing.T) {
	const code = "`${process.exit(9)}` \"); </script> \\ \u2028"
	s := parse(t, `commands: [{name: ask, dialog: {method: input, title: `+wire.Quote(code)+`}, notify: `+wire.Quote(code)+`, prompt: same}]
turns:
  - replies: [{say: first}]
  - replies: [{say: second}]
  - replies: [{say: third}]
  - replies: [{error: {status: 401, message: late}, hold: true}]
  - replies: [{say: refused, hold: true}]
`)
	c := Conversation{Scenario: s, Steps: []Step{
		// The same words are a new message each time, though the requests can be alike.
		Prompt("same"), Idle(), Call(wire.CmdNewSession), Prompt("same"), Idle(),
		Prompt("/ask"), Answer(`"value":"x"`), Await(wire.TypeAgentStart, 3), Idle(),
		// A refused prompt ends a hold, whether or not the model has begun to answer.
		Prompt("same"), Await(wire.TypeTurnStart, 4), Prompt("refused"), Idle(),
		Prompt("same"), Await(wire.TextDelta, 4), Sync(), Prompt("refused"), Idle(),
		Prompt("overloaded 503"), Idle(),
	}}
	expected := []string{"stop first", "stop second", "input " + code, "notify " + code, "stop third", "error ", "stop refused", "no turn left"}
	for _, version := range wire.Golden {
		t.Run(version.String(), func(t *testing.T) {
			t.Parallel()
			prog, err := Install(t.Context(), version.String(), os.Stderr)
			if err != nil {
				t.Fatal(err)
			}
			actual, err := c.Run(t.Context(), prog)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(expected, said(actual)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
