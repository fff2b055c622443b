//go:build live

package parity

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/normalize"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

func commandLineScenario() *scenario.Scenario {
	turn := func(when string, r scenario.Reply) scenario.Turn {
		return scenario.Turn{When: scenario.MustPattern(when), Repeat: true, Replies: []scenario.Reply{r}}
	}
	return &scenario.Scenario{Turns: []scenario.Turn{
		turn("fail", scenario.Reply{Error: &scenario.Error{Status: 401, Message: "bad key"}}),
		turn("busy", scenario.Reply{Error: &scenario.Error{Status: 503, Message: "overloaded"}}),
		turn("full", scenario.Reply{Error: &scenario.Error{Status: 400, Message: "prompt is too long"}}),
		turn("long", scenario.Reply{Say: scenario.Words("Cut off"), Stop: scenario.StopLength}),
		turn(".", scenario.Reply{Think: scenario.Words("Hm."), Say: scenario.Words("An answer.")}),
	}}
}

func TestCommandLinesGiveWhatRealPiGives(t *testing.T) {
	state := []realpi.Step{realpi.Prompt("hi"), realpi.Idle(), realpi.Call(wire.CmdGetState), realpi.Call(wire.CmdGetEntries), realpi.Call(wire.CmdCycleModel)}
	for _, v := range []wire.Version{wire.Oldest, wire.Newest} {
		for args, steps := range map[string][]realpi.Step{
			"--version": nil, "--list-models lab": nil, "--list-models lab/tnk": nil, "--list-models zzz": nil,
			"-p hi": nil, "hi -p again": nil, "-p fail": nil, "-p long": nil, "-p full": nil, "--mode json -p hi again": nil, "--mode json fail": nil,
			"--mode json -p first":               {realpi.Send("from stdin")},
			"--mode json @" + notes + " explain": nil,
			"-z":                                 nil,
			"--mode rpc --model zzzzzz":          nil,
			"--mode rpc --session 0123":          nil,
			"--mode rpc --session " + notes + ".jsonl --session-id a": nil,
			"--mode rpc --session-id -bad":                            nil,

			"--model lab/thinker:high --no-session --mode rpc":        state,
			"--mode rpc --provider lab --model basic --thinking high": state,
			"--mode rpc --model lab/custom --thinking odd":            state,
			"--offline -n named --session-id my.id-1 --mode rpc":      state,
			"--mode rpc --models lab/basic,lab/thinker -c":            state,
			"--mode rpc --append-system-prompt more":                  state,
			"--mode rpc --models THINK:low,zzz,basic:off":             state,

			"-y --thinking odd -n": nil, "--mode xml -p hi": nil, "--mode json --provider lab hi": nil, "--mode rpc --model=basic --session": nil,
			"--mode rpc --no-mcp --tui-mode regular": nil, "--mode json -- -hi": nil, "--mode rpc -t read,+bash": nil,
			"--mode rpc --api-key secret -e missing.ts": nil, "--mode rpc --name \u3000": nil, "--mode rpc --fork missing.jsonl": nil,
			"--export missing.jsonl": nil, "--export " + notes: nil, "--export moved.jsonl out.html": nil, "--mode rpc --session moved.jsonl": nil,
			"--mode rpc --fork moved.jsonl --session-id forked": {realpi.Call(wire.CmdGetEntries)},
			"--mode rpc": {realpi.Call(wire.CmdSwitchSession, `"sessionPath":"moved.jsonl"`)},
			"--mode rpc --session-dir . --session stored": {realpi.Send("no"), realpi.AwaitExit()},
		} {
			t.Run(v.String()+"/"+args, func(t *testing.T) {
				t.Parallel()
				dir, s := createWorkDirectory(t), commandLineScenario()
				target := fake(t, v, dir, scenarioFile(t, s))
				target.Args = strings.Split(args, " ")
				moved := strings.Replace(formatSession(3, "q1", "a1"), `"id":"s"`, `"id":"stored","cwd":"/missing/directory"`, 1)
				writeFile(t, filepath.Join(dir, "moved.jsonl"), moved)
				compareOutput(t, startReal(t, v, s, realpi.Options{Cwd: dir}).Target(target.Args...), target, steps...)
			})
		}
	}
}

