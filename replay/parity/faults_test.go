//go:build live

package parity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// A provocation makes real pi do what a fault imitates.
type provocation struct {
	fault       string
	turns       [][]scenario.Reply // in place of the plain second turn
	summary     *scenario.Reply
	extension   string        // the body of an extension
	clientSteps []realpi.Step // what the client does in the turn
}

// awaitDeltasInRun waits for deltaCount text deltas in the run with the given number, counted from 1.
func awaitDeltasInRun(runNumber, deltaCount int) realpi.Step {
	return realpi.Until(fmt.Sprintf("await %d text deltas in run %d", deltaCount, runNumber), func(state *realpi.State) bool {
		currentRun, actualCount := 0, 0
		for _, record := range state.Records() {
			if kind := wire.KindOf(record); kind == wire.TypeAgentStart {
				currentRun++
			} else if kind == wire.TextDelta && currentRun == runNumber {
				actualCount++
			}
		}
		return actualCount >= deltaCount
	})
}

func provocations() []provocation {
	type replies = []scenario.Reply
	fails := func(status int, message string) scenario.Reply {
		return scenario.Reply{Error: &scenario.Error{Status: status, Message: message}}
	}
	say := func(deltas ...wire.Text) scenario.Reply { return scenario.Reply{Say: deltas} }
	answer, overloaded := say("An ", "answer."), fails(503, "The model is overloaded")
	overflow := fails(400, "The input exceeds the context window of this model")
	high, low := wire.Text(wire.Unquote(`" a\u2028b\u2029c\ud83d"`)), wire.Text(wire.Unquote(`"\ude00"`))
	const takes = `pi.on("input", (e) => { if (e.text !== "two" || e.source === "extension") return; `
	return []provocation{
		{fault: "retry", turns: []replies{{overloaded, overloaded, answer}}},
		{fault: "retry-partial", turns: []replies{{{Say: scenario.Deltas{"An "}, Stop: scenario.StopCut}, answer}}},
		{fault: "retry-exhausted", turns: []replies{{overloaded}}},
		{fault: "provider-error", turns: []replies{{fails(401, "The API key is not valid")}}},
		{fault: "length", turns: []replies{{{Say: answer.Say, Stop: scenario.StopLength, Usage: &scenario.Usage{Input: 100, Output: 4096}}}}},
		{fault: "overflow", turns: []replies{{overflow, answer}}},
		{fault: "overflow-fails", turns: []replies{{overflow}}, summary: new(fails(400, "The summary was refused"))},
		{fault: "compact", turns: []replies{{answer}}},
		{fault: "no-run", extension: takes + `return { action: "handled" }; });`},
		{fault: "handled-run", turns: []replies{{answer}}, extension: takes + `pi.sendUserMessage("two"); return { action: "handled" }; });`,
			clientSteps: []realpi.Step{realpi.Await(wire.TypeAgentStart, 2)}},
		{fault: "continue", turns: []replies{{say("An ")}, {say("answer.")}},
			extension: `let runs = 0; pi.on("agent_end", () => { if (++runs === 2) pi.sendUserMessage("Go on.", { deliverAs: "followUp" }); });`},
		{fault: "dialog:at=prompt", turns: []replies{{answer}}, clientSteps: []realpi.Step{realpi.Answer(`"confirmed":true`)},
			extension: `pi.on("input", async (e, ctx) => { if (e.text === "two") await ctx.ui.confirm("Go on?", "An extension asks."); });`},
		{fault: "dialog:method=select,timeout=5ms,at=agent_start", turns: []replies{{answer}},
			extension: `let turns = 0; pi.on("turn_start", async (_, ctx) => { if (++turns === 2) await ctx.ui.select("Go on?", ["Yes", "No"], { timeout: 5 }); });`},
		{fault: "unsolicited", turns: []replies{{answer}, {{Say: scenario.Words(fault.UnsolicitedText)}}}, clientSteps: []realpi.Step{realpi.Await(wire.TypeAgentEnd, 3)},
			extension: `let runs = 0; pi.on("agent_end", () => { if (++runs === 2) setTimeout(() => pi.sendUserMessage("An extension has news."), 200); });`},
		{fault: "extension-error", turns: []replies{{answer}},
			extension: `let turns = 0; pi.on("turn_start", () => { if (++turns === 2) throw new Error("The handler failed"); });`},
		{fault: "hold:nth=2", turns: []replies{{{Say: answer.Say, Hold: true}}}, clientSteps: []realpi.Step{awaitDeltasInRun(2, 2), realpi.Call(wire.CmdAbort)}},
		{fault: "u2028", turns: []replies{{say("An ", "answer.", high, low)}}},
	}
}

