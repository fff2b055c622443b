package client_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// A mockPi lets a test write pi's output line by line, in orders that no fixture could force.
// Time is synctest's, which also fails a test that leaves a goroutine behind.
type mockPi struct {
	*testing.T
	*client.Client
	args     []string
	commands chan string
	stdout   io.WriteCloser
	stderr   io.Writer
	exit     chan int
}

const (
	agentStart = `{"type":"agent_start"}`
	agentEnd   = `{"type":"agent_end","willRetry":false}`
	settled    = `{"type":"agent_settled"}`
	idleState  = `"data":{"sessionId":"s1","isStreaming":false}`
	confirm    = `{"type":"extension_ui_request","id":"d1","method":"confirm","title":"Allow?"}`
)

func buildDelta(text string) string {
	return `{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":` + wire.Quote(text) + `}}`
}

func runWithMockPi(t *testing.T, opts client.Options, test func(p *mockPi)) {
	synctest.Test(t, func(t *testing.T) {
		p := &mockPi{T: t, commands: make(chan string, 100), exit: make(chan int, 2)}
		opts.InProcess = p.serve
		if opts.Env == nil {
			opts.Env = []string{"HOME=" + t.TempDir()} // the user's pi settings would change the idle timeout
		}
		connected := make(chan error)
		go func() {
			var err error
			p.Client, err = client.Connect(t.Context(), opts)
			connected <- err
		}()
		p.respondIdle()
		if err := <-connected; err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		test(p)
	})
}

func (p *mockPi) serve(_ context.Context, args []string, stdin io.Reader, stdout io.WriteCloser, stderr io.Writer) int {
	p.args, p.stdout, p.stderr = args, stdout, stderr
	go func() {
		lines := wire.NewReader(stdin, 0)
		for line, err := lines.Next(); err == nil; line, err = lines.Next() {
			p.commands <- string(line)
		}
		p.exit <- 0
	}()
	return <-p.exit
}

// expectCommand returns the next command, which must have been sent and be of this type.
func (p *mockPi) expectCommand(command string) string {
	p.Helper()
	synctest.Wait()
	if len(p.commands) == 0 {
		p.Fatalf("the client has not sent %s", command)
	}
	line := <-p.commands
	if wire.TypeOf(line) != command {
		p.Fatalf("the client sent %s, expected %s", line, command)
	}
	return line
}

func (p *mockPi) expectNoCommand() {
	p.Helper()
	synctest.Wait()
	if len(p.commands) > 0 {
		p.Fatalf("the client sent %s", <-p.commands)
	}
}

// writeLines sends lines in one write, and waits until the client has processed them.
func (p *mockPi) writeLines(lines ...string) {
	_, _ = io.WriteString(p.stdout, strings.Join(lines, "\n")+"\n") // the client may have closed the pipe
	synctest.Wait()
}

func buildResponse(command string, success bool, fields ...string) string {
	return fmt.Sprintf(`{"id":%s,"type":"response","command":%q,"success":%v%s}`,
		gjson.Get(command, "id").Raw, wire.TypeOf(command), success, strings.Join(append([]string{""}, fields...), ","))
}

// respondIdle responds to a probe with an idle state.
func (p *mockPi) respondIdle() {
	p.Helper()
	p.writeLines(buildResponse(p.expectCommand(wire.CmdGetState), true, idleState))
}

// startTurn starts a turn and writes its records up to the first text delta.
func (p *mockPi) startTurn(ctx context.Context, text string) *client.Turn {
	p.Helper()
	turn := p.Send(ctx, client.Message{Text: "hello"})
	p.acceptPrompt(text)
	return turn
}

func (p *mockPi) acceptPrompt(text string) {
	p.Helper()
	p.writeLines(buildResponse(p.expectCommand(wire.CmdPrompt), true), agentStart, buildDelta(text))
}

func (p *mockPi) finishTurn() {
	p.Helper()
	p.writeLines(agentEnd, settled)
	p.respondIdle()
}

// A turnResult summarizes the events of a turn.
type turnResult struct {
	reason  mapper.Reason
	text    string
	message string
	events  []mapper.Event
}

type fatalReporter interface {
	Helper()
	Fatalf(string, ...any)
}

// readTurn consumes a turn's events, and passes each to the observers as it arrives.
func readTurn(t fatalReporter, turn *client.Turn, observers ...func(mapper.Event)) turnResult {
	t.Helper()
	var events []mapper.Event
	for e := range turn.Events() {
		events = append(events, e)
		for _, f := range observers {
			f(e)
		}
	}
	return checkEvents(t, turn, events)
}

// checkEvents verifies the invariants of every turn's events.
func checkEvents(t fatalReporter, turn *client.Turn, events []mapper.Event) (result turnResult) {
	t.Helper()
	var answer []byte
	var errorCount int
	for _, e := range events {
		if result.reason != "" || errorCount > 0 && e.Kind != mapper.TurnEnd {
			t.Fatalf("%+v follows the end of %+v", e, result.events)
		}
		switch e.Kind {
		case mapper.TurnEnd:
			result.reason = e.Reason
		case mapper.Error:
			result.message, errorCount = e.Message, errorCount+1
		}
		answer, result.events = mapper.AppendAnswer(answer, e), append(result.events, e)
	}
	reason, err := turn.Wait()
	if failed := reason == mapper.Failed; reason == "" || reason != result.reason || failed != (errorCount == 1) || failed != (err != nil) {
		t.Fatalf("Wait returned %q, %v after %+v", reason, err, result.events)
	}
	result.text = string(answer)
	return result
}

func expectTurn(t fatalReporter, turn *client.Turn, reason mapper.Reason, text string) {
	t.Helper()
	if result := readTurn(t, turn); result.reason != reason || result.text != text {
		t.Fatalf("the turn ended %s with %q (%s), expected %s with %q", result.reason, result.text, result.message, reason, text)
	}
}

// runAsync calls f on a new goroutine.
func runAsync(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return result
}

// must panics on an error in test set-up.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