// compareOutput takes steps on real pi and on the fake, and compares stdout, stderr and the exit status.
func compareOutput(t *testing.T, realPi, fakePi realpi.Target, steps ...realpi.Step) {
	expected, expectedErr := realpi.Drive(t.Context(), realPi, steps...)
	actual, actualErr := realpi.Drive(t.Context(), fakePi, steps...)
	if expectedErr != nil || actualErr != nil {
		t.Fatalf("real: %v; fake: %v", expectedErr, actualErr)
	}
	if diff := difference(records(expected), records(actual)); diff != "" {
		t.Error(diff)
	}
	if expected, actual := stderr(normalize.Transcript(expected)), stderr(normalize.Transcript(actual)); expected != actual {
		t.Errorf("stderr\nreal: %q\nfake: %q", expected, actual)
	}
}

func writeFile(t *testing.T, path, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestSubcommandsGiveWhatRealPiGives(t *testing.T) {
	for _, argv := range []string{
		"list", "auth check", "auth check --wrong", "auth check --provider lab", "auth check --provider zzz --json", "auth check --model zzzzzz --json",
		"--agent-dir ~/.pi/agent auth check --model thinker --json",
	} {
		t.Run(argv, func(t *testing.T) {
			t.Parallel()
			directory, s := createWorkDirectory(t), commandLineScenario()
			realPi, fakePi := startReal(t, wire.Newest, s, realpi.Options{Cwd: directory}).Target(strings.Fields(argv)...), fake(t, wire.Newest, directory, scenarioFile(t, s))
			realPi.Argv, fakePi.Args = realPi.Argv[:slices.Index(realPi.Argv, "-e")], realPi.Args // a subcommand must come first
			compareOutput(t, realPi, fakePi)
		})
	}
}

func TestSettingsFilesGiveWhatRealPiGives(t *testing.T) {
	steps := []realpi.Step{
		realpi.Call(wire.CmdGetState), realpi.Prompt("hi"), realpi.Idle(), realpi.Prompt("busy"), realpi.Idle(), realpi.Call(wire.CmdCompact),
		realpi.Call(wire.CmdCycleModel), realpi.Call(wire.CmdCycleModel),
	}
	const defaults = `"defaultProvider":"lab","defaultModel":"thinker","retry":{"baseDelayMs":2,"maxRetries":2,"maxAgentDelayMs":3}`
	const project = `{"defaultThinkingLevel":"low","retry":{"enabled":false}}`
	for _, v := range []wire.Version{wire.Oldest, wire.Newest} {
		for name, c := range map[string]struct{ user, project, flag string }{
			"user":      {`"defaultThinkingLevel":"high","queueMode":"all","followUpMode":"all","compaction":{"enabled":false,"keepRecentTokens":1}`, project, "--offline"},
			"project":   {`"enabledModels":["basic","zzz","thinker:minimal"],"sessionDir":"AGENT/stored"`, project, "--approve"},
			"per model": {`"modelThinkingLevels":{"lab/thinker":"low"},"compaction":{"modelOverrides":{"lab/thinker":{"keepRecentTokens":1}}}`, "{,}", "--approve"},
		} {
			t.Run(v.String()+"/"+name, func(t *testing.T) {
				t.Parallel()
				directory, s := createWorkDirectory(t), commandLineScenario()
				pi, fakePi := startReal(t, v, s, realpi.Options{Cwd: directory}), fake(t, v, directory, scenarioFile(t, s))
				agentDirectory := t.TempDir()
				settings := "{" + defaults + "," + strings.Replace(c.user, "AGENT", filepath.ToSlash(agentDirectory), 1) + "}"
				writeFile(t, filepath.Join(agentDirectory, "settings.json"), settings)
				writeFile(t, filepath.Join(pi.Home, ".pi", "agent", "settings.json"), settings)
				writeFile(t, filepath.Join(directory, ".pi", "settings.json"), c.project)
				fakePi.Args = []string{"--mode", "rpc", c.flag}
				realPi := pi.Target(fakePi.Args...)
				if v.Has(wire.AgentDirFlag) {
					fakePi.Args = append(fakePi.Args, "--agent-dir", agentDirectory)
				} else {
					fakePi.Env = append(fakePi.Env, "PI_CODING_AGENT_DIR="+agentDirectory)
				}
				compareOutput(t, realPi, fakePi, steps...)
			})
		}
	}
}

func TestAPromptEndsAHeldSummaryAsOnRealPi(t *testing.T) {
	for _, v := range []wire.Version{wire.Oldest, {Minor: 83}} {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			directory, s := createWorkDirectory(t), commandLineScenario()
			s.Summary, s.Settings.Compaction.KeepRecentTokens = &scenario.Reply{Say: scenario.Words("Held."), Hold: true}, new(5)
			// The run of the last prompt races the summaries in real pi, so the comparison ends at the response to compact.
			drive := func(target realpi.Target) []string {
				lines := records(must(realpi.Drive(t.Context(), target,
					realpi.Prompt("one"), realpi.Idle(), realpi.Prompt("a question of five tokens"), realpi.Idle(),
					realpi.Post(wire.CmdCompact), realpi.Await(wire.TypeCompactionStart, 1), realpi.Prompt("three"), realpi.AwaitResponses())))
				return lines[:1+slices.IndexFunc(lines, func(line string) bool { return wire.StringAt(line, "command") == wire.CmdCompact })]
			}
			if diff := difference(drive(startReal(t, v, s, realpi.Options{Cwd: directory}).Target()), drive(fake(t, v, directory, scenarioFile(t, s)))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEachOpensTheOthersSessionFiles(t *testing.T) {
	s := &scenario.Scenario{Turns: []scenario.Turn{{Repeat: true, Replies: []scenario.Reply{
		{Error: &scenario.Error{Status: 503, Message: "overloaded"}},
		{Think: scenario.Words("Let me see."), Tools: []scenario.Tool{{Name: "read", Args: `{"path":"` + notes + `"}`, Result: notesText}}},
		{Say: scenario.Words("Two lines.")},
	}}}}
	s.Settings.Compaction.KeepRecentTokens = new(5)
	writing := []realpi.Step{
		realpi.Prompt("one"), realpi.Idle(), realpi.Call(wire.CmdSetThinkingLevel, `"level":"high"`), realpi.Call(wire.CmdSetSessionName, `"name":"shared"`),
		realpi.Prompt("two"), realpi.Idle(), realpi.Call(wire.CmdCompact), realpi.Prompt("three"), realpi.Idle(), realpi.Call(wire.CmdGetState),
	}
	reading := []realpi.Step{
		realpi.Call(wire.CmdGetMessages), realpi.Call(wire.CmdGetTree), realpi.Call(wire.CmdGetSessionStats), realpi.Call(wire.CmdGetState),
		realpi.Prompt("four"), realpi.Idle(), realpi.Call(wire.CmdGetEntries),
	}
	for _, v := range versions() {
		for _, writer := range []string{"real", "fake"} {
			t.Run(v.String()+"/written by "+writer, func(t *testing.T) {
				t.Parallel()
				dir := createWorkDirectory(t)
				target := func(who string, args ...string) realpi.Target {
					target := fake(t, v, dir, scenarioFile(t, s))
					if who == "real" {
						target = startReal(t, v, s, realpi.Options{Cwd: dir}).Target()
					}
					target.Args = append([]string{"--mode", "rpc"}, args...)
					return target
				}
				var file string
				for _, e := range must(realpi.Drive(t.Context(), target(writer), writing...)).Entries {
					if path := gjson.Get(e.Data, "data.sessionFile"); path.Exists() {
						file = path.Str
					}
				}
				open := func(who string) []string {
					own := writeFixture(t, "session.jsonl", must(os.ReadFile(file)))
					return records(must(realpi.Drive(t.Context(), target(who, "--session", own, "--append-system-prompt", "Added on resume."), reading...)))
				}
				real, played := open("real"), open("fake")
				if writer == "fake" && v.Has(wire.SystemMessages) {
					// The fake's file lacks the descriptions of pi's tools, so at its next prompt real pi declares them again.
					const queries = 4
					if !strings.Contains(real[len(real)-2], "four") {
						t.Errorf("real pi did not go on with the session: %s", real[len(real)-2])
					}
					real, played = real[:queries], played[:queries]
				}
				if !strings.Contains(real[0], "compactionSummary") {
					t.Fatalf("real pi does not have the session: %s", real[0])
				}
				if diff := difference(real, played); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}
