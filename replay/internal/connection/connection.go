// Package connection is the client as the two sources of records, agent and playback, see it.
//
// It has the one output path, which updates the state and passes through the fault injector,
// and the waits at which commands are served.
package connection

import (
	"cmp"
	"slices"
	"time"

	"github.com/pirig/pirig/internal/control"
	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/inject"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/filetool"
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/internal/scheduler"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A Pace says how fast records are written. The zero Pace waits only at the boundaries of [Connection.markBoundary].
type Pace struct {
	IsRecorded bool
	Interval   time.Duration
}

// Config is what a [Connection] is made of.
type Config struct {
	Process     *process.Process
	Injector    *inject.Injector
	State       *state.State
	Control     *control.Link // nil unless a test controls the process
	Mode        args.Mode
	Pace        Pace
	GateTimeout time.Duration    // 0 means no timeout
	FileTools   *filetool.Runner // nil unless edits are applied
}

// A Connection connects one process to its client. Its methods are called by tasks of the process's scheduler.
type Connection struct {
	Config
	*scheduler.Scheduler
	gates
	pacing
	// AfterEmit, if it is not nil, is called after each record of a run.
	AfterEmit func(recordType string)

	isPaced       bool     // the delay before the next record has already passed
	deferred      []func() // what faults have deferred to the next wait
	waiters       []waiter
	agentHasEnded bool // the oldest pi's abort waits only for this
	playingCount  int  // the turns in progress; several only if a prompt arrives while pi is not streaming
	lastTurnEnd   time.Time
	runGeneration int
}

// New returns a Connection. The scheduler of config.Process must be running.
func New(config Config) *Connection {
	return &Connection{Config: config, Scheduler: config.Process.Scheduler, dialogs: map[string]func(*record.Command){}}
}

// Respond writes a response, or an event that a command causes directly.
func (c *Connection) Respond(lines ...string) {
	for _, line := range lines {
		if c.Mode == args.ModeRPC {
			c.Injector.WriteLine(line)
		}
	}
}

// WriteRaw writes records that have no effect on the state. They are fault positions.
func (c *Connection) WriteRaw(lines []string) {
	for _, line := range lines {
		if c.Mode != args.ModeText {
			c.Injector.WriteEvent(line)
		}
	}
}

// Emit applies a record of a run to the state, and writes it at the configured pace. A fault at its position may suspend the task.
func (c *Connection) Emit(line string) {
	c.applyPace(0)
	c.emit(wire.TypeOf(line), line, "")
}

// EmitRecorded is [Connection.Emit] for the record of a recorded step, as line. entryID is as in [state.State.ApplyRecord].
func (c *Connection) EmitRecorded(step *fixture.Step, line, entryID string) {
	c.applyPace(step.Delay)
	c.State.ApplyRecordedChange(step.Type, line)
	c.emit(step.Type, line, entryID)
}

func (c *Connection) getDelay(recorded time.Duration) time.Duration {
	if c.Pace.IsRecorded {
		return recorded
	}
	return c.Pace.Interval
}

func (c *Connection) applyPace(recorded time.Duration) {
	if delay := c.getDelay(recorded); delay > 0 && !c.isPaced {
		c.Process.Block(delay)
	}
	c.isPaced = false
}

func (c *Connection) emit(recordType, line, entryID string) {
	c.State.ApplyRecord(recordType, line, entryID)
	switch recordType {
	case wire.TypeTurnStart, wire.TypeCompactionStart:
		c.actionsBeforeRequest = c.actionCount
	case wire.TypeAgentEnd:
		c.agentHasEnded = !c.State.Has(wire.AgentSettled)
	}
	switch {
	case !c.State.IsObserved(recordType), c.Mode != args.ModeRPC && (recordType == wire.TypeUIRequest || recordType == wire.TypeResponse):
		return
	case c.Mode == args.ModeText:
		c.Injector.SkipEvent(line)
	default:
		c.Injector.WriteEvent(line)
	}
	c.markBoundary(recordType, line)
	if c.AfterEmit != nil {
		c.AfterEmit(recordType)
	}
	if recordType == wire.TypeTurnEnd || recordType == wire.TypeAgentEnd || recordType == wire.TypeAgentSettled {
		c.RunDeferred() // pi may not wait again
	}
}

// Reject rejects a prompt. In the modes that read no commands, that ends the process.
func (c *Connection) Reject(prompt *record.Command, message string) {
	if c.Mode != args.ModeRPC {
		c.Process.WriteStderr(message + "\n")
		c.Process.Exit(1)
	}
	c.Emit(prompt.EncodeResponse("", js.Error(message)))
}

// Fail ends the process as [process.Process.Fail] does, after the responses that a fault holds.
func (c *Connection) Fail(status int, err error) {
	c.Injector.Release()
	c.Process.Fail(status, err)
}

// YieldToCommands marks a point at which pi waits for the model or a tool, and therefore reads commands.
// recordedDelay is how long it waited there when it was recorded. isInterrupted ends the wait early.
func (c *Connection) YieldToCommands(recordedDelay time.Duration, isInterrupted func() bool) {
	c.ReleaseWaiters()
	c.RunDeferred()
	if delay := c.getDelay(recordedDelay); delay > 0 {
		c.WaitWithTimeout(delay, isInterrupted)
	}
	c.waitAtBoundary(isInterrupted)
	c.Yield()
	c.isPaced = true
}

// RunDeferred runs what faults have deferred to the next wait.
func (c *Connection) RunDeferred() {
	for len(c.deferred) > 0 {
		run := c.deferred[0]
		c.deferred = c.deferred[1:]
		run()
	}
}

// A Priority orders the commands that wait for the same run to stop, by how many steps pi takes to continue each.
type Priority uint8

// The priorities, highest first.
const (
	Immediately Priority = iota
	AfterPromises
	AfterFileAccess
)

type waiter struct {
	priority Priority
	sequence int
	run      func()
}

// StopRun aborts the run on behalf of command, and starts then as a task once pi is idle.
func (c *Connection) StopRun(command *record.Command, priority Priority, then func()) {
	c.CountAbort()
	c.State.RequestAbort()
	if c.State.IsIdle() && c.State.Run.Phase != state.Retrying {
		then()
		return
	}
	c.waiters = append(c.waiters, waiter{priority, command.Sequence, then})
	slices.SortFunc(c.waiters, func(a, b waiter) int {
		return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.sequence, b.sequence))
	})
}

