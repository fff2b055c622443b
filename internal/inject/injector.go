// Package inject implements the faults of package fault.
//
// An [Injector] stands between the source of pi's records and stdout. It reaches that source only through [Agent].
package inject

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// Agent is what faults require of the source of the records. Each method is called by a task, and may suspend it.
type Agent interface {
	// OpenDialog writes a dialog and waits for its response, and reports whether that confirms it or has a value.
	OpenDialog(*scenario.Dialog) (isAccepted bool)
	// Hold makes the run wait for the client at its next wait.
	Hold()
	// Stall writes nothing more of the run unless it is aborted.
	Stall()
	// IgnoreAbort waits for an abort, acknowledges it, and then stays busy for busyDuration.
	IgnoreAbort(busyDuration time.Duration)
	// StartWhenIdle starts a task once no turn has been played for idleDuration.
	StartWhenIdle(idleDuration time.Duration, run func())
	// RunUnsolicited plays a run that no prompt requested.
	RunUnsolicited(*fixture.Turn)
}

// Conditions describe the process that faults are injected into.
type Conditions struct {
	Fixture       *fixture.Fixture
	IsRPC         bool
	ProcessNumber int // 0 if processes are not counted
	Seed          uint64
}

// Check returns an error if f cannot be injected under these conditions.
func (c Conditions) Check(f *fault.Fault) error {
	switch version := c.Fixture.Version; {
	case f.Needs&fault.NeedsRPC != 0 && !c.IsRPC:
		return fmt.Errorf("fault %s needs --mode rpc", f)
	case f.Needs&fault.NeedsTool != 0 && !c.Fixture.HasToolCall():
		return fmt.Errorf("fault %s needs a fixture with a tool call; set FAKEPI_FIXTURE (--fixture) to one", f)
	case f.Get("at") == wire.TypeAgentSettled && !version.Has(wire.AgentSettled):
		return fmt.Errorf("fault %s: pi %s has no %s; name another position with at=", f, version, wire.TypeAgentSettled)
	case f.Get("process") != fault.All && c.ProcessNumber == 0:
		return fmt.Errorf("fault %s: set FAKEPI_HOME (--home) to a directory, which stores the process count", f)
	}
	return nil
}

// An injection is a fault with its implementation.
type injection struct {
	*fault.Fault
	effect
	isAtCommand  bool
	hasFired     atomic.Bool // a signal handler reads it
	commandCount int         // how often its command has arrived: in the turn if it has the key "turn", and otherwise since it was added
}

// An Injector injects faults into one process.
type Injector struct {
	process    *process.Process
	conditions Conditions
	agent      Agent
	run        Run        // nil unless a test controls the process
	mu         sync.Mutex // a signal handler reads injections
	injections []*injection
	turn       *Turn // the newest; before the first prompt, one with the first turn's faults

	heldResponses       []string
	pendingReplacements []pendingReplacement
	beforePrompt        func()
}

// A Turn has the faults of one prompt that found pi idle.
type Turn struct {
	number     int
	injections []*injection
	counts     map[string]int // how often each position has been reached; nil unless the turn is in progress
	framing    process.Framing
	isEdited   bool // its model faults have been applied
}

// New returns an Injector for the faults that select this process. Each must have passed [Conditions.Check].
func New(faults []*fault.Fault, conditions Conditions, p *process.Process) *Injector {
	in := &Injector{process: p, conditions: conditions, turn: new(Turn)}
	for _, f := range faults {
		for _, f := range in.expand(f) {
			in.add(f, getEffect(f.Name))
		}
	}
	p.SetFinalReport(in.reportUnfired)
	return in
}

// expand returns the faults that f stands for in this process.
func (in *Injector) expand(f *fault.Fault) []*fault.Fault {
	c := in.conditions
	if !f.Selects("process", c.ProcessNumber) {
		return nil
	} else if f.Name != fault.Chaos {
		return []*fault.Fault{f}
	}
	expanded := f.ExpandChaos(c.Seed, func(f *fault.Fault) bool { return c.Check(f) == nil })
	in.process.WriteStderr(fmt.Sprintf("chaos: seed %d stands for: %s\n", c.Seed, strings.Trim(fmt.Sprint(expanded), "[]")))
	return expanded
}

func (in *Injector) add(f *fault.Fault, e effect) *injection {
	added := &injection{Fault: f, effect: e, isAtCommand: f.GetCommand() != ""}
	in.process.AddNote(transcript.NoteArmed, f.String())
	in.mu.Lock()
	defer in.mu.Unlock()
	in.injections = append(in.injections, added)
	return added
}

// Start fires the faults that act before the first command.
func (in *Injector) Start(agent Agent) {
	in.agent = agent
	in.activate(1)
	in.turn.number = 0
	for _, f := range in.injections {
		if f.atStart != nil {
			in.markFired(f)
			f.atStart(in, f)
		}
	}
}

func (in *Injector) activate(turnNumber int) {
	in.Release()
	in.turn = &Turn{number: turnNumber}
	for _, f := range in.injections {
		if f.Selects("turn", turnNumber) {
			in.addToTurn(f)
		}
	}
	in.process.SetFraming(in.turn.framing)
}

