package client

import (
	"errors"
	"strings"

	"github.com/pirig/pirig/mapper"
)

// Causes to test for with [errors.Is].
var (
	// ErrConnect: pi was started, but failed before it was ready. The error also wraps the reason.
	ErrConnect = errors.New("cannot connect to pi")
	// ErrClosed: pi has exited or is being stopped. The error also wraps the reason, if it was not [Client.Close].
	ErrClosed = errors.New("the connection to pi is closed")
	// ErrBusy: a prompt was sent while a turn was running. That turn continues.
	ErrBusy = errors.New("a turn is running: wait for its end, cancel it, or steer it")
	// ErrNoTurn: no running turn could receive the message, and it is not queued.
	ErrNoTurn = errors.New("no turn is running: send the message as a prompt")
	// ErrLeftQueued: the turn ended before pi dequeued the message, and this pi cannot clear its queue.
	ErrLeftQueued = errors.New("the turn ended before the message was delivered: pi will deliver it in the next turn")
	// ErrIdle: see [Options.IdleTimeout].
	ErrIdle = errors.New("idle timeout")
	// ErrAbortIgnored: see [Options.AbortTimeout].
	ErrAbortIgnored = errors.New("pi ignored the abort")
	// ErrStdinClosed: a write to pi failed, although pi had not exited.
	ErrStdinClosed = errors.New("pi closed its stdin")
)

// An ExitError reports that pi exited.
type ExitError struct {
	Code   int    // -1 after a signal
	Signal string // such as "SIGKILL", or ""
	Stderr string // the last 4 KiB of pi's stderr, with secrets redacted
	// Detail is what pi's output shows about the exit, such as "in the middle of a record", or "".
	Detail string
}

func (e *ExitError) Error() string {
	return strings.TrimSpace(mapper.DescribeExit(e.Code, e.Signal)+" "+e.Detail) + formatStderrSuffix(e.Stderr)
}

func formatStderrSuffix(stderr string) string {
	if stderr == "" {
		return ""
	}
	return "; stderr: " + stderr
}

// A CommandError reports a response with success set to false.
type CommandError struct {
	Command string
	Message string // the error field of the response
}

func (e *CommandError) Error() string { return "pi refused " + e.Command + ": " + e.Message }
