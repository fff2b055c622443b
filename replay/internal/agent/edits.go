package agent

import (
	"cmp"

	"github.com/pirig/pirig/internal/fixture"
)

// applyEdit performs a write or an edit, and returns the call with pi's result wherever the fixture has none.
func (a *Agent) applyEdit(location string, call *fixture.Call) *fixture.Call {
	if call.IsError || !a.conn.AppliesEdit(call.Name) {
		return call
	}
	result := a.conn.ApplyEdit(location, call.Name, call.Args, call.Text != "" || call.Details != "")
	applied := *call
	applied.Text, applied.Details, applied.IsError = cmp.Or(call.Text, result.Text), cmp.Or(call.Details, result.Details), result.IsError
	return &applied
}
