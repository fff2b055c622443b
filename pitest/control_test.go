package pitest_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/pitest"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A controlledPi is a fake that the test drives directly, line by line.
type controlledPi struct {
	*pitest.Pi
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.Writer
	stdout *bufio.Reader
	kinds  []string // of the records read so far
	text   string
}

func writeScenario(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func startControlled(t *testing.T, pi *pitest.Pi, args ...string) *controlledPi {
	p := &controlledPi{Pi: pi, t: t, cmd: pi.Command("pi", append(args, "--mode", "rpc")...)}
	p.cmd.Env = append(p.cmd.Env, "EXAMPLE_API_KEY=exact-value-12345=")
	p.stdin, _ = p.cmd.StdinPipe()
	stdout, _ := p.cmd.StdoutPipe()
	p.stdout = bufio.NewReader(stdout)
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.cmd.Wait() })
	return p
}

func (p *controlledPi) send(line string) { fmt.Fprintln(p.stdin, line) }

func (p *controlledPi) sendPrompt(text string) {
	p.send(`{"type":"prompt","message":` + wire.Quote(text) + `}`)
}

// readUntil reads up to a record of this kind, or the response to this command. For "" it reads to the end of stdout.
func (p *controlledPi) readUntil(kind string) gjson.Result {
	p.t.Helper()
	for {
		line, err := p.stdout.ReadString('\n')
		if err != nil && kind == "" {
			return gjson.Result{}
		} else if err != nil {
			p.t.Fatalf("stdout ended before %s, after %v", kind, p.kinds)
		}
		p.kinds = append(p.kinds, wire.KindOf(line))
		if wire.KindOf(line) == wire.TextDelta {
			p.text += wire.StringAt(line, "assistantMessageEvent.delta")
		}
		if kind != "" && (wire.KindOf(line) == kind || gjson.Get(line, "command").Str == kind) {
			return gjson.Parse(line)
		}
	}
}

func expectEqual[T comparable](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: actual %#v, expected %#v", description, actual, expected)
	}
}

const pausingScenario = `turns:
  - replies:
      - {say: "One two three.", tools: [{name: write, args: {path: a}, result: written, breakpoint: writing}]}
      - {say: Done., breakpoint: answered}
`

func TestResumeSelectsTheRunningProcessThatLastReachedTheBreakpoint(t *testing.T) {
	pi := pitest.New(t, writeScenario(t, "turns: [{replies: [{say: Done., breakpoint: answered}]}]"))
	var processes []*controlledPi
	for range 2 {
		p := startControlled(t, pi)
		p.sendPrompt("go")
		pi.WaitForBreakpoint("answered")
		processes = append(processes, p)
	}
	for _, p := range slices.Backward(processes) { // first one of two processes, then the only one
		pi.ResumeBreakpoint("answered")
		p.readUntil(wire.TypeAgentSettled)
		_ = p.stdin.(io.Closer).Close()
		expectEqual(t, "the exit error", p.cmd.Wait(), nil)
		pi.GetCommands() // waits until the controller has seen the exit
	}
}

func TestAPausedPiServesQueriesAndWritesNothingElse(t *testing.T) {
	p := startControlled(t, pitest.New(t, writeScenario(t, pausingScenario)))
	p.sendPrompt("go")
	p.WaitForBreakpoint("writing")
	p.readUntil(wire.TypeToolStart)
	p.EmitRecord(`{"type": "my_event", "n": 1}`)
	p.send(`{"type":"get_state"}`)
	expectEqual(t, "isStreaming", p.readUntil(wire.CmdGetState).Get("data.isStreaming").Bool(), true)
	expectEqual(t, "the records while paused", fmt.Sprint(p.kinds[len(p.kinds)-3:]), "[tool_execution_start my_event response]")
	p.ResumeBreakpoint("writing")
	p.WaitForBreakpoint("answered")
	expectEqual(t, "the text before the breakpoint", p.readUntil(wire.TextDelta).Get("assistantMessageEvent.delta").Str, "Done.")
	p.send(`{"type":"abort"}`)
	expectEqual(t, "an abort resumes", p.readUntil(wire.TypeAgentSettled).Get("aborted").Bool(), true)
}

func TestEveryFaultFiresWhenInjectedAtABreakpoint(t *testing.T) {
	const scenario = `{turns: [{repeat: true, replies: [{say: "One two three.", tools: [{name: bash, result: hi}]}, {say: Done.}]}]}`
	for _, kind := range fault.Catalogue {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			p := startControlled(t, pitest.New(t, writeScenario(t, scenario), pitest.Lenient()))
			p.SetBreakpoint("first", "text_delta")
			p.sendPrompt("go")
			p.WaitForBreakpoint("first")
			go func() { _, _ = io.Copy(io.Discard, p.stdout) }()
			p.InjectFault(kind.Name)
			hasFired := func() bool {
				return slices.ContainsFunc(p.Journals()[0].Entries, func(e transcript.Entry) bool {
					return e.Topic == transcript.NoteFault && (kind.Name == fault.Chaos || strings.HasPrefix(e.Data, kind.Name))
				})
			}
			if kind.Group == fault.Process && kind.Name != "torn-line" && kind.Name != "exit-idle" || kind.End == fault.NoStart {
				waitUntil(t, hasFired)
				return
			}
			countIdleNotes := func() int {
				return len(slices.DeleteFunc(p.Journals()[0].Entries, func(e transcript.Entry) bool { return e.Topic != transcript.NoteIdle }))
			}
			p.ResumeBreakpoint("first")
			p.send(`{"type":"get_session_stats"}` + "\n" + `{"type":"get_state"}`)
			if kind.Layer != fault.ModelLayer && !slices.Contains([]string{"dialog", "hold", "torn-line", "exit-idle", "unsolicited"}, kind.Name) {
				waitUntil(t, func() bool { return countIdleNotes() == 1 })
				p.sendPrompt("again")
				waitUntil(t, func() bool { return countIdleNotes() == 2 })
			}
			waitUntil(t, hasFired)
		})
	}
}

