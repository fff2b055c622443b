package mapper

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// A Need is the action that a [Turn] requires from its driver, besides more records.
type Need int

// The needs of a turn.
const (
	// NeedNothing: pi is busy, or a response is in flight, or the turn has ended.
	NeedNothing Need = iota
	// NeedProbe: call [Turn.Probe], send get_state, and give the response to [Turn.Probed].
	NeedProbe
	// NeedProbeAgain: the same after a delay, because pi reported that it is busy with no active run.
	NeedProbeAgain
	// NeedSettleTimeout: pi is idle, but an expected record has not arrived.
	// In case it was lost, call [Turn.End] after a timeout.
	NeedSettleTimeout
)

// A Turn tracks all the activity that one prompt causes. It emits exactly one
// [TurnEnd], and ignores every call after that.
type Turn struct {
	session *Session
	emit    func(Event)

	acked, ended           bool
	run                    record.RunTracker // RunExpected is also set by an ack that announces a run
	cancelled, interrupted bool              // the caller cancelled; the cancellation came before the turn's work was complete

	isProbeInFlight, isProbeStale bool // a probe is stale if pi's state may have changed since it was sent
	need                          Need // applies once nothing is active

	stopReason, errorMessage string // of the last model response
	inMessage                bool   // between an assistant's message_start and message_end
	text, thinking           contentStream
}

// NewTurn starts a turn whose prompt has been sent. It calls emit for each event.
func (s *Session) NewTurn(emit func(Event)) *Turn {
	return &Turn{session: s, emit: emit, need: NeedProbe, text: contentStream{kind: TextDelta}, thinking: contentStream{kind: Thought}}
}

// NewUnsolicited starts a turn for work that no prompt started, which has no ack.
func (s *Session) NewUnsolicited(emit func(Event)) *Turn {
	t := s.NewTurn(emit)
	t.acked = true
	return t
}

// Ack takes the response to the turn's prompt. A refusal ends the turn.
func (t *Turn) Ack(r wire.Response) {
	if t.acked {
		return
	}
	t.acked = true
	if !r.Success {
		t.Fail(cmp.Or(r.Error, "pi refused the prompt"))
		return
	}
	disposition := wire.StringAt(string(r.Data), "disposition")
	t.session.sendsAgentSettled = t.session.sendsAgentSettled || disposition != ""
	t.run.RunExpected = disposition == "started" && !t.run.Started
}

// Acked reports whether the prompt has been answered.
func (t *Turn) Acked() bool { return t.acked }

// Ended reports whether the turn has emitted its [TurnEnd].
func (t *Turn) Ended() bool { return t.ended }

// IsActive reports whether a run, a retry or a compaction is in progress.
func (t *Turn) IsActive() bool { return t.run.IsActive() }

// Cancel notes that the caller has sent abort. The turn continues until pi has
// stopped, and then ends as [Cancelled], unless pi had already finished.
func (t *Turn) Cancel() {
	t.cancelled = true
	t.interrupted = t.interrupted || !t.run.Started || t.run.RunExpected || t.IsActive()
}

// InvalidateProbe discards the results of earlier and in-flight probes. Call it after
// an action that may change pi's state, such as a steer.
func (t *Turn) InvalidateProbe() { t.isProbeStale, t.need = true, NeedProbe }

// Need says what the driver must do for the turn to end.
func (t *Turn) Need() Need {
	if t.ended || !t.acked || t.isProbeInFlight || t.IsActive() {
		return NeedNothing
	}
	return t.need
}

// Probe notes that get_state is about to be sent.
func (t *Turn) Probe() { t.isProbeInFlight, t.isProbeStale = true, false }

// Probed takes the response to the probe, and ends the turn if pi has finished.
// A failed response counts as idle, which leaves the decision to the records.
func (t *Turn) Probed(r wire.Response) {
	t.isProbeInFlight = false
	switch state := string(r.Data); {
	case t.isProbeStale || t.IsActive():
	case gjson.Get(state, "isStreaming").Bool() || gjson.Get(state, "isCompacting").Bool():
		t.need = NeedProbeAgain
	case t.isRecordPending() && t.session.sendsAgentSettled:
		// 0.80.3 promises a run after a compaction and may silently fail to start it. Idle is then final.
		t.need = NeedSettleTimeout
	default:
		t.End()
	}
}

// isRecordPending reports whether an expected agent_start or agent_settled has not arrived.
func (t *Turn) isRecordPending() bool {
	return t.run.RunExpected || t.session.sendsAgentSettled && t.run.Unsettled
}

// Exited ends the turn because pi has exited. It fails
// with the message, unless the records show that pi had finished.
func (t *Turn) Exited(message string, isStatusZero bool) {
	if t.acked && t.run.Started && !t.IsActive() && !t.isRecordPending() && (!t.run.Unsettled || isStatusZero) {
		t.End()
		return
	}
	t.Fail(message)
}

// Fail ends the turn with an error, or as [Cancelled] if the caller's cancel interrupted it.
func (t *Turn) Fail(message string) {
	t.stopReason, t.errorMessage = wire.StopError, message
	t.End()
}

// End ends the turn now, with the reason that its records give.
func (t *Turn) End() {
	t.flushSurrogates()
	reason := Completed
	switch {
	case t.interrupted || t.stopReason == wire.StopAborted:
		reason = Cancelled
	case t.stopReason == wire.StopLength:
		reason = MaxTurns
	case t.stopReason == wire.StopError:
		reason = Failed
		t.sendEvent(Event{Kind: Error, Message: cmp.Or(t.errorMessage, "pi reported an error with no message")})
	}
	t.sendEvent(Event{Kind: TurnEnd, Reason: reason})
	t.ended, t.text.blocks, t.thinking.blocks = true, nil, nil
}

func (t *Turn) sendEvent(e Event) {
	if !t.ended {
		e.SessionID = t.session.ID
		t.emit(e)
	}
}
