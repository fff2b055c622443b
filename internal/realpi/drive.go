package realpi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pirig/pirig/internal/normalize"
	"github.com/pirig/pirig/internal/sys/child"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// DefaultTimeout is how long a step may take unless the [Target] says otherwise.
const DefaultTimeout = 30 * time.Second

// terminateTimeout is the time between SIGTERM and SIGKILL.
const terminateTimeout = 2 * time.Second

// The causes of a [StepError].
var (
	ErrHung   = errors.New("timed out waiting for pi")
	ErrExited = errors.New("pi exited before the step completed")
)

// A StepError says which step [Drive] could not complete.
type StepError struct {
	Index int // from 0; the number of steps for the final wait
	Step  string
	Err   error
}

func (e *StepError) Error() string { return fmt.Sprintf("step %d (%s): %v", e.Index+1, e.Step, e.Err) }

func (e *StepError) Unwrap() error { return e.Err }

// A Target is any program that speaks pi's protocol, and how to start it.
type Target struct {
	Argv []string // the program and the arguments that come before Args
	Args []string // pi's arguments, as they go in the transcript's header. Default: --mode rpc
	Env  []string // as in [exec.Cmd]
	Dir  string
	// Version goes in the header, and tells [Idle] whether to insist on agent_settled. It may be "".
	Version string
	Timeout time.Duration // for each step. Default: [DefaultTimeout]
}

// Target returns the target that starts p with args.
func (p *Pi) Target(args ...string) Target {
	return Target{Argv: p.Argv, Args: args, Env: p.Env, Dir: p.Dir, Version: p.Version}
}

// Drive starts the target and takes the steps. It then ends stdin, unless a step
// sent a signal, and waits for the exit. No descendant of the target outlives it.
//
// The transcript holds all that was seen but the probes of [Idle]. It is returned with
// a [StepError] too, and is nil only if the target did not start.
func Drive(ctx context.Context, target Target, steps ...Step) (*transcript.Transcript, error) {
	if len(target.Args) == 0 {
		target.Args = []string{"--mode", "rpc"}
	}
	s, err := begin(target)
	if err != nil {
		return nil, err
	}
	for i, step := range append(slices.Clip(steps), finish()) {
		if err = s.take(ctx, step, cmp.Or(target.Timeout, DefaultTimeout)); err != nil {
			err = &StepError{Index: i, Step: step.Name, Err: err}
			break
		}
	}
	s.stop()
	return &transcript.Transcript{Pi: target.Version, Argv: target.Args, Entries: s.entries}, err
}

// A Session is the process that a [Step] acts on.
type Session struct {
	cmd     *exec.Cmd
	process *child.Process
	started time.Time
	exited  chan struct{} // closed once the exit is recorded
	changed chan struct{} // holds a token if a record came since the last look
	settles *bool         // whether agent_settled ends a run; nil if that is not known

	requests, probes int
	ended, signalled bool

	mu      sync.Mutex
	entries []transcript.Entry
	state   State
}

func begin(target Target) (*Session, error) {
	s := &Session{
		cmd:     exec.Command(target.Argv[0], slices.Concat(target.Argv[1:], target.Args)...),
		started: time.Now(), exited: make(chan struct{}), changed: make(chan struct{}, 1),
		state: State{counts: map[string]int{}, responses: map[string]string{}},
	}
	if v, err := wire.ParseVersion(target.Version); err == nil {
		s.settles = new(v.Has(wire.AgentSettled))
	}
	s.cmd.Env, s.cmd.Dir = target.Env, target.Dir
	var err error
	if s.process, err = child.Start(s.cmd); err != nil {
		return nil, err
	}
	s.process.Stdout.Consume(s.recordStdout)
	s.process.Stderr.Consume(func(stderr io.Reader) { _, _ = io.Copy(stderrOf{s}, stderr) })
	go func() {
		defer close(s.exited)
		status := s.process.WaitForExit()
		s.process.Close()
		s.record(transcript.Entry{Kind: transcript.Exit, Code: max(status.Code, 0), Data: status.Signal})
	}()
	return s, nil
}

func (s *Session) recordStdout(stdout io.Reader) {
	defer s.process.Stdout.Close() // after a read error, pi's next write fails
	lines := wire.NewReader(stdout, 0)
	for {
		raw, err := lines.NextRaw()
		if err != nil {
			return
		}
		s.record(transcript.NewLine(transcript.Out, 0, string(raw)))
	}
}

type stderrOf struct{ *Session }

func (s stderrOf) Write(data []byte) (int, error) {
	s.record(transcript.Entry{Kind: transcript.Err, Data: string(data)})
	return len(data), nil
}

var signals = map[string]syscall.Signal{
	"SIGHUP": syscall.SIGHUP, "SIGINT": syscall.SIGINT, "SIGKILL": syscall.SIGKILL, "SIGTERM": syscall.SIGTERM,
}

func (s *Session) record(e transcript.Entry) {
	isLine := e.Kind == transcript.In || e.Kind == transcript.Out
	probe := isLine && normalize.IsProbe(e.Data)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.observeEntry(e, probe)
	if !probe {
		e.At = time.Since(s.started)
		s.entries = append(s.entries, e)
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *Session) take(ctx context.Context, step Step, timeout time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, ErrHung)
	defer cancel()
	// A write to a pi that does not read ends only when the pipe is closed.
	defer context.AfterFunc(ctx, func() { s.process.Stdin.Close() })()
	err := step.Do(ctx, s)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// stop ends the process and its descendants.
func (s *Session) stop() {
	s.process.Terminate(terminateTimeout)
	s.process.KillTree()
	<-s.exited
}

// Send writes a line, or several, and a last LF to pi in one write.
func (s *Session) Send(line string) error {
	raw := line + "\n"
	for one := range strings.Lines(raw) {
		s.record(transcript.NewLine(transcript.In, 0, one))
	}
	if _, err := io.WriteString(s.process.Stdin, raw); err != nil {
		return fmt.Errorf("%w: %w", ErrExited, err)
	}
	return nil
}

// Wait returns once done is true of what has been seen. done must not keep the state.
func (s *Session) Wait(ctx context.Context, done func(*State) bool) error {
	isDone := func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return done(&s.state)
	}
	for !isDone() {
		select {
		case <-s.changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.exited:
			if isDone() {
				return nil
			}
			return ErrExited
		}
	}
	return nil
}
