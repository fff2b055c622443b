//go:build unix

package client_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/wire"
)

const toolAnswer = "Running.Hello from pi."

var toolPrompt = client.Message{Text: "run echo hi"}

// runForEachToolFixture runs a test for each version on a recording and on a scenario. Its subtests mostly
// wait for a child, so more of them run at once than [testing.T.Parallel] would allow.
func runForEachToolFixture(t *testing.T, cases func(v wire.Version, settings []string, add func(string, func(*testing.T)))) {
	var group errgroup.Group
	group.SetLimit(16)
	for _, v := range wire.Golden {
		for name, path := range map[string]string{"recording": "../golden/" + v.String() + "/tool.jsonl", "scenario": "testdata/tool.yaml"} {
			settings := []string{replay.EnvFixture + "=" + path, replay.EnvVersion + "=" + v.String(), replay.EnvSeed + "=1"}
			cases(v, settings, func(test string, f func(*testing.T)) {
				group.Go(func() error { t.Run(v.String()+"/"+name+"/"+test, f); return nil })
			})
		}
	}
	_ = group.Wait() // no member returns an error
}

// A faultCase adjusts the test of one fault, and lists its assertions besides End.
type faultCase struct {
	// isTimed marks a case in which a timer, of the client or of the fault, must not expire before the other side has
	// made progress. It runs in process on synctest's clock, which advances only when both sides are blocked.
	isTimed        bool
	options        func(*client.Options)
	text           *string // of a completed turn, if it is not the fixture's
	expectedKind   mapper.Kind
	cause          error
	detail         string // the error contains it
	status         int    // of an exit that the error reports
	checkAfterTurn func(*testing.T, *client.Client, <-chan *client.Turn)
}

// setShortCloseTimeout is for a child that does not exit at the end of stdin, so the result does not depend on the value.
func setShortCloseTimeout(result *client.Options) { result.CloseTimeout = 200 * time.Millisecond }

var faultCases = map[string]faultCase{
	"retry":          {expectedKind: mapper.Retry},
	"retry-partial":  {expectedKind: mapper.Retry},
	"overflow":       {expectedKind: mapper.Compaction},
	"overflow-fails": {expectedKind: mapper.Compaction},
	"compact":        {expectedKind: mapper.Compaction},
	"no-run":         {text: new("")},
	"u2028":          {text: new(toolAnswer + fault.U2028Text)},
	"drop":           {isTimed: true, options: func(result *client.Options) { result.SettleTimeout = time.Second }},
	"crash":          {status: 1},
	"torn-line":      {status: 1, detail: "status 1 in the middle of a record, which is truncated after"},
	"orphan-tool":    {status: 1},
	"start-dialog":   {detail: `status 0 after an extension opened the confirm dialog "Go on?" during start-up`},
	"close-stdin": {
		isTimed:        true,
		checkAfterTurn: expectNextTurnFailure(client.ErrStdinClosed),
	},
	"orphan":      {status: 1},
	"huge-line":   {options: func(result *client.Options) { result.IdleTimeout = client.Never }}, // slow on a loaded machine
	"stall":       {isTimed: true, cause: client.ErrIdle},
	"freeze":      {isTimed: true, cause: client.ErrIdle},
	"ignore-term": {options: setShortCloseTimeout},
	"ignore-abort": {
		isTimed:        true,
		options:        func(result *client.Options) { result.AbortTimeout = time.Second },
		checkAfterTurn: expectNextTurnFailure(client.ErrAbortIgnored),
	},
	"exit-idle": {isTimed: true, checkAfterTurn: expectNextTurnFailure(nil)},
	"unsolicited": {
		isTimed: true,
		checkAfterTurn: func(t *testing.T, _ *client.Client, unsolicited <-chan *client.Turn) {
			expectTurn(t, <-unsolicited, mapper.Completed, fault.UnsolicitedText)
		},
	},
	"fail-command": {checkAfterTurn: func(t *testing.T, c *client.Client, _ <-chan *client.Turn) {
		_, err := c.Call(t.Context(), wire.CmdGetSessionStats, nil)
		if _, ok := errors.AsType[*client.CommandError](err); !ok {
			t.Errorf("the command returned %v", err)
		}
	}},
	"reorder": {
		isTimed: true,
		checkAfterTurn: func(t *testing.T, c *client.Client, _ <-chan *client.Turn) {
			var calls errgroup.Group
			for command, field := range map[string]string{wire.CmdGetState: `"isStreaming"`, wire.CmdGetAvailableModels: `"models"`, wire.CmdGetCommands: `"commands"`} {
				calls.Go(func() error {
					data, err := c.Call(t.Context(), command, nil)
					if !strings.Contains(string(data), field) {
						t.Errorf("%s returned %s", command, data)
					}
					return err
				})
			}
			if err := calls.Wait(); err != nil {
				t.Error(err)
			}
		},
	},
}

