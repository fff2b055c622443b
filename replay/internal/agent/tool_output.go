package agent

import (
	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// The methods in this file give real pi the same tool output that the fake reports.

// GetToolUpdates returns the partial results of call, and the text of its result if it is aborted after them.
func (a *Agent) GetToolUpdates(call *fixture.Call) (updates []wire.Raw, abortedText string) {
	var lastUpdate wire.Raw
	updates = getUpdates(call)
	if len(updates) > 0 {
		lastUpdate = updates[len(updates)-1]
	}
	return updates, record.ParseMessage(encodeAbortedResult(call, lastUpdate)).GetText()
}

// CompleteToolCall performs call if edits are applied, and returns its result. location is for errors.
func (a *Agent) CompleteToolCall(location string, call *fixture.Call) (result wire.Raw, isError bool) {
	call = a.applyEdit(location, call)
	return encodeResult(call, a.state.Version), call.IsError
}
