package conform

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pirig/pirig/internal/sys/child"
	"github.com/pirig/pirig/wire"
)

// A protocol encodes and decodes the lines of a [conversation].
type protocol interface {
	// openSession performs the requests that precede the first prompt.
	openSession(context.Context) outcome
	// runPrompt sends a prompt and waits for the end of its turn. It calls onPoll repeatedly while it waits.
	runPrompt(ctx context.Context, text string, onPoll func()) outcome
	sendCancel()
	// receiveLine updates the pending request. The caller holds the conversation's lock.
	receiveLine(line string)
}

// A conversation is the [driver] of the contracts that have several turns, tool calls and cancellation.
type conversation struct {
	*caseRun
	protocol protocol
	wake     chan struct{}
	eof      chan struct{} // closed at the end of the adapter's stdout

	mu      sync.Mutex
	pending *exchange // nil between requests
}

// An exchange is the adapter's output from a request up to its response.
type exchange struct {
	response   string
	text       []byte
	errorText  []byte // other text in which the cause of a failure may appear
	toolEvents []toolEvent
	byteCount  int
}

func (c *conversation) writeLine(line string) {
	writeTimeout := time.AfterFunc(c.Timeout, func() { _ = c.adapter.Stdin.Close() })
	defer writeTimeout.Stop()
	_, _ = io.WriteString(c.adapter.Stdin, line+"\n") // an adapter that does not read sends no response either
}

func (c *conversation) readOutput(stdout io.Reader) {
	defer close(c.eof)
	for lines := wire.NewReader(stdout, 0); ; {
		line, err := lines.Next()
		if err != nil {
			return
		}
		c.mu.Lock()
		c.protocol.receiveLine(string(line))
		c.mu.Unlock()
	}
}

// acceptsLine reports whether line belongs to a pending request whose output is below [maxOutput].
func (c *conversation) acceptsLine(line string) bool {
	if c.pending == nil || c.pending.byteCount > maxOutput {
		return false
	}
	c.pending.byteCount += min(len(line), longLine)
	return true
}

// setResponse completes the pending request, if there is one.
func (c *conversation) setResponse(line string) {
	if c.pending == nil {
		return
	}
	c.pending.response, c.pending = line, nil
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// sendRequest calls send under the lock and waits for the response. If there is none, it returns ""
// and an outcome with the reason; otherwise the caller sets the outcome's ending. action completes "it had not ...".
func (c *conversation) sendRequest(ctx context.Context, action string, send, onPoll func()) (response string, turn outcome) {
	e := new(exchange)
	c.mu.Lock()
	c.pending = e
	send()
	c.mu.Unlock()
	_, waited := c.waitUntil(ctx, c.wake, func() bool {
		onPoll()
		isGone := child.WaitForClose(c.eof, 0) && c.adapter.HasExited()
		c.mu.Lock()
		defer c.mu.Unlock()
		return e.response != "" || isGone
	})

	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = nil
	turn = outcome{text: string(e.text), errors: string(e.errorText), toolEvents: e.toolEvents, early: c.journal.working}
	if e.response != "" {
		return e.response, turn
	}
	if !c.adapter.HasExited() {
		turn.endDescription = c.describeTimeout("had not "+action, waited)
		return "", turn
	}
	ending, description := c.adapter.describeExit()
	turn.ending, turn.endDescription, turn.hasExited = died, description+" before it "+action, true
	if ending == failed && c.Contract == ContractJSONL {
		turn.ending = failed
	}
	return "", turn
}

func (c *conversation) runTurns(ctx context.Context, o *observation) {
	o.turns = c.sendPrompts(ctx)
	if o.turns[len(o.turns)-1].ending == neverEnded {
		return
	}
	// ACP does not specify how an agent is stopped, so both the end of stdin and SIGTERM are accepted.
	_ = c.adapter.Stdin.Close()
	if ok, _ := c.waitWithTimeout(ctx, c.adapter.Exited, c.adapter.HasExited, c.computeDelay); ok {
		return
	}
	c.hasUsedShortDelay = true
	if c.adapter.cmd.Process.Signal(syscall.SIGTERM) != nil {
		return // it has just exited, or this is Windows
	}
	if ok, waited := c.waitUntil(ctx, c.adapter.Exited, c.adapter.HasExited); !ok {
		o.stuck = fmt.Sprintf("it had not exited %.1fs after the end of its stdin and SIGTERM", waited.Seconds())
	}
}

func (c *conversation) sendPrompts(ctx context.Context) []outcome {
	if setup := c.protocol.openSession(ctx); setup.ending != succeeded {
		setup.isSetup = true
		return []outcome{setup}
	}
	isCancelSent := false
	needsCancel := c.cancels()
	first := c.protocol.runPrompt(ctx, firstPrompt, func() {
		if needsCancel && !isCancelSent && strings.Contains(c.journal.waitingFor, wire.CmdAbort) {
			isCancelSent = true
			c.protocol.sendCancel()
		}
	})
	if isCancelSent && first.ending == cancelled {
		first.isAbortMissing = !c.waitForAbort(ctx)
	}
	if !c.Again || first.ending == neverEnded || first.ending == died || first.isAbortMissing {
		return []outcome{first}
	}
	if c.has(func(r rule) bool { return r.between }) {
		c.waitForIdleFault(ctx)
	}
	c.err = cmp.Or(c.err, c.installFaults(nil)) // a pi that starts for the second turn has no faults
	return []outcome{first, c.protocol.runPrompt(ctx, secondPrompt, func() {})}
}

// waitForAbort reports whether the adapter has sent pi an abort command or has terminated it.
func (c *conversation) waitForAbort(ctx context.Context) bool {
	ok, _ := c.waitUntil(ctx, nil, func() bool {
		return c.journal.isAborted || !c.journal.working || len(c.piSandbox.Living(c.journal.pids)) == 0
	})
	return ok
}

// waitForIdleFault waits for a fault that fires between turns, and then briefly for the adapter to observe it.
func (c *conversation) waitForIdleFault(ctx context.Context) {
	c.journal.finished = false
	c.waitUntil(ctx, nil, func() bool { return c.journal.exit != "" || c.journal.hasUnsolicitedRunEnded })
	c.journal.finished = true
	deadline := time.Now().Add(c.computeDelay() / 10)
	c.waitUntil(ctx, nil, func() bool { return time.Now().After(deadline) })
}

// completeObservation accepts the cause of a failure on stderr only from an adapter that has exited.
func (c *conversation) completeObservation(o *observation) {
	if turn := &o.turns[0]; turn.hasExited {
		turn.errors += o.stderr
	}
}
