//go:build live && unix

package client_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/sys/child"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

const liveScenario = `
commands:
  - {name: ask, dialog: {method: select, title: Which, options: [a, b]}}
turns:
  - {when: ^hold$, repeat: true, replies: [{say: [Working.], hold: true}]}
  - {when: ^more$, repeat: true, replies: [{say: More.}]}
  - {when: ^plain$, repeat: true, replies: [{say: Plain.}]}
  - {when: ^tool$, repeat: true, replies: [{tools: [{name: bash, args: {command: "exec 3>alive; sleep 60"}}]}]}
`

// deferredRunExtension starts an unsolicited run once the test has created a file.
const deferredRunExtension = `import { existsSync } from "node:fs";
export default function (pi) {
  pi.registerCommand("later", { handler: async () => {
    const poll = setInterval(() => { if (existsSync("now")) { clearInterval(poll); pi.sendUserMessage("more"); } }, 10);
  }});
}`

func TestTheClientDrivesRealPi(t *testing.T) {
	for _, version := range wire.Golden {
		t.Run(version.String(), func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			pi := must(realpi.Start(must(realpi.Install(ctx, version.String(), t.Output())),
				must(scenario.Parse("live.yaml", liveScenario)), realpi.Options{Extension: deferredRunExtension}))
			defer pi.Close()
			dialogs, unsolicited := make(chan client.Dialog, 1), make(chan *client.Turn, 1)
			opts := client.Options{
				Bin: pi.Argv[0], BinArgs: pi.Argv[1:], Env: pi.Env, Dir: pi.Dir, Model: "lab/thinker", Effort: "high", SettleTimeout: client.Never,
				OnDialog:      func(_ context.Context, d client.Dialog) client.Answer { dialogs <- d; return client.Value("b") },
				OnUnsolicited: func(turn *client.Turn) { unsolicited <- turn },
			}
			c := must(client.Connect(ctx, opts))
			defer c.Close()
			send := func(text string) *client.Turn { return c.Send(ctx, client.Message{Text: text}) }
			readUntil := func(kind mapper.Kind, turn *client.Turn) *client.Turn {
				for e := range turn.Events() {
					if e.Kind == kind {
						break
					}
				}
				return turn
			}

			if state := must(c.Call(ctx, wire.CmdGetState, nil)); wire.StringAt(string(state), "thinkingLevel") != "high" {
				t.Errorf("the effort is not set in %s", state)
			}
			for _, enqueue := range []func(context.Context, client.Message) error{c.Steer, c.FollowUp} {
				turn := readUntil(mapper.TextDelta, send("hold"))
				if err := enqueue(ctx, client.Message{Text: "more"}); err != nil {
					t.Fatal(err)
				}
				expectTurn(t, turn, mapper.Completed, "More.")
			}

			expectTurn(t, send("/ask"), mapper.Completed, "")
			if d := <-dialogs; d.Title != "Which" || len(d.Options) != 2 {
				t.Errorf("the dialog is %+v", d)
			}
			expectTurn(t, send("/later"), mapper.Completed, "")
			if err := os.WriteFile(filepath.Join(pi.Dir, "now"), nil, 0o600); err != nil {
				t.Fatal(err)
			}
			background := <-unsolicited
			expectTurn(t, send("plain"), mapper.Completed, "Plain.")
			expectTurn(t, background, mapper.Completed, "More.")

			// A pipe that the tool holds open shows when the tool has started, and when it has exited.
			fifo := filepath.Join(pi.Dir, "alive")
			if err := syscall.Mkfifo(fifo, 0o600); err != nil {
				t.Fatal(err)
			}
			turn := send("tool")
			alive := must(os.Open(fifo))
			defer alive.Close()
			if err := c.FollowUp(ctx, client.Message{Text: "more"}); err != nil {
				t.Fatal(err)
			}
			turn.Cancel()
			if result := readTurn(t, turn); result.reason != mapper.Cancelled {
				t.Errorf("the turn ended %s", result.reason)
			}
			expectTurn(t, send("plain"), mapper.Completed, "Plain.") // not the cancelled follow-up's answer

			opts.Session = c.SessionID()
			if err := c.Close(); err != nil {
				t.Fatal(err)
			}
			c = must(client.Connect(ctx, opts))
			defer c.Close()
			if last := must(c.Call(ctx, wire.CmdGetLastAssistantText, nil)); c.SessionID() != opts.Session || !strings.Contains(string(last), "Plain.") {
				t.Errorf("resuming %s returned %s, which ends with %s", opts.Session, c.SessionID(), last)
			}
			turn = send("tool")
			waitForTool(t, fifo, c.Close)
			expectTurn(t, turn, mapper.Cancelled, "")

			c = must(client.Connect(ctx, opts))
			defer c.Close()
			send("tool")
			waitForTool(t, fifo, func() error {
				_, _ = c.Call(ctx, wire.CmdBash, map[string]string{"command": "kill -KILL $PPID"}) // fails, because pi dies
				<-c.Done()
				return nil
			})
		})
	}
}

// waitForTool waits until a tool has opened the pipe, calls stop, and checks that the tool has exited.
func waitForTool(t *testing.T, fifo string, stop func() error) {
	alive := must(os.Open(fifo))
	defer alive.Close()
	if err := stop(); err != nil {
		t.Error(err)
	}
	if !child.WaitForClose(child.RunAsync(func() { _, _ = io.Copy(io.Discard, alive) }), 20*time.Second) {
		t.Error("the tool outlived pi")
	}
}
