package agent

import (
	"cmp"
	"slices"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/wire"
)

// A toolBatch runs the tool calls of one assistant message, or those that remain.
// pi prepares the calls one at a time, runs them in parallel, and reports them in their order.
type toolBatch struct {
	*Agent
	progress    *state.ToolBatch
	isTruncated bool // the message stopped at the output limit
}

func (b toolBatch) run(calls []*fixture.Call) {
	var prepared []*fixture.Call
	for _, call := range calls {
		b.prepare(call)
		if progress := b.progress.GetCall(call.ID); progress.EndRecord == "" {
			prepared = append(prepared, call)
		} else if b.isSignalled() && !b.state.Has(wire.AbortAnswersAllCalls) && progress.StartTime == 0 && progress.UpdateCount == 0 {
			break
		}
	}
	hadDialog := slices.ContainsFunc(calls, func(c *fixture.Call) bool { return b.progress.GetCall(c.ID).HadDialog })
	skipsPrepared := b.isSignalled() && b.state.Has(wire.AbortSkipsPrepared) && hadDialog
	for _, call := range prepared {
		if skipsPrepared {
			b.failWithoutRunning(call, record.EncodeTextResult(fixture.OperationAborted))
			continue
		}
		b.start(call)
	}
	slices.SortStableFunc(prepared, func(x, y *fixture.Call) int { return cmp.Compare(x.EndOrder, y.EndOrder) })
	for _, call := range prepared {
		if b.progress.GetCall(call.ID).EndRecord == "" {
			b.execute(call)
		}
	}
	for _, call := range calls {
		b.emitResultMessage(call)
	}
}

// prepare starts a call, and ends it if it is not to run.
func (b toolBatch) prepare(call *fixture.Call) {
	progress := b.progress.GetCall(call.ID)
	if progress.EndRecord != "" {
		return
	}
	startsAfterAbort := b.isSignalled() && !progress.HasStarted
	if !progress.HasStarted {
		b.emit(wire.TypeToolStart, newToolEvent(call))
		switch {
		case b.isTruncated && b.state.Has(wire.TruncatedCallsFail):
			b.failWithoutRunning(call, encodeTruncatedResult(call))
			b.emitResultMessage(call)
			return
		case startsAfterAbort && b.state.Has(wire.AbortAnswersAllCalls):
		case call.FailsWithoutRunning():
			b.failWithoutRunning(call, encodeResult(call, b.state.Version))
			return
		default:
			b.emitFromExtensions(call.ExtensionRecords)
			if dialog := call.Dialog; dialog != nil && !b.conn.OpenDialog(dialog) && dialog.Rejected != nil && !b.isSignalled() {
				text, isError := cmp.Or(string(dialog.Rejected.Result), "Tool execution was blocked"), dialog.Rejected.IsError
				b.emitEnd(call, record.EncodeTextResult(text), isError == nil || *isError, 0)
				return
			}
		}
	}
	if b.isSignalled() && (startsAfterAbort || progress.HadDialog) {
		b.failWithoutRunning(call, record.EncodeTextResult(fixture.OperationAborted))
	}
}

// start begins to run a prepared call.
func (b toolBatch) start(call *fixture.Call) {
	progress := b.progress.GetCall(call.ID)
	progress.StartTime = b.state.Stamp.GetMillis()
	if progress.UpdateCount == 0 && isBashCall(call) {
		b.emitUpdate(call, emptyBashUpdate)
	}
}

// execute plays a call from its last update to its end.
func (b toolBatch) execute(call *fixture.Call) {
	progress, updates := b.progress.GetCall(call.ID), getUpdates(call)
	nestedCalls := b.getNestedCalls(call)
	for i := min(progress.UpdateCount, len(updates)); ; i++ {
		for len(nestedCalls) > 0 && (nestedCalls[0].UpdateIndex <= i || b.isSignalled()) {
			b.runNestedCall(nestedCalls[0])
			nestedCalls = nestedCalls[1:]
		}
		if i == len(updates) {
			break
		}
		b.conn.YieldToCommands(0, b.isSignalled)
		if b.isSignalled() {
			break
		}
		b.emitUpdate(call, updates[i])
	}
	b.conn.YieldToCommands(0, b.isSignalled)
	b.conn.PauseAt(call.Breakpoint)
	b.conn.WaitWithTimeout(call.Delay, b.isSignalled)
	if call.Holds {
		b.conn.DiscardConsumedActions()
		b.conn.WaitForAction(b.getLocation(), b.isSignalled)
	}
	switch {
	case call.UsesBridge:
		b.callBridge(call)
	case b.isSignalled():
		b.emitEnd(call, encodeAbortedResult(call, progress.LastUpdate), true, progress.StartTime)
	default:
		call = b.applyEdit(b.getLocation(), call)
		b.emitEnd(call, encodeResult(call, b.state.Version), call.IsError, progress.StartTime)
	}
}

func newToolEvent(call *fixture.Call) record.ToolEvent {
	return record.ToolEvent{ToolCallID: wire.Text(call.ID), ToolName: wire.Text(call.Name), Args: call.Args, ParentID: wire.Text(call.ParentID)}
}

func (b toolBatch) emitUpdate(call *fixture.Call, partialResult wire.Raw) {
	event := newToolEvent(call)
	event.PartialResult = partialResult
	b.emit(wire.TypeToolUpdate, event)
}

func (b toolBatch) failWithoutRunning(call *fixture.Call, result wire.Raw) {
	b.emitEnd(call, result, true, 0)
}

// emitEnd ends a call that began to run at startTime, which is 0 if it never did.
func (b toolBatch) emitEnd(call *fixture.Call, result wire.Raw, isError bool, startTime int) {
	event := newToolEvent(call)
	event.Args, event.Result, event.IsError = "", result, &isError
	if startTime > 0 && b.state.Has(wire.Durations) {
		event.DurationMs = new(b.state.Stamp.GetMillis() - startTime)
	}
	b.emit(wire.TypeToolEnd, event)
}

func (b toolBatch) emitResultMessage(call *fixture.Call) {
	progress := b.progress.GetCall(call.ID)
	if progress.EndRecord == "" || progress.HasResult {
		return
	}
	members := record.CopyMembers(progress.EndRecord, "toolCallId", "toolName", "result.content", "result.details", "result.usage", "isError", "durationMs")
	if nested := b.describeNestedCalls(call); len(nested.Calls) > 0 {
		members = record.Merge(members, record.EncodeMember("nestedCalls", nested))
	}
	b.emitMessage(record.Merge(record.EncodeMember("role", wire.RoleToolResult), members, record.EncodeMember("timestamp", b.state.Stamp.GetMillis())))
}
