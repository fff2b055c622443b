package parity

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

func goldenPath(v wire.Version, name string) string {
	path := must(filepath.Abs(filepath.Join("..", "..", "golden", v.String(), name+".jsonl")))
	if found, _ := filepath.Glob(path); len(found) == 0 {
		return filepath.Join(filepath.Dir(path), "probes", name+".jsonl")
	}
	return path
}

// play takes a conversation's steps on the fake, and returns what it saw as a recording would have it.
func play(t *testing.T, v wire.Version, fixture string, args []string, steps []realpi.Step, settings ...string) *transcript.Transcript {
	t.Helper()
	dir, home := createWorkDirectory(t), "HOME="+t.TempDir()
	target := fake(t, v, dir, fixture, append(settings, home)...)
	target.Args = args
	seen, err := realpi.Drive(t.Context(), target, steps...)
	if err != nil {
		t.Fatalf("%v; stderr: %s", err, stderr(seen))
	}
	return scrub.New(scrub.Options{Cwd: dir, Env: []string{home}}).Transcript(seen)
}

func stderr(t *transcript.Transcript) (text string) {
	for _, e := range t.Entries {
		if e.Kind == transcript.Err {
			text += e.Data
		}
	}
	return text
}

func eachGolden(t *testing.T, conversations []realpi.Conversation, test func(*testing.T, wire.Version, realpi.Conversation)) {
	for _, v := range wire.Golden {
		for _, c := range conversations {
			t.Run(v.String()+"/"+c.Name, func(t *testing.T) {
				t.Parallel()
				test(t, v, c)
			})
		}
	}
}

// The answers to queries are computed from state, so this also shows that a recording seeds all of it.
func TestRecordingsReplayAsRecorded(t *testing.T) {
	eachGolden(t, slices.Concat(realpi.Conversations(), realpi.Probes()), func(t *testing.T, v wire.Version, c realpi.Conversation) {
		path := goldenPath(v, c.Name)
		played := play(t, v, path, c.Args, c.Steps, replay.EnvStrict+"=1")
		recording := must(transcript.ReadFile(path))
		if c.Name == "modes-and-ui" && v == wire.Oldest {
			// Its extension adds an entry, which this version does not announce, so get_entries cannot have it.
			recording, played = withoutAnswers(recording), withoutAnswers(played)
		}
		if diff := difference(records(recording), records(played)); diff != "" {
			t.Error(diff)
		}
	})
}

// eventsAndAcks returns the exact bytes of all but the answers to queries, with no id on a response.
func eventsAndAcks(t *transcript.Transcript) (lines []string) {
	for _, e := range withoutAnswers(t).Entries {
		if typ := wire.TypeOf(e.Data); typ == wire.TypeResponse || typ == wire.TypeBashUpdate {
			e.Data = must(sjson.Delete(e.Data, "id"))
		}
		if e.Kind == transcript.Out {
			lines = append(lines, e.Data)
		}
	}
	return lines
}

func TestEventsKeepTheirBytesForAClientWithOtherIDsAndQueries(t *testing.T) {
	eachGolden(t, realpi.Conversations(), func(t *testing.T, v wire.Version, c realpi.Conversation) {
		recording := must(transcript.ReadFile(goldenPath(v, c.Name)))
		var steps []realpi.Step
		for i, step := range c.Steps {
			if !strings.HasPrefix(step.Name, "call get_") {
				steps = append(steps, step)
			}
			if query := []string{wire.CmdGetTree, wire.CmdGetSessionStats, wire.CmdGetMessages}[i%3]; i < len(c.Steps)-2 {
				steps = append(steps, realpi.Call(query))
			}
		}
		expected, actual := eventsAndAcks(recording), eventsAndAcks(play(t, v, recording.Path, c.Args, steps))
		for i := range max(len(expected), len(actual)) {
			if at(expected, i) != at(actual, i) {
				t.Fatalf("record %d\nrecorded: %s\n  played: %s", i, at(expected, i), at(actual, i))
			}
		}
	})
}

