package acp

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/wire"
)

// answer returns the agent's text in a story, without the messages that a retry has given up.
func answer(summary []string) string {
	var text, last string
	for _, line := range summary {
		if said, ok := strings.CutPrefix(line, "agent_message "); ok {
			text, last = text+said, said
		} else if strings.HasPrefix(line, "notice Trying again") {
			text, last = strings.TrimSuffix(text, last), ""
		}
	}
	return text
}

func TestEveryFaultEndsAsTheCatalogueSays(t *testing.T) {
	for _, version := range []wire.Version{wire.Oldest, wire.Newest} {
		for _, kind := range fault.Catalogue {
			if kind.Name == "drop" && version == wire.Oldest {
				continue // it has no agent_settled
			}
			t.Run(version.String()+"/"+kind.Name, func(t *testing.T) {
				t.Parallel()
				pi := fakePi(t, "FAKEPI_VERSION="+version.String(), "FAKEPI_FAULTS="+kind.Name, "FAKEPI_SEED=1")
				if !slices.Contains(timedFaults, kind.Name) {
					pi.CloseTimeout = 100 * time.Millisecond
					checkFault(t, serve(t, Options{Pi: pi}), kind)
					return
				}
				pi.InProcess = func(ctx context.Context, args []string, stdin io.Reader, stdout io.WriteCloser, stderr io.Writer) int {
					return replay.Process{Args: args, Env: pi.Env, Stdin: stdin, Stdout: stdout, Stderr: stderr}.Run(ctx)
				}
				synctest.Test(t, func(t *testing.T) { checkFault(t, serveInMemory(t, Options{Pi: pi}), kind) })
			})
		}
	}
}

// timedFaults depend on a timer, which on a loaded machine can expire before the other side has made progress.
// They run on synctest's clock, which advances only when both sides are blocked.
var timedFaults = []string{"drop", "stall", "freeze", "ignore-abort", "close-stdin", "exit-idle", "unsolicited"}

func checkFault(t *testing.T, p *peer, kind fault.Kind) {
	message := (&fault.Fault{Kind: &kind}).Get("message")
	if kind.End == fault.NoStart {
		if e := p.fails("session/new", p.formatOpenParams(), codeInternal, kindFailed); !strings.Contains(e.Get("message").Str, message) {
			t.Errorf("the error is %s", e)
		}
		return
	}
	s := p.newSession()
	id := p.send("session/prompt", prompt(s, "tool"))
	if kind.End == fault.Cancelled {
		p.waitForMessage("params.update.sessionUpdate", "agent_message_chunk")
		p.cancel(s)
	}
	r := p.response(id)
	summary := p.takeSummary()
	stop := map[fault.End]string{fault.Completed: "end_turn", fault.MaxTurns: "max_tokens", fault.Cancelled: "cancelled"}[kind.End]
	if r.Get("result.stopReason").Str != stop || kind.End == fault.Error && !strings.Contains(r.Get("error.message").Str, message) {
		t.Errorf("the response is %s, expected %s %s", r, kind.End, message)
	}
	expected := "Running.Done."
	switch kind.Name {
	case "no-run":
		expected = ""
	case "u2028":
		expected += fault.U2028Text
	}
	if actual := answer(summary); kind.End == fault.Completed && actual != expected && kind.Group != fault.Mix {
		t.Errorf("the answer is %q, expected %q", actual, expected)
	}
	count := func(prefix string) int {
		return len(slices.DeleteFunc(slices.Clone(summary), func(line string) bool { return !strings.HasPrefix(line, prefix) }))
	}
	if count("tool_call ") != count("tool_call_update ") {
		t.Errorf("a tool call has no end: %.200q", summary)
	}
	p.call("session/close", s)
}

func TestASessionWhosePiDiedCanBeResumed(t *testing.T) {
	p := serveFake(t, "FAKEPI_FAULTS=crash:turn=2,process=1,at=tool_execution_start")
	s := p.newSession()
	p.turn(s, "hello", hello...)
	p.turn(s, "tool", "agent_message Running.", "tool_call bash echo hi in_progress", "tool_call_update failed", "error -32603")
	p.fails("session/prompt", prompt(s, "hello"), codeInternal, kindTerminated)
	p.open("session/resume", s+","+p.formatOpenParams())
	p.seen = nil
	p.turn(s, "hello", hello...)
}

func TestATurnThatPiNeverAnsweredIsInterrupted(t *testing.T) {
	p := serveFake(t, "FAKEPI_FAULTS=crash:process=1")
	s := p.newSession()
	p.fails("session/prompt", prompt(s, "hello"), codeInternal, kindFailed)
	p.open("session/load", s+","+p.formatOpenParams())
	p.call(methodTurnQuery, s)
	p.expect("user_message hello", "response", "available_commands_update", "interrupted")
}

func TestAWatchedTurnThatFailsEndsWithTheError(t *testing.T) {
	p := serveFake(t, "FAKEPI_FAULTS=crash:at=text_end")
	s := p.newSession()
	p.send("session/prompt", prompt(s, "hold"))
	p.waitForMessage("params.update.content.text", "Wait.")
	p.call(methodTurnQuery, s)
	p.send(methodSteering, prompt(s, "steer"))
	if ended := p.waitForMessage("method", methodTurnEnded).Get("params"); !strings.Contains(ended.Get("error.message").Str, "pi crashed") || ended.Get("stopReason").Exists() {
		t.Errorf("the notification is %s", ended)
	}
}

func TestAnUnsolicitedRunIsStreamed(t *testing.T) {
	p := serveFake(t, "FAKEPI_FAULTS=unsolicited")
	p.send("session/prompt", prompt(p.newSession(), "hello"))
	p.waitForMessage("params.update.content.text", "this.")
	if summary := p.takeSummary(); !slices.Contains(summary, "agent_message "+fault.UnsolicitedText) {
		t.Errorf("actual %q", summary)
	}
}

func TestDialogsAreAnswered(t *testing.T) {
	for method, expected := range map[string]string{"confirm": `"confirmed":true`, "select": `"value":"`, "input": `"value":""`, "editor": `"value":"`} {
		journal := t.TempDir()
		p := serveFake(t, "FAKEPI_FAULTS=dialog:at=prompt,method="+method, "FAKEPI_JOURNAL="+journal)
		p.call("session/prompt", prompt(p.newSession(), "hello"))
		if actual := received(t, journal, wire.CmdUIResponse); len(actual) != 1 || !strings.Contains(actual[0], expected) {
			t.Errorf("%s: pi actual %q, expected %s", method, actual, expected)
		}
	}
}