// waitUntil polls the journal, which has no notification.
func waitUntil(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out after 30s")
		}
	}
}

func TestAnInjectedModelFaultActsWhereARecordingIsPaused(t *testing.T) {
	for specification, expected := range map[string]string{
		"retry-partial":     "Running.Hello Hello from pi. stop",
		"length":            "Running.Hello  length",
		"continue":          "Running.Hello from pi. stop",
		"u2028":             "Running.Hello " + strings.TrimSuffix(fault.U2028Text, "😀") + wire.Unquote(`"\ud83d"`) + wire.Unquote(`"\ude00"`) + "from pi. stop",
		"torn-line":         "Running.Hello  ",
		"crash:code=7":      "Running.Hello  ",
		"crash:at=turn_end": "Running.Hello from pi. ",
	} {
		t.Run(specification, func(t *testing.T) {
			t.Parallel()
			pi := pitest.New(t, "../golden/1.11.0/tool.jsonl")
			pi.SetBreakpoint("second", "text_delta,nth=2")
			p, stopReason := startControlled(t, pi), ""
			p.sendPrompt("run echo hi")
			p.WaitForBreakpoint("second")
			p.InjectFault(specification)
			if specification != "crash:code=7" {
				p.ResumeBreakpoint("second")
			}
			if strings.HasSuffix(expected, " ") {
				p.readUntil("")
			} else {
				p.readUntil(wire.TypeAgentSettled)
				p.send(`{"type":"get_messages"}`)
				stopReason = p.readUntil(wire.CmdGetMessages).Get("data.messages.@reverse.0.stopReason").Str
			}
			expectEqual(t, "the text and the stop reason", p.text+" "+stopReason, expected)
		})
	}
}

func TestAnInjectedRetryFailsTheNextRequest(t *testing.T) {
	p := startControlled(t, pitest.New(t, writeScenario(t, strings.Replace(pausingScenario, ", breakpoint: answered", "", 1))))
	p.sendPrompt("go")
	p.WaitForBreakpoint("writing")
	p.InjectFault("retry:times=1")
	p.ResumeBreakpoint("writing")
	p.readUntil(wire.TypeToolEnd)
	p.readUntil(wire.TypeRetryStart)
	p.readUntil(wire.TypeAgentSettled)
	expectEqual(t, "text", p.text, "One two three.Done.")
}

func TestTheTestSeesExactArgumentsAndCommandsOfEveryProcess(t *testing.T) {
	pi := pitest.New(t, "", pitest.Faults("hold"))
	pi.AddTurn("when: first\nreplies:\n  - say: Added turn.")
	pi.SetResponse("get_state", "{error: not ready}")
	first := startControlled(t, pi, "--append-system-prompt", "Be brief.")
	first.send(`{"type":"get_state"}`)
	expectEqual(t, "the configured response", first.readUntil(wire.CmdGetState).Get("error").Str, "not ready")
	second := startControlled(t, pi)
	second.sendPrompt("first")
	second.readUntil(wire.TextDelta)
	expectEqual(t, "the added turn", second.text, "Added ")
	const steer = `{ "type":"steer", "message":"exact-value-12345= \ud83d" }`
	second.send(steer)
	expectEqual(t, "the command", pi.WaitForCommand(wire.CmdSteer).JSON, steer)
	expectEqual(t, "the command count", len(pi.GetCommands()), 3)
	processes := pi.GetProcesses()
	expectEqual(t, "the process count", len(processes), 2)
	expectEqual(t, "argv", strings.Join(processes[0].Argv, "|"), "--append-system-prompt|Be brief.|--mode|rpc")
	expectEqual(t, "pid", processes[1].PID, second.cmd.Process.Pid)
	expectEqual(t, "env", processes[0].Env["EXAMPLE_API_KEY"]+processes[0].Env["FAKEPI_FAULTS"], "exact-value-12345=")
}

// The APIs emit different numbers of deltas before the text, which must not move the fault.
func TestAnInjectedModelFaultActsAtTheSameTextOnEveryAPI(t *testing.T) {
	for _, api := range scenario.APIs {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			pi := pitest.New(t, writeScenario(t, "models: [{id: m, api: "+api+"}]\nturns: [{replies: [{redactedThinking: true, think: Hm., say: a b c d e f}]}]"))
			pi.SetBreakpoint("second", "text_delta,nth=2")
			p := startControlled(t, pi)
			p.sendPrompt("go")
			p.WaitForBreakpoint("second")
			p.InjectFault("retry-partial")
			p.ResumeBreakpoint("second")
			p.readUntil(wire.TypeAgentSettled)
			expectEqual(t, "text", p.text, "a b a b c d e f")
		})
	}
}