func TestScenariosGiveWhatRealPiGave(t *testing.T) {
	plain := slices.DeleteFunc(slices.Concat(realpi.Conversations(), realpi.APIProbes()), func(c realpi.Conversation) bool {
		// These need an extension, a pi with no model, or a command that really runs.
		return c.Options.Extension != "" || c.Options.NoModels || c.Name == "settings"
	})
	// These estimates count the working directory's path, whose length a recording does not keep.
	// The differential test, which uses one directory for both sides, compares them.
	estimates := regexp.MustCompile(`"(tokensBefore|estimatedTokensAfter)":\d+`)
	eachGolden(t, plain, func(t *testing.T, v wire.Version, c realpi.Conversation) {
		expected, actual := records(must(transcript.ReadFile(goldenPath(v, c.Name)))), records(play(t, v, scenarioFile(t, c.Scenario), c.Args, c.Steps))
		for _, lines := range [][]string{expected, actual} {
			for i := range lines {
				if v.Has(wire.SystemMessages) {
					lines[i] = estimates.ReplaceAllString(lines[i], `"$1":0`)
				}
			}
		}
		if diff := difference(expected, actual); diff != "" {
			t.Error(diff)
		}
	})
}

// shapes returns each record's kind and the names of its own fields.
func shapes(t *transcript.Transcript) (lines []string) {
	for _, record := range records(withoutAnswers(t)) {
		keys := gjson.Get(record, "@keys").Array()
		lines = append(lines, fmt.Sprintf(`{"type":%q,"keys":"%v","stop":%q}`, outline([]string{record}), keys, gjson.Get(record, "message.stopReason").Str))
	}
	return lines
}

func TestARecordingPlaysAsAnotherVersionWould(t *testing.T) {
	eachGolden(t, realpi.Conversations(), func(t *testing.T, v wire.Version, c realpi.Conversation) {
		for _, from := range []wire.Version{wire.Oldest, wire.Newest} {
			played := play(t, v, goldenPath(from, c.Name), c.Args, c.Steps)
			if diff := difference(shapes(must(transcript.ReadFile(goldenPath(v, c.Name)))), shapes(played)); diff != "" {
				t.Errorf("recorded on %s: %s", from, diff)
			}
		}
	})
}

// The differential test shows that a scenario diverges as real pi does. A recording of that scenario must diverge in the same way.
func TestARecordingDivergesAsItsScenarioDoes(t *testing.T) {
	clientSteps := map[string]realpi.Step{
		"abort":     realpi.Call(wire.CmdAbort),
		"steer":     realpi.Call(wire.CmdSteer, realpi.Field("message", "also this")),
		"follow-up": realpi.Call(wire.CmdFollowUp, realpi.Field("message", "and that")),
		"prompt":    realpi.Call(wire.CmdPrompt, realpi.Field("message", "too early")),
	}
	for _, name := range []string{"tool", "retry-after-partial-text"} {
		c, _ := realpi.Lookup(name)
		for _, v := range []wire.Version{wire.Oldest, wire.Newest} {
			for _, injectionPoint := range listInjectionPoints(must(transcript.ReadFile(goldenPath(v, name)))) {
				t.Run(fmt.Sprintf("%s/%s/%s#%d", v, name, injectionPoint.kind, injectionPoint.nth), func(t *testing.T) {
					t.Parallel()
					fault := fmt.Sprintf("%s=hold:at=%s,nth=%d", replay.EnvFaults, injectionPoint.kind, injectionPoint.nth)
					for clientStep, step := range clientSteps {
						steps := []realpi.Step{realpi.Prompt("run echo hi"), realpi.Await(injectionPoint.kind, injectionPoint.nth), realpi.Sync(), step, realpi.Idle(), realpi.Call(wire.CmdGetMessages)}
						if name != "tool" {
							steps[0] = realpi.Prompt("hello")
						}
						expected, actual := play(t, v, scenarioFile(t, c.Scenario), nil, steps, fault), play(t, v, goldenPath(v, name), nil, steps, fault)
						if diff := difference(records(expected), records(actual)); diff != "" {
							t.Errorf("%s (the scenario is called real): %s", clientStep, diff)
						}
					}
				})
			}
		}
	}
}

type injectionPoint struct {
	kind string
	nth  int
}

// listInjectionPoints lists where a recording's run waits: after each delta, and at the other records that a wait follows.
func listInjectionPoints(t *transcript.Transcript) (list []injectionPoint) {
	seen := map[string]int{}
	for _, e := range t.Entries {
		switch kind := wire.KindOf(e.Data); kind {
		case wire.TextDelta, wire.ThinkingDelta, wire.ToolCallStart, wire.ToolCallDelta, wire.TypeTurnStart, wire.TypeToolUpdate, wire.TypeTurnEnd:
			seen[kind]++
			list = append(list, injectionPoint{kind, seen[kind]})
		}
	}
	return list
}