func (in *Injector) addToTurn(f *injection) {
	if f.Has("turn") {
		f.commandCount = 0
	}
	// The responses that reorder holds go directly to stdout, so it must be the last filter.
	index := slices.IndexFunc(in.turn.injections, func(f *injection) bool { return f.Name == "reorder" })
	if index < 0 {
		index = len(in.turn.injections)
	}
	in.turn.injections = slices.Insert(slices.Clone(in.turn.injections), index, f)
	if f.frame != nil {
		in.markFired(f)
		f.frame(f, &in.turn.framing)
		in.process.SetFraming(in.turn.framing)
	}
}

// BeforePrompt is called for each prompt that finds pi idle, before its turn is selected.
func (in *Injector) BeforePrompt() {
	if in.beforePrompt != nil {
		in.beforePrompt()
	}
}

// BeginTurn is called once that turn is selected. It fires the faults at [fault.AtPrompt], which may wait.
func (in *Injector) BeginTurn(selected *fixture.Turn) *Turn {
	if in.turn.number == 0 {
		in.turn.number = 1
	} else {
		in.activate(in.turn.number + 1)
	}
	turn := in.turn
	turn.counts = map[string]int{}
	in.addTurnFaults(selected)
	in.fireAfter(turn.reach(fault.AtPrompt))
	return turn
}

// EditReplies returns original as the faults of turn change it.
func (in *Injector) EditReplies(turn *Turn, original *fixture.Turn) *fixture.Turn {
	turn.isEdited = true
	for _, f := range turn.injections {
		if f.edit == nil {
			continue
		}
		if edited := original.Clone(); f.edit(f.Fault, edited) {
			in.markFired(f)
			original = edited
		}
	}
	return original
}

// EndTurn is called when everything that the prompt led to is over.
func (in *Injector) EndTurn(turn *Turn) {
	turn.counts = nil
	for _, f := range turn.injections {
		if f.afterTurn != nil {
			f.afterTurn(in, f)
		}
	}
}

// WriteEvent writes an event or the prompt's ack, and fires the faults at its position.
func (in *Injector) WriteEvent(line string) {
	due, isReplaced := in.reachRecord(line), false
	for _, f := range due {
		if f.replace != nil {
			in.markFired(f)
			f.replace(in, f, line)
			isReplaced = true
		}
	}
	if !isReplaced {
		in.WriteLine(line)
	}
	in.fireAfter(due)
}

// SkipEvent is [Injector.WriteEvent] for the text mode, which writes no events, so only process faults can fire.
func (in *Injector) SkipEvent(line string) {
	in.fireAfter(slices.DeleteFunc(in.reachRecord(line), func(f *injection) bool { return f.Layer != fault.ProcessLayer }))
}

func (in *Injector) reachRecord(line string) []*injection {
	t := in.turn
	if t.counts == nil || len(t.injections) == 0 && in.run == nil {
		return nil
	}
	return t.reach(slices.Compact([]string{fault.AtRecord, wire.TypeOf(line), wire.KindOf(line)})...)
}

// reach counts positions, and returns the faults that are due at them.
func (t *Turn) reach(positions ...string) (due []*injection) {
	for _, position := range positions {
		t.counts[position]++
	}
	for _, f := range t.injections {
		if f.after == nil && f.replace == nil || f.isAtCommand {
			continue
		}
		if at := cmp.Or(f.Get("at"), fault.AtPrompt); slices.Contains(positions, at) && t.counts[at] == max(f.GetInt("nth"), 1) {
			due = append(due, f)
		}
	}
	return due
}

func (in *Injector) fireAfter(due []*injection) {
	for _, f := range due {
		if f.after != nil {
			in.markFired(f)
			f.after(in, f)
		}
	}
}

// WriteLine writes a line that is not a fault position, such as the response to a query.
func (in *Injector) WriteLine(line string) {
	if !in.replaceResponse(line) {
		in.filterLine(line, in.turn.injections)
	}
}

func (in *Injector) filterLine(line string, injections []*injection) {
	for i, f := range injections {
		if f.filter != nil {
			for _, output := range f.filter(in, f, line) {
				in.filterLine(output, injections[i+1:])
			}
			return
		}
	}
	in.Release()
	in.process.WriteLine(line)
}

func (in *Injector) markFired(f *injection) {
	if f.hasFired.Swap(true) {
		return
	}
	in.process.AddNote(transcript.NoteFault, f.String())
	if f.Group == fault.Process && f.Name != "ignore-term" {
		in.process.AddNote(transcript.NoteTurns, "0") // the client cannot use the remaining turns in this process
	}
}

// reportUnfired lists the faults that have not fired, for the journal and for stderr.
func (in *Injector) reportUnfired() (report []transcript.Entry) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, f := range in.injections {
		if !f.hasFired.Load() {
			report = append(report,
				transcript.Entry{Kind: transcript.Note, Topic: transcript.NoteUnfired, Data: f.String()},
				transcript.Entry{Kind: transcript.Err, Data: "fakepi: the fault " + f.String() + " never fired\n"})
		}
	}
	return report
}
