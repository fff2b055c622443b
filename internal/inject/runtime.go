package inject

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/wire"
)

// Run is the run in progress, as the faults that a test injects into it see it.
type Run interface {
	// Defer makes the run's own task call run, at its breakpoint or else at its next wait.
	Defer(run func())
	// EditTurn replaces the turn that is playing with the result of edit, without changing what has been written.
	EditTurn(edit func(*fixture.Turn, fixture.Progress) *fixture.Turn)
}

// SetRun enables [Injector.Inject] and [Injector.AddBreakpoint].
func (in *Injector) SetRun(run Run) { in.run = run }

// AddBreakpoint calls pause at the position of breakpoint, which is relative to now as in [Injector.Inject].
func (in *Injector) AddBreakpoint(breakpoint *fault.Fault, pause func()) {
	in.arm(breakpoint, effect{after: func(*Injector, *injection) { pause() }})
}

// Check returns an error if [Injector.Inject] cannot inject f.
func (in *Injector) Check(f *fault.Fault) error { return in.conditions.Check(f) }

// Inject injects f now. If f has a position of its own, or cannot act while pi is idle, it is armed instead:
// for the current or next turn unless it names one. A position without nth means its next occurrence.
func (in *Injector) Inject(f *fault.Fault) {
	needsCompleteTurn := f.Name == fault.Chaos || f.Name == "duplicate-ack" && in.turn.counts[wire.TypeResponse] > 0
	if needsCompleteTurn && !f.Has("turn") {
		f = f.With("turn", strconv.Itoa(in.turn.number+1))
	}
	for _, f := range in.expand(f) {
		in.inject(f, getEffect(f.Name))
	}
}

func (in *Injector) inject(f *fault.Fault, e effect) {
	if in.agent == nil { // the process has not started, so this is like any of its settings
		in.add(f, e)
		return
	}
	isInTurn := in.turn.counts != nil
	suspendsRun := slices.Contains([]string{"slow-ack", "stall", "dialog"}, f.Name)
	needsRun := suspendsRun && f.Name != "dialog" || f.Name == "hold" || f.Name == "ignore-abort"
	switch {
	case f.GetCommand() != "":
		in.arm(f, e)
	case e.edit != nil && in.turn.isEdited && isInTurn && f.Layer != fault.CommandLayer && f.Name != "no-run" && f.Name != "handled-run" && !f.Has("turn"):
		in.editRun(in.add(f, effect{}), e.edit)
	case e.atStart == nil && (f.Has("at") || f.Has("nth") || f.Has("turn")) || needsRun && !isInTurn:
		in.arm(f, e)
	case e.atStart != nil || e.after != nil:
		injected := in.add(f, effect{})
		fire := func() {
			in.markFired(injected)
			if e.atStart != nil {
				e.atStart(in, injected)
			} else {
				e.after(in, injected)
			}
		}
		if suspendsRun && isInTurn {
			in.run.Defer(fire)
		} else {
			fire()
		}
	case e.replace != nil:
		in.arm(f.With("at", fault.AtRecord), e)
	case e.afterTurn != nil && !isInTurn:
		e.afterTurn(in, in.add(f, effect{}))
	default:
		in.arm(f, e)
	}
}

// arm adds a fault for the turn that it names, or else for the current or next one.
func (in *Injector) arm(f *fault.Fault, e effect) {
	if in.agent == nil || f.GetCommand() != "" && !f.Has("turn") {
		in.add(f, e)
		return
	}
	turn := in.turn
	isForNextTurn := turn.counts == nil || e.edit != nil && turn.isEdited && cmp.Or(f.Get("command"), wire.CmdPrompt) == wire.CmdPrompt
	isActiveNow := !f.Has("turn") && (!isForNextTurn || e.after == nil && e.replace == nil && e.afterTurn == nil) || f.Selects("turn", max(turn.number, 1))
	if !f.Has("turn") && isForNextTurn {
		f = f.With("turn", strconv.Itoa(turn.number+1))
	} else if !f.Has("turn") {
		f = f.With("turn", strconv.Itoa(turn.number))
		if count := turn.counts[f.Get("at")]; count > 0 && !f.Has("nth") {
			f = f.With("nth", strconv.Itoa(count+1))
		}
	}
	if injected := in.add(f, e); isActiveNow || turn.number == 0 && f.Selects("turn", 1) {
		in.addToTurn(injected)
	}
}

// editRun applies a model fault to the part of the current turn that has not been written.
func (in *Injector) editRun(f *injection, edit func(*fault.Fault, *fixture.Turn) bool) {
	in.run.EditTurn(func(original *fixture.Turn, progress fixture.Progress) *fixture.Turn {
		edited := original.Clone()
		if !edit(positionAt(f.Fault, original.GetReplies(), progress), edited) {
			return original
		}
		in.markFired(f)
		return edited
	})
}

// positionAt returns f with the position that progress describes, unless f has one of its own.
func positionAt(f *fault.Fault, replies []*fixture.Reply, progress fixture.Progress) *fault.Fault {
	started := replies[:min(progress.RequestCount, len(replies))]
	switch {
	case f.Has("at") || f.Has("nth") || f.Get("at") == "":
		return f
	case f.Get("at") == wire.TextDelta:
		return f.With("nth", strconv.Itoa(findCurrentTextDelta(started, progress)))
	case f.Needs&fault.NeedsTool != 0:
		nth := progress.EndedCallCount + 1
		for _, reply := range started[:max(len(started)-1, 0)] {
			nth += len(reply.Calls)
		}
		return f.With("nth", strconv.Itoa(nth))
	}
	return f.With("at", wire.TypeTurnStart).With("nth", strconv.Itoa(len(started)+1))
}

// findCurrentTextDelta returns the number in its turn of the text delta that was just written, or else of the next one.
func findCurrentTextDelta(started []*fixture.Reply, progress fixture.Progress) (number int) {
	var last fixture.Delta
	for i, reply := range started {
		deltas := reply.Deltas
		if i == len(started)-1 && progress.IsStreaming {
			deltas, last = deltas[:min(progress.DeltaCount, len(deltas))], fixture.Delta{}
		}
		for _, last = range deltas {
			if last.Kind == wire.TextDelta && last.IsContent() && reply.StopReason != wire.StopError {
				number++
			}
		}
	}
	if progress.IsStreaming && last.Kind == wire.TextDelta {
		return number
	}
	return number + 1
}
