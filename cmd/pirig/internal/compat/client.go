package compat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/scenario"
)

// A ClientTurn says how pirig's own client ended one turn.
type ClientTurn struct {
	Name     string `json:"name"`
	OK       bool   `json:"ok"`
	Expected string `json:"want"` // the reason and the text
	Actual   string `json:"got"`
}

// A turnCase is a prompt, the model's replies to it, and how its turn must end.
type turnCase struct {
	prompt   string
	replies  string // YAML
	cancelAt mapper.Kind
	reason   mapper.Reason
	text     string
}

// turnCases has each way in which a turn can end. One process plays them in order,
// so each also shows that the one before left the client fit for another prompt.
var turnCases = []turnCase{
	{"plain", `{think: Hm., say: Hello there.}`, "", mapper.Completed, "Hello there."},
	{"tool", `{say: "One. ", tools: [{name: bash, args: {command: echo hi}}]}, {say: Two.}`, "", mapper.Completed, "One. Two."},
	{"dialog", `{tools: [{name: bash, args: {command: echo hi}, dialog: {method: confirm}}]}, {say: Done.}`, "", mapper.Completed, "Done."},
	{"retry-after-partial-text", `{say: Half, stop: cut}, {say: Whole.}`, "", mapper.Completed, "Whole."},
	{"provider-error", `{error: {status: 401, message: Incorrect key}}`, "", mapper.Failed, ""},
	{"length", `{say: Cut, stop: length, usage: {input: 100, output: 4096}}`, "", mapper.MaxTurns, "Cut"},
	{"overflow", `{error: {status: 400, message: Your input exceeds the context window of this model}}, {say: Fits.}`, "", mapper.Completed, "Fits."},
	{"threshold-compaction", `{say: Full., usage: {input: 120000, output: 10}}`, "", mapper.Completed, "Full."},
	{"extension-continues", `{say: "First. "}`, "", mapper.Completed, "First. Second."},
	{"/command-without-run", "", "", mapper.Completed, ""},
	{"/command-that-starts-run", "", "", mapper.Completed, "Second."},
	{"abort-in-text", `{say: Working., hold: true}`, mapper.TextDelta, mapper.Cancelled, "Working."},
	{"abort-in-tool", `{tools: [{name: bash, args: {command: sleep 60}}]}`, mapper.ToolCall, mapper.Cancelled, ""},
	// The hold keeps the turn open should the cancel miss the wait.
	{"abort-in-retry-wait", `{error: {status: 503, message: overloaded}}, {hold: true}`, mapper.Retry, mapper.Cancelled, ""},
	{"after-abort", `{say: Still here.}`, "", mapper.Completed, "Still here."},
}

const (
	clientScenario = `settings: {retry: {baseDelayMs: 100}, compaction: {keepRecentTokens: 1}}
commands: [{name: command-without-run, notify: pong}, {name: command-that-starts-run, prompt: go on}]
turns:
  - {when: ^go on$, repeat: true, replies: [{say: Second.}]}
`
	clientExtension = `export default function (pi) {
  pi.on("agent_end", ({ messages }) => {
    if (JSON.stringify(messages).includes("extension-continues")) pi.sendUserMessage("go on", { deliverAs: "followUp" });
  });
}`
)

func driveClient(ctx context.Context, prog realpi.Program, api string, timeout time.Duration) (turns []ClientTurn, err error) {
	var source strings.Builder
	source.WriteString(clientScenario)
	for _, c := range turnCases {
		if c.replies != "" {
			fmt.Fprintf(&source, "  - {when: '^%s$', replies: [%s]}\n", regexp.QuoteMeta(c.prompt), c.replies)
		}
	}
	s, err := scenario.Parse("the client's scenario", source.String())
	if err != nil {
		return nil, err
	}
	pi, err := realpi.Start(prog, s.WithAPI(api), realpi.Options{Extension: clientExtension})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, pi.Close()) }()

	conn, err := client.Connect(ctx, client.Options{
		Bin: pi.Argv[0], BinArgs: pi.Argv[1:], Env: pi.Env, Dir: pi.Dir,
		ConnectTimeout: timeout, IdleTimeout: timeout, AbortTimeout: timeout,
	})
	if err != nil {
		return []ClientTurn{{Name: "connect", Expected: "connected", Actual: err.Error()}}, nil
	}
	defer conn.Close()
	for _, c := range turnCases {
		if turns = append(turns, c.play(ctx, conn, timeout)); conn.Err() != nil {
			break
		}
	}
	return turns, nil
}

func (c turnCase) play(ctx context.Context, conn *client.Client, timeout time.Duration) ClientTurn {
	ctx, cancel := context.WithTimeout(ctx, 2*timeout) // for a pi that never stops talking
	defer cancel()
	turn := conn.Send(ctx, client.Message{Text: c.prompt})
	var responseText []byte
	for event := range turn.Events() {
		if responseText = mapper.AppendAnswer(responseText, event); event.Kind == c.cancelAt {
			turn.Cancel()
		}
	}
	reason, err := turn.Wait()
	t := ClientTurn{Name: strings.TrimPrefix(c.prompt, "/"), Expected: fmt.Sprintf("%s %q", c.reason, c.text), Actual: fmt.Sprintf("%s %q", reason, responseText)}
	if t.OK = t.Actual == t.Expected && conn.Err() == nil; !t.OK && errors.Join(err, conn.Err()) != nil {
		t.Actual += ": " + cmp.Or(err, conn.Err()).Error()
	}
	return t
}
