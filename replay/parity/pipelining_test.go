//go:build live

package parity

import (
	"testing"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// A query that comes in one write with a slower command is answered first, from the state before it.
func TestQueriesOvertakeTheCommandsThatTheyOvertakeInPi(t *testing.T) {
	s := &scenario.Scenario{Turns: []scenario.Turn{{Repeat: true, Replies: []scenario.Reply{{Say: scenario.Words("An answer.")}}}}}
	s.Settings.Compaction.KeepRecentTokens = new(1)
	for _, v := range versions() {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			var steps []realpi.Step
			for _, command := range []string{
				`"prompt","message":"one"`, `"set_thinking_level","level":"low"`, `"set_session_name","name":"n"`, `"bash","command":"true"`,
				`"set_model","provider":"lab","modelId":"basic"`, `"prompt","message":"two"`, `"export_html","outputPath":"a.html"`, `"clone"`, `"new_session"`,
			} {
				steps = append(steps, realpi.Send(`{"type":`+command+"}\n"+`{"type":"get_state"}`), realpi.Idle())
			}
			steps = append(steps, realpi.Send(`{"type":"prompt","message":"three"}`+"\n"+`{"type":"abort"}`), realpi.Idle(), realpi.Call(wire.CmdGetMessages))
			dir := createWorkDirectory(t)
			real := must(realpi.Drive(t.Context(), startReal(t, v, s, realpi.Options{Cwd: dir}).Target(), steps...))
			played := must(realpi.Drive(t.Context(), fake(t, v, dir, scenarioFile(t, s)), steps...))
			if diff := difference(overtakerFirst(records(real)), overtakerFirst(records(played))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// overtakerFirst moves the response to get_state or abort ahead of the first records of the command that it has
// overtaken. What it says and does is compared. Which is written first depends on how many promises each passes
// through, and so on the extensions that are loaded and on whether the session is new.
func overtakerFirst(lines []string) []string {
	command := func(i int) string { return wire.StringAt(lines[i], "command") }
	ties := func(i int) bool {
		typ := wire.TypeOf(lines[i])
		return command(i) == wire.CmdPrompt || typ == wire.TypeAgentStart || typ == wire.TypeThinkingLevelChanged
	}
	for i := range lines {
		for j := i; j > 0 && (command(j) == wire.CmdGetState || command(j) == wire.CmdAbort) && ties(j-1); j-- {
			lines[j], lines[j-1] = lines[j-1], lines[j]
		}
	}
	return lines
}
