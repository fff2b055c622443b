package playback

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// applyEdit performs the write or the edit that step ends, if it does so successfully.
func (c *cursor) applyEdit(step *fixture.Step) {
	if step.Type != wire.TypeToolEnd {
		return
	}
	toolName, callID := gjson.Get(step.Data, "toolName").Str, gjson.Get(step.Data, "toolCallId").Str
	if !c.conn.AppliesEdit(toolName) || gjson.Get(step.Data, "isError").Bool() {
		return
	}
	for _, start := range slices.Backward(c.segment.Steps[:c.index]) {
		if start.Type == wire.TypeToolStart && gjson.Get(start.Data, "toolCallId").Str == callID {
			c.conn.ApplyEdit(c.Fixture.FormatLocation(start.Line), toolName, record.GetRaw(start.Data, "args"), true)
			return
		}
	}
}
