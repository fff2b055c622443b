// Package client drives pi over "pi --mode rpc".
//
// [Connect] starts pi. [Client.Send] starts a [Turn], whose events end with
// exactly one turn-end even if pi retries, compacts, rejects the prompt, hangs or crashes.
// [Client.Call] sends any other command, and [Client.Close] ends the process.
//
// Every method is safe for concurrent use. The client always reads pi's
// output, so a slow or absent consumer blocks nothing.
package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/internal/sys/child"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// A Client is a connection to one pi process.
type Client struct {
	opts          Options
	redactSecrets func(string) string
	stderr        child.Tail
	handlers      sync.WaitGroup // the caller's OnDialog and OnUnsolicited
	writeReady    chan struct{}  // signals writeLoop that writeBuffer has data
	stopping      chan struct{}  // closed when err is set
	done          chan struct{}  // closed when pi and the client's goroutines have exited
	exitErr       *ExitError     // set before done is closed, unless the client had to signal pi

	mu                sync.Mutex // guards the remaining fields; see [Client.updateState]
	err               error      // the cause of the connection's end
	closedWhileIdle   bool       // Close was called with no turn or call in progress
	session           mapper.Session
	writeBuffer       []byte
	bufferHasAction   bool   // writeBuffer has a command other than a query
	isStdinClosed     bool   // a write has failed while pi was running
	hasLostAction     bool   // that write had a command other than a query
	hasResponded      bool   // pi has started to read commands
	exitDetail        string // see [ExitError.Detail]
	lastCommandID     int
	responseHandlers  map[wire.Raw]func(wire.Response) // by command id
	pendingCallCount  int                              // callers that are waiting for a response
	barrierCount      int                              // compact, steer and follow_up commands in flight, which block the next prompt
	dialogs           map[*Dialog]func()               // each open dialog and its cancel function
	hasQueuedMessages bool                             // pi's queue contains a steer or a follow-up

	// Records are routed to unsolicitedTurn if it is set, and otherwise to promptedTurn.
	promptedTurn    *Turn // its prompt has been sent
	unsolicitedTurn *Turn // a run or a compaction that no prompt started
	waitingTurn     *Turn // its prompt is sent when the other two have ended

	timer       *time.Timer
	idleSince   time.Time     // the start of the idle timeout
	retryDelay  time.Duration // the delayMs of the last auto_retry_start, which extends the idle timeout
	sawActivity bool          // an event has arrived since idleSince
}

// Connect starts pi and waits for its response to get_state. ctx bounds only that wait.
func Connect(ctx context.Context, opts Options) (*Client, error) {
	opts = opts.applyDefaults()
	if opts.Effort != "" && !slices.Contains(wire.ThinkingLevels, opts.Effort) {
		return nil, fmt.Errorf("unknown effort %q: %s", opts.Effort, suggest.Hint(opts.Effort, wire.ThinkingLevels))
	}
	p, err := startPi(opts)
	if err != nil {
		return nil, err
	}
	c := &Client{
		opts:             opts,
		stderr:           child.Tail{Copy: opts.Stderr},
		redactSecrets:    scrub.NewRedactor(scrub.Options{Env: opts.buildEnvironment(), Args: opts.Args, Cwd: opts.Dir}),
		writeReady:       make(chan struct{}, 1),
		stopping:         make(chan struct{}),
		done:             make(chan struct{}),
		session:          mapper.Session{Forward: opts.Forward},
		responseHandlers: map[wire.Raw]func(wire.Response){},
		dialogs:          map[*Dialog]func(){},
	}
	c.timer = time.AfterFunc(time.Hour, func() { c.updateState(c.handleTimer) })
	go c.superviseProcess(p)
	if err := c.runHandshake(ctx); err != nil {
		_ = c.Close() // err has the cause
		return nil, fmt.Errorf("%w: %w", ErrConnect, err)
	}
	return c, nil
}

func (c *Client) runHandshake(ctx context.Context) error {
	timeout := c.opts.ConnectTimeout
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	// callCount is 0 because the idle timeout does not apply to start-up.
	_, err := c.roundTrip(ctx, wire.CmdGetState, nil, 0)
	if err == nil && c.opts.Effort != "" {
		_, err = c.roundTrip(ctx, wire.CmdSetThinkingLevel, struct {
			Level string `json:"level"`
		}{c.opts.Effort}, 0)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return c.appendStderr(fmt.Errorf("timed out waiting for the handshake response (ConnectTimeout is %v): %w", timeout, err))
	}
	if exitErr, ok := errors.AsType[*ExitError](err); ok {
		return exitErr
	}
	return err
}

// SessionID returns the id of pi's current session, which [Options.Session] can resume.
func (c *Client) SessionID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session.ID
}

// Stderr returns the last 4 KiB of pi's stderr, with secrets redacted.
func (c *Client) Stderr() string { return c.stderr.GetText(c.redactSecrets) }

// Done is closed once pi has exited, for any reason.
func (c *Client) Done() <-chan struct{} { return c.done }

// Err returns nil while the connection is usable, and after that an error that wraps [ErrClosed].
func (c *Client) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.getClosedError()
}

func (c *Client) getClosedError() error {
	if c.err == nil || errors.Is(c.err, ErrClosed) {
		return c.err
	}
	return fmt.Errorf("%w: %w", ErrClosed, c.err)
}

func (c *Client) appendStderr(err error) error {
	return fmt.Errorf("%w%s", err, formatStderrSuffix(c.Stderr()))
}

// Close closes pi's stdin, then sends SIGTERM and SIGKILL to its process group, and returns
// when pi has exited. A running turn ends as cancelled. The error is an [*ExitError] if pi
// failed without a signal from the client, now or earlier. Close is idempotent.
func (c *Client) Close() error {
	c.updateState(func() {
		if c.err == nil {
			c.closedWhileIdle = !c.isWaiting()
		}
		for _, t := range c.listTurns() {
			c.cancelTurn(t) // lets pi stop its tools gracefully
		}
		c.closeWithCause(ErrClosed)
	})
	<-c.done
	if c.exitErr != nil && c.exitErr.Code != 0 {
		return c.exitErr
	}
	return nil
}

// updateState calls f with c.mu held, and then [Client.advanceState].
func (c *Client) updateState(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	c.advanceState()
}

// closeWithCause ends the connection and every turn. Calls after the first have no effect.
func (c *Client) closeWithCause(cause error) {
	if c.err != nil {
		return
	}
	c.err = cause
	exitErr, exited := errors.AsType[*ExitError](cause)
	for _, t := range c.listTurns() {
		t.cause = cause
		switch {
		case exited:
			t.mapper.Exited(cause.Error(), exitErr.Code == 0)
		case errors.Is(cause, ErrStdinClosed):
			t.mapper.Exited(cause.Error(), true)
		case errors.Is(cause, ErrClosed):
			t.mapper.End() // Close has cancelled it
		default:
			t.mapper.Fail(cause.Error())
		}
	}
	c.cancelDialogs()
	close(c.stopping)
}
