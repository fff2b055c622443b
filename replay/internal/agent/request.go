package agent

import (
	"slices"
	"time"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/wire"
)

// A scriptedModel is the position of the model in the fixture.
type scriptedModel struct {
	turn             *fixture.Turn
	requestCount     int                // how many replies of turn are used
	request          fixture.Request    // the last one
	pendingMessage   *state.UserMessage // the last user message, until a request has selected its turn
	selected         map[*state.UserMessage]*fixture.Turn
	callCount        int // the tool calls streamed by this process
	generatedIDCount int // those for which pi generated the id
}

// getNextReply returns the model's response to the current request, with an id on each tool call.
func (a *Agent) getNextReply() *fixture.Reply {
	m := &a.model
	if message := m.pendingMessage; message != nil {
		m.turn, m.requestCount, m.pendingMessage = m.selected[message], 0, nil
		delete(m.selected, message)
		if m.turn == nil {
			m.turn = a.SelectTurn(message)
			a.adoptRetryOverride(m.turn)
		}
		a.MarkUsed(m.turn)
		a.current.applyPendingEdits()
	}
	source := m.turn.GetReply(m.requestCount)
	m.request = a.newRequest(a.state.Model)
	reply := source.Render(m.request)
	m.requestCount++
	m.callCount += len(source.Calls)
	for _, call := range reply.Calls {
		if call.ID == "" {
			m.generatedIDCount++
			call.ID = provider.GenerateCallID(call.Name, a.state.Stamp.GetMillis(), m.generatedIDCount)
		}
	}
	return reply
}

func (a *Agent) newRequest(model *record.Model) fixture.Request {
	return fixture.Request{Model: model, Version: a.state.Version, FirstCallNumber: a.model.callCount + 1}
}

// sendRequest calls the model, up to the start of its message.
func (r *run) sendRequest() {
	stage := provider.RequestSent
	if r.isSignalled() && !r.progress.Abort.IsDuringRequest {
		stage = provider.RequestNotSent
	}
	r.reply = &fixture.Reply{API: r.state.Model.API}
	if !r.isSignalled() {
		r.reply = r.getNextReply()
		r.emitFromExtensions(r.reply.ExtensionRecords)
	}
	r.stream = r.newStream(r.reply)
	if !r.isSignalled() {
		r.conn.Process.EndWrite()
		r.conn.YieldToCommands(0, r.isSignalled)
	}
	if r.reply.IsRefused {
		r.conn.PauseAt(r.reply.Breakpoint)
	}
	if r.reply.IsRefused && r.reply.HoldIndex != nil {
		r.conn.WaitForAction(r.getLocation(), r.isSignalled)
	}
	switch {
	case r.isSignalled():
		r.emitMessage(r.stream.abort(stage))
	case r.reply.RawStart != "":
		r.conn.Emit(r.Substitute(r.reply.RawStart))
	case r.reply.IsRefused:
		r.emitMessage(r.stream.finish())
	default:
		r.emit(wire.TypeMessageStart, record.MessageEvent{Message: r.stream.encodeStart()})
	}
}

// streamResponse writes the remaining deltas and the end of the message.
func (r *run) streamResponse() {
	reply, stream := r.reply, r.stream
	breakpointIndex := findBreakpointIndex(reply)
	for !reply.IsRefused {
		i := stream.deltaCount
		var delay time.Duration
		if i < len(reply.Deltas) {
			delay = reply.Deltas[i].Delay
		}
		r.conn.YieldToCommands(delay, r.isSignalled)
		if i == breakpointIndex {
			r.conn.PauseAt(reply.Breakpoint)
		}
		isClosing := stream.isClosing() // a test may have edited the reply during the wait
		if reply.HoldIndex != nil && (*reply.HoldIndex == i || *reply.HoldIndex > i && isClosing) {
			r.conn.WaitForAction(r.getLocation(), r.isSignalled)
		}
		if r.isSignalled() {
			message := stream.abort(provider.ResponseStarted)
			if stream.api.EndsBlocksLast {
				r.emitDeltas(reply.GetClosingDeltas(i))
			}
			r.emit(wire.TypeMessageEnd, record.MessageEvent{Message: message})
			return
		}
		if isClosing {
			break
		}
		r.emitDelta(reply.Deltas[i], reply.Deltas[i+1:])
	}
	message := stream.finish()
	r.emitDeltas(stream.getRemainingDeltas())
	if reply.RawEnd != "" {
		r.conn.Emit(r.Substitute(reply.RawEnd))
	} else {
		r.emit(wire.TypeMessageEnd, record.MessageEvent{Message: message})
	}
}

// isClosing reports whether all remaining deltas arrive together with the end of the response.
func (s *stream) isClosing() bool {
	return !slices.ContainsFunc(s.getRemainingDeltas(), func(delta fixture.Delta) bool { return !s.isDeferred(delta) })
}

func (s *stream) getRemainingDeltas() []fixture.Delta {
	return s.reply.Deltas[min(s.deltaCount, len(s.reply.Deltas)):]
}

func (r *run) emitDeltas(deltas []fixture.Delta) {
	for _, delta := range deltas {
		r.emitDelta(delta, nil)
	}
}

func (r *run) emitDelta(delta fixture.Delta, following []fixture.Delta) {
	r.stream.apply(delta)
	if delta.Raw != "" {
		r.conn.Emit(r.Substitute(delta.Raw))
	} else {
		r.conn.Emit(r.stream.encodeUpdateFromTemplate(delta, following))
	}
}