func TestFaultsImitateRealPi(t *testing.T) {
	apis := strings.Split(*apiList, ",")
	for i, v := range versions() {
		for j, p := range provocations() {
			api := apis[(i+j)%len(apis)] // over the golden versions, each fault meets each API
			t.Run(v.String()+"/"+api+"/"+p.fault, func(t *testing.T) {
				t.Parallel()
				history := scenario.Turn{Replies: []scenario.Reply{{Say: scenario.Deltas{"History."}, Usage: &scenario.Usage{Input: 10, Output: 1}}}}
				plain := scenario.Scenario{Turns: []scenario.Turn{history, {Replies: []scenario.Reply{{Say: scenario.Deltas{"An ", "answer."}}}}}}
				plain = *plain.WithAPI(api)
				plain.Settings.Compaction.KeepRecentTokens = new(1)
				provoking := plain
				provoking.Turns, provoking.Summary = []scenario.Turn{history}, p.summary
				for _, replies := range p.turns {
					provoking.Turns = append(provoking.Turns, scenario.Turn{Replies: replies})
				}
				dir := createWorkDirectory(t)
				options := realpi.Options{Cwd: dir, Extension: "export default function (pi) { " + p.extension + " }"}
				if p.fault == "compact" { // the second answer's usage, and not the first's, passes the threshold
					provoking.Settings.Compaction.ReserveTokens = new(plain.AllModels()[0].ContextWindow - 50)
				}
				steps := slices.Concat([]realpi.Step{realpi.Prompt("one"), realpi.Idle(), realpi.Prompt("two")}, p.clientSteps,
					[]realpi.Step{realpi.Idle(), realpi.Call(wire.CmdGetSessionStats), realpi.Call(wire.CmdGetEntries)})
				spec := p.fault + map[bool]string{true: ",", false: ":"}[strings.Contains(p.fault, ":")] + "turn=2"
				real, realErr := realpi.Drive(t.Context(), startReal(t, v, &provoking, options).Target(), steps...)
				played, fakeErr := realpi.Drive(t.Context(), fake(t, v, dir, scenarioFile(t, &plain), replay.EnvFaults+"="+spec), steps...)
				if err := cmp.Or(realErr, fakeErr); err != nil {
					t.Fatal(err)
				}
				if diff := difference(records(real), records(played)); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

func TestAStartupDialogActsAsInRealPi(t *testing.T) {
	for _, v := range versions() {
		for spec, options := range map[string]string{"start-dialog": "{}", "start-dialog:timeout=5ms": "{ timeout: 5 }"} {
			t.Run(v.String()+"/"+spec, func(t *testing.T) {
				t.Parallel()
				extension := `export default (pi) => pi.on("session_start", (_, ctx) => ctx.ui.confirm("Go on?", "An extension asks.", ` + options + `));`
				steps := []realpi.Step{realpi.Call(wire.CmdGetLastAssistantText)}
				if spec == "start-dialog" {
					steps = []realpi.Step{realpi.AwaitExit()}
				}
				empty, dir := new(scenario.Scenario), createWorkDirectory(t)
				expected := must(realpi.Drive(t.Context(), startReal(t, v, empty, realpi.Options{Cwd: dir, Extension: extension}).Target(), steps...))
				actual := must(realpi.Drive(t.Context(), fake(t, v, dir, "", replay.EnvFaults+"="+spec), steps...))
				if diff := difference(records(expected), records(actual)); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}
