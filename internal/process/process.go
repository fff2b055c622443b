// Package process is the operating-system side of a stand-in for pi: its standard streams, its journal and its termination.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pirig/pirig/internal/scheduler"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/transcript"
)

// Exit statuses that pi itself does not use.
const (
	ExitBadSetting = 2
	ExitMismatch   = 3
)

// A Process belongs to the goroutine that calls [Process.Run], and to the tasks of its Scheduler.
type Process struct {
	// Context ends the process as SIGKILL would.
	Context        context.Context
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// SelfArgv starts this program as the fake. It is nil if the fake runs inside another program.
	SelfArgv []string
	// ExitDelay is how long a process that outlives its client keeps running.
	ExitDelay time.Duration
	// Scheduler is set by [Process.Run].
	Scheduler *scheduler.Scheduler

	journal        atomic.Pointer[scrub.Writer]
	getFinalReport atomic.Pointer[func() []transcript.Entry]
	observer       atomic.Pointer[func(transcript.Entry)]
	cleanup        atomic.Pointer[func()]
	interrupt      context.CancelCauseFunc
	startTime      time.Time
	framing        Framing
	stdinClosed    bool
	stdoutClosed   bool
	isClientBehind bool // a wait for the client to read stdout has timed out
	buffer         []byte
	ignoresTerm    atomic.Bool
	finishOnce     sync.Once
}

// exitStatus is the panic value that unwinds the stack to [Process.Run].
type exitStatus int

// Run runs main as the first task of the scheduler, and returns the status that a task gives to [Process.Exit].
func (p *Process) Run(main func()) (status int) {
	p.startTime, p.Scheduler = time.Now(), scheduler.New()
	p.Context, p.interrupt = context.WithCancelCause(p.Context)
	defer p.interrupt(nil)
	if p.SelfArgv != nil {
		go p.handleSignals()
	} else {
		defer closeStream(p.Stdin)
	}
	defer func() {
		cause := recover()
		code, isExit := cause.(exitStatus)
		if !isExit {
			panic(cause)
		}
		status = int(code)
	}()
	p.Scheduler.Enqueue(main)
	p.Scheduler.Run(p.Context, p.Flush)
	p.endByContext()
	return 0
}

// An interruption is the cause that [Process.Interrupt] gives to the process's context.
type interruption struct{ error }

// Interrupt ends the process with a message and [ExitBadSetting], even while it is blocked. It may be called on any goroutine.
func (p *Process) Interrupt(err error) { p.interrupt(interruption{err}) }

func (p *Process) endByContext() {
	if cause, isInterrupted := errors.AsType[interruption](context.Cause(p.Context)); isInterrupted {
		p.Fail(ExitBadSetting, cause)
	}
	p.Kill("SIGKILL")
}

func closeStream(stream any) {
	if closer, ok := stream.(io.Closer); ok {
		_ = closer.Close()
	}
}

// Exit flushes stdout and ends the process. It does not return.
func (p *Process) Exit(status int) {
	p.Flush()
	p.finish(transcript.Entry{Kind: transcript.Exit, Code: status}, status == 0)
	panic(exitStatus(status))
}

// Fail ends the process with [ExitBadSetting] or [ExitMismatch]. It does not return.
func (p *Process) Fail(status int, err error) {
	topic := transcript.NoteError
	if status == ExitMismatch {
		topic = transcript.NoteMismatch
	}
	p.AddNote(topic, err.Error())
	p.WriteStderr(fmt.Sprintf("fakepi: %v\n", err))
	p.Exit(status)
}

// SetFinalReport sets the entries that a normal exit adds to the journal and to stderr. getReport may be called on any goroutine.
func (p *Process) SetFinalReport(getReport func() []transcript.Entry) {
	p.getFinalReport.Store(&getReport)
}

// SetCleanup makes the process call cleanup, on any goroutine, before it exits.
func (p *Process) SetCleanup(cleanup func()) { p.cleanup.Store(&cleanup) }

// finish closes the journal with its last entry.
func (p *Process) finish(last transcript.Entry, isNormalExit bool) {
	p.finishOnce.Do(func() {
		if cleanup := p.cleanup.Load(); cleanup != nil {
			(*cleanup)()
		}
		if getReport := p.getFinalReport.Load(); getReport != nil && isNormalExit {
			for _, entry := range (*getReport)() {
				p.log(entry)
				if entry.Kind == transcript.Err {
					_, _ = io.WriteString(p.Stderr, entry.Data)
				}
			}
		}
		p.log(last)
		if journal := p.journal.Swap(nil); journal != nil {
			p.reportJournalError(journal.Close())
		}
	})
}

// SetJournal makes the process write all that follows to journal, which it then owns.
func (p *Process) SetJournal(journal *scrub.Writer) { p.journal.Store(journal) }

// AddNote adds a note to the journal.
func (p *Process) AddNote(topic, text string) {
	p.log(transcript.Entry{Kind: transcript.Note, Topic: topic, Data: text})
}

// SetObserver makes the process call observe, on any goroutine, with each entry for the journal other than output.
func (p *Process) SetObserver(observe func(transcript.Entry)) { p.observer.Store(&observe) }

func (p *Process) log(entry transcript.Entry) {
	if observe := p.observer.Load(); observe != nil && entry.Kind != transcript.Out {
		defer (*observe)(entry)
	}
	if journal := p.journal.Load(); journal != nil {
		entry.At = time.Since(p.startTime)
		if err := journal.Write(entry); err != nil && p.journal.Swap(nil) != nil {
			p.reportJournalError(err)
		}
	}
}

func (p *Process) reportJournalError(err error) {
	if err != nil {
		fmt.Fprintf(p.Stderr, "fakepi: the journal is incomplete: %v\n", err)
	}
}
