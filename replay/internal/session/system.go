package session

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// mergeSystemMessage applies a system message, which has only what changed, to s.system.
func (s *Session) mergeSystemMessage(change wire.Raw) {
	current, changes := gjson.Parse(string(s.GetSystemMessage())), gjson.Parse(string(change))
	sections, tools := cmp.Or(current.Get("sections").Raw, "{}"), current.Get("toolsAdded").Array()
	for name, text := range changes.Get("sections").All() {
		if text.Type == gjson.Null {
			sections, _ = sjson.Delete(sections, gjson.Escape(name.Str))
		} else if name.Str != "" {
			sections, _ = sjson.SetRaw(sections, gjson.Escape(name.Str), text.Raw)
		}
	}
	for removed := range changes.Get("toolsRemoved").Values() {
		tools = slices.DeleteFunc(tools, func(tool gjson.Result) bool { return tool.Get("name").Str == removed.Get("name").Str })
	}
	merged := record.SystemMessage{Role: wire.RoleSystem, Sections: wire.Raw(sections)}
	for _, tool := range append(tools, changes.Get("toolsAdded").Array()...) {
		merged.ToolsAdded = append(merged.ToolsAdded, wire.Raw(tool.Raw))
	}
	s.system = &Message{Message: record.ParseMessage(record.Encode(merged))}
}

// GetSystemMessage returns the system prompt and the tools that the context has declared, or the absent value.
func (s *Session) GetSystemMessage() wire.Raw {
	if s.system == nil {
		return ""
	}
	return s.system.Raw
}
