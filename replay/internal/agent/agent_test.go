package agent

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/inject"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/process"
	_ "github.com/pirig/pirig/internal/testutil/fixedseed"
	"github.com/pirig/pirig/replay/internal/connection"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/replay/internal/stamp"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

func newState(f *fixture.Fixture) *state.State {
	store := &session.Store{Version: f.Version, Stamp: stamp.NewSeeded(1), IsInMemory: true}
	return state.New(state.Config{Store: store, Settings: f.Settings, Models: f.Models, DefaultModel: f.Model}, store.Create("/", "", ""))
}

// runPrompt plays the first turn of a scenario on a fake clock, and returns the records. If onIdle is not nil, it runs after one second.
func runPrompt(t *testing.T, version wire.Version, scenarioText string, onIdle func(*Agent)) gjson.Result {
	t.Helper()
	source, err := scenario.Parse("s.yaml", scenarioText)
	if err != nil {
		t.Fatal(err)
	}
	var stdout strings.Builder
	synctest.Test(t, func(t *testing.T) {
		f, p := fixture.FromScenario(source, version), &process.Process{Context: t.Context(), Stdout: &stdout, Stderr: t.Output()}
		p.Run(func() {
			conn := connection.New(connection.Config{Process: p, Injector: inject.New(nil, inject.Conditions{Fixture: f}, p), State: newState(f), Mode: args.ModeRPC})
			a := New(Config{Connection: conn, Fixture: f, MarkUsed: func(*fixture.Turn) {}, SelectTurn: func(*state.UserMessage) *fixture.Turn { return f.Turns[1] }})
			conn.Injector.Start(nil)
			if onIdle != nil {
				conn.StartAfter(time.Second, func() { onIdle(a) })
			}
			a.RunPrompt(record.ParseCommand(record.EncodePrompt("hi")), f.Turns[0])
			p.Exit(0)
		})
	})
	return gjson.Parse("[" + strings.ReplaceAll(strings.TrimSpace(stdout.String()), "\n", ",") + "]")
}

func expectJSON(t *testing.T, records gjson.Result, path, expected string) {
	t.Helper()
	if actual := records.Get(path).Raw; actual != expected {
		t.Errorf("%s = %s, expected %s", path, actual, expected)
	}
}

const (
	messageRoles = `#(type=="message_end")#.message.role`
	stopReasons  = `#(type=="turn_end")#.message.stopReason`
)

func TestARunEndsWithTheLastRecordOfItsVersion(t *testing.T) {
	for version, expected := range map[wire.Version]string{wire.Oldest: `"agent_end"`, wire.Newest: `"agent_settled"`} {
		records := runPrompt(t, version, "turns: [{replies: [{say: [a, b]}]}]", nil)
		expectJSON(t, records, "0.[type,success]", `["response",true]`)
		expectJSON(t, records, `#(assistantMessageEvent.type=="text_delta")#.assistantMessageEvent.delta`, `["a","b"]`)
		expectJSON(t, records, "@reverse|0.type", expected)
	}
}

func TestToolResultsLeadToAnotherRequest(t *testing.T) {
	records := runPrompt(t, wire.Newest, "turns: [{replies: [{tools: [{name: read, result: one}, {name: read, result: two, isError: true}]}, {say: Done.}]}]", nil)
	expectJSON(t, records, messageRoles, `["system","user","assistant","toolResult","toolResult","assistant"]`)
	expectJSON(t, records, `#(type=="tool_execution_end")#.[result.content.0.text,isError]`, `[["one",false],["two",true]]`)
	expectJSON(t, records, stopReasons, `["toolUse","stop"]`)
}

func TestRetriesDoubleTheirDelayUntilTheLimit(t *testing.T) {
	records := runPrompt(t, wire.Newest, "settings: {retry: {maxRetries: 2, baseDelayMs: 1000}}\nturns: [{replies: [{error: {status: 503, message: overloaded}}]}]", nil)
	expectJSON(t, records, `#(type=="auto_retry_start")#.delayMs`, `[1000,2000]`)
	expectJSON(t, records, `#(type=="agent_end")#.willRetry`, `[true,true,false]`)
	expectJSON(t, records, `#(type=="auto_retry_end")#.success`, `[false]`)
}

func TestAnAbortKeepsTheTextThatWasStreamed(t *testing.T) {
	records := runPrompt(t, wire.Newest, "turns: [{replies: [{say: [a, b], hold: true}]}]", func(a *Agent) { a.state.RequestAbort() })
	expectJSON(t, records, `#(type=="turn_end")#.message.[stopReason,content.0.text]`, `[["aborted","ab"]]`)
}

func TestAFollowUpSelectsItsOwnTurnInTheSameRun(t *testing.T) {
	records := runPrompt(t, wire.Newest, "turns: [{replies: [{say: first, hold: true}]}, {replies: [{say: second}]}]", func(a *Agent) {
		a.state.FollowUp.Add(a.state.NewUserMessage("more"))
		a.conn.CountAction()
	})
	expectJSON(t, records, `#(type=="turn_end")#.message.content.0.text`, `["first","second"]`)
	expectJSON(t, records, `#(type=="agent_end")#.willRetry`, `[false]`)
}

func TestAnUpdateFromTheTemplateEqualsTheEncodedUpdate(t *testing.T) {
	var versions []wire.Version
	for _, text := range []string{"0.80.3", "0.80.6", "0.84.0", "0.87.1", "1.11.0"} {
		version, _ := wire.ParseVersion(text)
		versions = append(versions, version)
	}
	special := []string{`"`, `\`, `""}}`, "\u2028", "<&>", "\x00", "\x7f", "\n", wire.Unquote(`"\ud83d"`), wire.Unquote(`"\ude00"`)}
	texts := rapid.SliceOfN(rapid.Map(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(special), rapid.String()), 0, 3), func(parts []string) wire.Text {
		return wire.Text(strings.Join(parts, ""))
	}), 0, 5)
	rapid.Check(t, func(t *rapid.T) {
		source := scenario.Reply{Think: texts.Draw(t, "thinking"), Say: texts.Draw(t, "text"), Tools: slices.Repeat([]scenario.Tool{{Name: "read"}}, rapid.IntRange(0, 2).Draw(t, "toolCount"))}
		reply := fixture.RenderReply(source)
		a := &Agent{state: newState(fixture.FromScenario(&scenario.Scenario{}, rapid.SampledFrom(versions).Draw(t, "version")))}
		s := a.newStream(reply)
		// A permutation interleaves the blocks, which invalidates the template more often than a provider does.
		deltas := rapid.Permutation(reply.Deltas).Draw(t, "deltas")
		finishIndex := rapid.IntRange(0, len(deltas)).Draw(t, "finishIndex")
		for i, delta := range deltas {
			if i == finishIndex {
				s.finish()
			}
			s.apply(delta)
			if actual, expected := s.encodeUpdateFromTemplate(delta, deltas[i+1:]), s.encodeUpdate(delta, deltas[i+1:]); actual != expected {
				t.Fatalf("delta %d = %s, expected %s", i, actual, expected)
			}
		}
	})
}