func expectNextTurnFailure(cause error) func(*testing.T, *client.Client, <-chan *client.Turn) {
	return func(t *testing.T, c *client.Client, _ <-chan *client.Turn) {
		if err := waitForError(c.Send(t.Context(), toolPrompt)); err == nil || cause != nil && !errors.Is(err, cause) {
			t.Errorf("the next turn returned %v", err)
		}
	}
}

func TestEveryFaultEndsAsTheCatalogueSpecifies(t *testing.T) {
	t.Parallel()
	runForEachToolFixture(t, func(v wire.Version, settings []string, add func(string, func(*testing.T))) {
		for _, kind := range fault.Catalogue {
			add(kind.Name, func(t *testing.T) {
				dir, f := t.TempDir(), &fault.Fault{Kind: &kind}
				env := append([]string{replay.EnvFaults + "=" + kind.Name}, settings...)
				if faultCases[kind.Name].isTimed {
					synctest.Test(t, func(t *testing.T) { checkFault(t, v, f, newInProcessOptions(dir, env...)) })
					return
				}
				checkFault(t, v, f, newChildOptions(dir, env...))
				expectNoProcess(t, dir)
			})
		}
	})
}

func TestCloseTerminatesAnUnresponsiveChild(t *testing.T) {
	for _, name := range []string{"stall", "freeze", "ignore-abort"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			options := newChildOptions(dir, replay.EnvFaults+"="+name)
			setShortCloseTimeout(&options)
			c := must(client.Connect(t.Context(), options))
			defer c.Close()
			result := readTurn(t, c.Send(t.Context(), hello), func(e mapper.Event) {
				if e.Kind != mapper.TextDelta { // the position of these faults
					return
				}
				if err := c.Close(); err != nil {
					t.Errorf("Close returned %v", err)
				}
			})
			if result.reason != mapper.Cancelled {
				t.Errorf("the turn ended %s (%s), expected %s", result.reason, result.message, mapper.Cancelled)
			}
			expectNoProcess(t, dir)
		})
	}
}

func checkFault(t *testing.T, v wire.Version, f *fault.Fault, opts client.Options) {
	testCase := faultCases[f.Name]
	unsolicited := make(chan *client.Turn, 1)
	opts.OnUnsolicited = func(turn *client.Turn) { unsolicited <- turn }
	opts.SettleTimeout, opts.AbortTimeout = client.Never, client.Never // a timeout must not mask incorrect behavior
	if testCase.options != nil {
		testCase.options(&opts)
	}

	c, err := client.Connect(t.Context(), opts)
	if refused := f.Name == "drop" && !v.Has(wire.AgentSettled); refused || f.End == fault.NoStart {
		exit, ok := errors.AsType[*client.ExitError](err)
		if !ok || (exit.Code == replay.ExitBadSetting) != refused || !strings.Contains(err.Error(), cmp.Or(f.Get("message"), testCase.detail, "fakepi: ")) {
			t.Fatalf("Connect returned %v", err)
		}
		return
	} else if err != nil {
		t.Fatal(err)
	}
	defer c.Close()

	turn, sawKind := c.Send(t.Context(), toolPrompt), testCase.expectedKind == ""
	result := readTurn(t, turn, func(e mapper.Event) {
		sawKind = sawKind || e.Kind == testCase.expectedKind
		if f.End == fault.Cancelled && e.Kind == mapper.TextDelta {
			turn.Cancel()
		}
	})
	if string(result.reason) != string(f.End) || !sawKind {
		t.Fatalf("the turn ended %s (%s), expected %s; it emitted %q: %v", result.reason, result.message, f.End, testCase.expectedKind, sawKind)
	}
	if text := *cmp.Or(testCase.text, new(toolAnswer)); f.End == fault.Completed && result.text != text {
		t.Errorf("the text is %q, expected %q", result.text, text)
	}
	if err := waitForError(turn); f.End == fault.Error {
		exit, _ := errors.AsType[*client.ExitError](err)
		if !strings.Contains(result.message, f.Get("message")+testCase.detail) || errors.Is(err, client.ErrIdle) != (testCase.cause != nil) || testCase.status != 0 && (exit == nil || exit.Code != testCase.status) {
			t.Errorf("the error is %q", result.message)
		}
	}
	if testCase.checkAfterTurn != nil {
		testCase.checkAfterTurn(t, c, unsolicited)
	}
	if err := c.Close(); err != nil && testCase.status == 0 || strings.Contains(c.Stderr(), "never fired") {
		t.Errorf("Close returned %v; stderr: %s", err, c.Stderr())
	}
}

