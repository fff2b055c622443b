package agent

import (
	"cmp"
	"slices"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/wire"
)

type turnEdit = func(*fixture.Turn, fixture.Progress) *fixture.Turn

// EditTurn implements [inject.Run]. If no run of the agent has selected its turn, the edit waits for that.
func (a *Agent) EditTurn(edit turnEdit) {
	a.pendingEdits = append(a.pendingEdits, edit)
	if a.current != nil {
		a.current.applyPendingEdits()
	}
}

func (r *run) release() {
	if r.current == r {
		r.current = nil
	}
}

func (r *run) applyPendingEdits() {
	if r == nil || r.model.pendingMessage != nil {
		return
	}
	m := &r.model
	for _, edit := range r.pendingEdits {
		progress := fixture.Progress{RequestCount: m.requestCount, IsStreaming: r.progress.Phase == state.Streaming, DeltaCount: r.progress.DeltaCount}
		isInReply := r.reply != nil && m.requestCount > 0
		if isInReply {
			progress.DeltaCount = m.turn.GetReply(m.requestCount-1).CountSourceDeltas(r.reply, progress.DeltaCount)
			for _, call := range r.reply.Calls {
				if r.progress.Tools.GetCall(call.ID).EndRecord != "" {
					progress.EndedCallCount++
				}
			}
		}
		m.turn = edit(m.turn, progress)
		r.adoptRetryOverride(m.turn)
		if isInReply {
			r.updateReply(*m.turn.GetReply(m.requestCount - 1).Render(m.request))
		}
	}
	r.pendingEdits = nil
}

// adoptRetryOverride lets the current run make the retries that the faults of turn require.
func (a *Agent) adoptRetryOverride(turn *fixture.Turn) {
	a.retryOverride = retryOverride{cmp.Or(turn.RetryDelay, a.retryOverride.baseDelay), max(turn.MinRetries, a.retryOverride.minRetries)}
}

// updateReply replaces the current reply in place. Its tool calls keep their ids, and the references to them stay valid.
func (r *run) updateReply(edited fixture.Reply) {
	calls := r.reply.Calls[:min(len(r.reply.Calls), len(edited.Calls))]
	for i, call := range calls {
		id := call.ID
		*call = *edited.Calls[i]
		call.ID = id
	}
	edited.Calls = calls
	*r.reply = edited
}

// findBreakpointIndex returns the index of the delta that follows the text of a reply, or -1 if the reply has no breakpoint.
func findBreakpointIndex(reply *fixture.Reply) int {
	if reply.Breakpoint == "" {
		return -1
	}
	for i, delta := range slices.Backward(reply.Deltas) {
		if delta.IsContent() && delta.Kind != wire.ToolCallDelta {
			return i + 1
		}
	}
	return 0
}