// ReleaseWaiters continues the commands that wait in [Connection.StopRun], if pi is idle.
func (c *Connection) ReleaseWaiters() {
	for len(c.waiters) > 0 && (c.State.IsIdle() || c.agentHasEnded) {
		next := c.waiters[0]
		c.waiters = c.waiters[1:]
		c.Start(next.run)
	}
	c.agentHasEnded = false
}

// PlayTurn calls play, which writes everything that one command or one extension leads to.
func (c *Connection) PlayTurn(play func()) {
	c.playingCount++
	play()
	c.playingCount--
	c.lastTurnEnd = time.Now()
	c.ReleaseWaiters()
	if !c.IsPlaying() {
		c.Process.Flush()
		c.Process.AddNote(transcript.NoteIdle, "")
	}
}

// IsPlaying reports whether a call of [Connection.PlayTurn] is in progress.
func (c *Connection) IsPlaying() bool { return c.playingCount > 0 }

// AcquireRun gives the calling task the progress of the run in the state. A prompt can take it over while pi is
// not streaming, so the task calls reacquire after such a wait, which suspends it until the other run has ended.
func (c *Connection) AcquireRun() (reacquire func()) {
	c.runGeneration++
	generation := c.runGeneration
	return func() {
		if c.runGeneration != generation {
			c.WaitUntil(func() bool { return !c.State.Run.IsActive })
			c.runGeneration++
			generation = c.runGeneration
		}
	}
}

// StartWhenIdle starts a task once no turn has been played for idleDuration.
func (c *Connection) StartWhenIdle(idleDuration time.Duration, run func()) {
	c.StartAfter(idleDuration, func() {
		for {
			c.WaitUntil(func() bool { return !c.IsPlaying() && !c.State.Run.IsActive && c.State.Compaction == nil })
			remaining := idleDuration - time.Since(c.lastTurnEnd)
			if remaining <= 0 {
				break
			}
			c.Sleep(remaining)
		}
		c.isPaced = true
		run()
	})
}

// LimitIdleDelay returns how long pi stays idle before an extension starts a run: long enough for a client to see the turn end.
func (c *Connection) LimitIdleDelay(recorded time.Duration) time.Duration {
	const maxDelay = 200 * time.Millisecond
	if c.Pace.IsRecorded {
		return recorded
	}
	return min(recorded, maxDelay)
}
