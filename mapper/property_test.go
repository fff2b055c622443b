package mapper_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// A step is one thing that a modelled pi does, and the flags that get_state shows after it.
type step struct {
	line             string // "" is a pause in which only the flags change
	busy             bool
	awaitsAbort, die bool
}

// A story is one turn of a modelled pi, and what a right client makes of it.
type story struct {
	*rapid.T
	old     bool // as 0.80.3: no agent_settled, and idle in a retry wait
	steps   []step
	reason  mapper.Reason
	answer  string
	message string
}

func (s *story) add(lines ...string) {
	for _, line := range lines {
		s.steps = append(s.steps, step{line: line, busy: true})
	}
}

func (s *story) flip(label string) bool { return rapid.Bool().Draw(s.T, label) }

// run adds one run and returns its text.
func (s *story) run(stop string, willRetry, aborted bool) (text string) {
	s.add(agentStart, assistantStart, textStart(s.old))
	for _, word := range rapid.SliceOfN(rapid.SampledFrom([]string{"a ", "é", "\u2028", `"`}), 0, 3).Draw(s.T, "deltas") {
		s.add(delta(wire.Quote(word)))
		text += word
	}
	s.steps[len(s.steps)-1].awaitsAbort = aborted
	s.message = fmt.Sprint("failure ", len(s.steps))
	s.add(assistantEnd(stop, s.message), agentEnd(willRetry))
	return text
}

func (s *story) compact(willRetry bool) {
	s.add(`{"type":"compaction_start"}`, fmt.Sprintf(`{"type":"compaction_end","reason":"overflow","willRetry":%v}`, willRetry))
}

func (s *story) retryWait(aborted bool) string {
	text := s.run(wire.StopError, true, false)
	s.steps = append(s.steps, step{line: retryStart, busy: !s.old, awaitsAbort: aborted})
	return text
}

func drawStory(t *rapid.T) *story {
	s := &story{T: t, old: rapid.Bool().Draw(t, "old"), reason: mapper.Completed}
	if s.flip("compaction before the ack") {
		s.compact(false)
	}
	ending := rapid.SampledFrom([]string{"stop", "length", "error", "abort", "abort in tool", "abort in wait", "refused", "no run", "no second run"}).Draw(t, "ending")
	switch ending {
	case "refused":
		s.steps = append(s.steps, step{line: `{"type":"response","command":"prompt","success":false,"error":"no key"}`})
		s.reason, s.message = mapper.Failed, "no key"
		return s
	case "no run":
		s.steps = append(s.steps, step{line: ack})
		return s
	}
	s.add(ack)
	for _, detour := range rapid.SliceOfN(rapid.SampledFrom([]string{"retry", "overflow", "continue"}), 0, 4).Draw(t, "detours") {
		switch detour {
		case "retry":
			if text := s.retryWait(false); s.flip("auto_retry_start is lost") {
				s.steps[len(s.steps)-1].line = noise // willRetry alone must keep the turn open
				s.answer += text
			}
		case "overflow":
			s.run(rapid.SampledFrom([]string{wire.StopError, wire.StopLength}).Draw(t, "overflow"), false, false)
			s.compact(true)
		case "continue":
			s.answer += s.run(wire.StopDone, false, false)
		}
	}
	switch ending {
	case "abort":
		s.answer, s.reason = s.answer+s.run(wire.StopAborted, false, true), mapper.Cancelled
	case "abort in tool":
		s.answer, s.reason = s.answer+s.run(wire.StopError, false, true), mapper.Cancelled
	case "no second run":
		s.run(wire.StopError, false, false)
		s.compact(true)
		s.reason = mapper.Failed
	case "abort in wait":
		s.retryWait(true)
		s.add(`{"type":"auto_retry_end","success":false}`)
		s.reason = mapper.Cancelled
	default:
		s.answer += s.run(ending, false, false)
		s.reason = map[string]mapper.Reason{"stop": mapper.Completed, "length": mapper.MaxTurns, "error": mapper.Failed}[ending]
		if s.flip("compaction after the answer") {
			s.compact(false)
		}
	}
	if !s.old || s.flip("idle only after a pause") {
		s.add("")
	}
	s.steps[len(s.steps)-1].busy = false
	if !s.old {
		s.steps = append(s.steps, step{line: settled})
	}
	return s
}