func TestACrashAfterAnyRecordEndsTheTurnOnce(t *testing.T) {
	t.Parallel()
	runForEachToolFixture(t, func(v wire.Version, settings []string, add func(string, func(*testing.T))) {
		records := 1 // the ack
		opts := newChildOptions(t.TempDir(), settings...)
		opts.OnRecord = func(r mapper.Record) {
			if r.Type != wire.TypeResponse {
				records++
			}
		}
		c := must(client.Connect(t.Context(), opts))
		expectTurn(t, c.Send(t.Context(), toolPrompt), mapper.Completed, toolAnswer)
		if err := c.Close(); err != nil || records < 30 {
			t.Fatalf("the healthy turn has %d records, and Close returned %v", records, err)
		}
		for n := 1; n <= records; n++ {
			add(fmt.Sprint(n), func(t *testing.T) {
				crash := fmt.Sprintf("%s=crash:at=%s,nth=%d,code=9,message=boom", replay.EnvFaults, fault.AtRecord, n)
				c := must(client.Connect(t.Context(), newChildOptions(t.TempDir(), append([]string{crash}, settings...)...)))
				defer c.Close()
				turn := c.Send(t.Context(), toolPrompt)
				if n == records && v.Has(wire.AgentSettled) {
					expectTurn(t, turn, mapper.Completed, toolAnswer) // agent_settled says that nothing was lost
				} else if result := readTurn(t, turn); result.message != "pi exited with status 9; stderr: boom" || !strings.HasPrefix(toolAnswer, result.text) {
					t.Errorf("the turn ended %s with %q and the error %q", result.reason, result.text, result.message)
				}
				if exit, ok := errors.AsType[*client.ExitError](waitForError(c.Send(t.Context(), toolPrompt))); !ok || exit.Code != 9 {
					t.Errorf("the next turn returned %v", exit)
				}
			})
		}
	})
}

func TestAFaultAtACommandGivesAnErrorThatNamesItsCause(t *testing.T) {
	for specification, expected := range map[string]string{
		"crash:at=new_session,code=7":          "pi exited with status 7; stderr: Error: pi crashed",
		"torn-line:at=new_session,code=0":      "pi exited with status 0 in the middle of a record",
		"fail-command:command=get_state,nth=2": "pi refused get_state: The command failed",
		"close-stdin:at=new_session":           "pi closed its stdin",
	} {
		t.Run(specification, func(t *testing.T) {
			t.Parallel()
			options := newChildOptions(t.TempDir(), replay.EnvFaults+"="+specification)
			setShortCloseTimeout(&options)
			c := must(client.Connect(t.Context(), options))
			defer c.Close()
			if _, err := c.Call(t.Context(), wire.CmdNewSession, nil); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("new_session returned %v, expected %q", err, expected)
			}
		})
	}
}

func TestACrashNamesItsSignalAndStatusZeroIsNoSuccess(t *testing.T) {
	for keys, message := range map[string]string{"signal=SIGKILL": "pi was killed by SIGKILL", "code=0": "pi exited with status 0"} {
		c := must(client.Connect(t.Context(), newChildOptions(t.TempDir(), replay.EnvFaults+"=crash:"+keys)))
		defer c.Close()
		if result := readTurn(t, c.Send(t.Context(), hello)); !strings.HasPrefix(result.message, message) {
			t.Errorf("with %s the turn ended %s: %s", keys, result.reason, result.message)
		}
	}
}