// maybeDie ends the story early, at any record but the last.
func (s *story) maybeDie() {
	if len(s.steps) < 2 || rapid.IntRange(0, 3).Draw(s.T, "exit reason") != 3 {
		return
	}
	last := slices.IndexFunc(s.steps, func(st step) bool { return !st.busy && st.line != retryStart && st.line != noise })
	s.steps = append(s.steps[:rapid.IntRange(0, last).Draw(s.T, "death")], step{die: true})
	s.reason, s.message = mapper.Failed, "pi died"
	if slices.ContainsFunc(s.steps, func(st step) bool { return st.awaitsAbort }) {
		s.reason = mapper.Cancelled
	}
}

// play runs the story against a turn. pi's steps, its reading of probes and the
// client's reading of records interleave in any order.
func (s *story) play() (events []mapper.Event) {
	d := newDriver(s.T)
	var pipe []step
	var now step
	steps, probes := s.steps, 0
	for i := 0; !d.turn.Ended(); i++ {
		if need := d.turn.Need(); need == mapper.NeedProbe || need == mapper.NeedProbeAgain {
			d.turn.Probe()
			probes++
		}
		var moves []func()
		if len(steps) > 0 && !now.awaitsAbort {
			moves = append(moves, func() { now, steps, pipe = steps[0], steps[1:], append(pipe, steps[0]) })
		}
		if len(pipe) > 0 {
			moves = append(moves, func() {
				st := pipe[0]
				pipe = pipe[1:]
				d.feed(st.line)
				if st.die {
					d.turn.Exited("pi died", false)
				}
				if st.awaitsAbort {
					d.turn.Cancel()
					now.awaitsAbort = false
				}
			})
		}
		if probes > 0 && !now.die {
			moves = append(moves, func() { probes, pipe = probes-1, append(pipe, step{line: state(now.busy)}) })
		}
		if len(moves) == 0 || i > 10_000 {
			s.Fatalf("the turn hangs, needing %v, after %v", d.turn.Need(), d.events)
		}
		moves[rapid.IntRange(0, len(moves)-1).Draw(s.T, "move")]()
	}
	if slices.ContainsFunc(steps, func(st step) bool { return st.line != "" || st.die }) {
		s.Fatalf("the turn ended while pi had yet to do %v", steps)
	}
	for _, st := range pipe {
		d.feed(st.line)
	}
	d.turn.Exited("a later death", false)
	return d.events
}

func TestAnyTurnEndsOnceLastAndForTheRightReason(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawStory(t)
		s.maybeDie()
		events := s.play()
		var answer []byte
		for i, e := range events {
			answer = mapper.AppendAnswer(answer, e)
			fromEnd := len(events) - 1 - i
			if (e.Kind == mapper.TurnEnd) != (fromEnd == 0) || (e.Kind == mapper.Error) != (fromEnd == 1 && s.reason == mapper.Failed) {
				t.Fatalf("%s is out of place in %v", e.Kind, events)
			}
			if e.Kind == mapper.Error && e.Message != s.message {
				t.Fatalf("the error is %q, expected %q", e.Message, s.message)
			}
		}
		if actual := events[len(events)-1].Reason; actual != s.reason {
			t.Fatalf("the reason is %s, expected %s", actual, s.reason)
		}
		if !s.steps[len(s.steps)-1].die && string(answer) != s.answer {
			t.Fatalf("the answer is %q, expected %q", answer, s.answer)
		}
	})
}
