package record

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// A Message is a message of any role: its JSON, and the fields that pi's logic reads.
type Message struct {
	Raw                      wire.Raw
	Role                     string
	StopReason, ErrorMessage string
	Provider, Model          string
	Usage                    wire.Usage
	Content                  gjson.Result
}

// ParseMessage reads a message or a tool result. A field that is absent or has the wrong type is zero.
func ParseMessage(raw wire.Raw) *Message {
	m := &Message{Raw: raw}
	for key, value := range gjson.Parse(string(raw)).All() {
		switch key.Str {
		case "role":
			m.Role = value.Str
		case "content":
			m.Content = value
		case "stopReason":
			m.StopReason = value.Str
		case "errorMessage":
			m.ErrorMessage = value.Str
		case "provider":
			m.Provider = value.Str
		case "model":
			m.Model = value.Str
		case "usage":
			m.Usage = ParseUsage(value)
		}
	}
	return m
}

// ParseUsage reads a usage object.
func ParseUsage(object gjson.Result) (usage wire.Usage) {
	_ = wire.Unmarshal([]byte(object.Raw), &usage) // an absent or malformed usage counts no tokens
	return usage
}

// GetRole returns the role of the message in a message_start or a message_end.
func GetRole(line string) string { return gjson.Get(line, "message.role").Str }

// IsDialog reports whether line is an extension_ui_request that waits for a response.
func IsDialog(line string) bool {
	return wire.TypeOf(line) == wire.TypeUIRequest && wire.IsDialog(gjson.Get(line, "method").Str)
}

// GetTexts returns the text of each text block.
func (m *Message) GetTexts() (texts []string) {
	if m.Content.Type == gjson.String {
		return []string{wire.Unquote(m.Content.Raw)}
	}
	for _, block := range m.GetBlocks(BlockText) {
		texts = append(texts, wire.StringAt(block.Raw, "text"))
	}
	return texts
}

// GetText joins [Message.GetTexts].
func (m *Message) GetText() string { return strings.Join(m.GetTexts(), "") }

// GetBlocks returns the content blocks of blockType.
func (m *Message) GetBlocks(blockType string) (blocks []gjson.Result) {
	for block := range m.Content.Values() {
		if block.Get("type").Str == blockType {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// GetContextTokens returns how much of the context window the message reports as used.
func (m *Message) GetContextTokens() int {
	u := m.Usage
	return cmp.Or(u.TotalTokens, u.Input+u.Output+u.CacheRead+u.CacheWrite)
}

// HasFailed reports whether the message ended in an error or an abort.
func (m *Message) HasFailed() bool {
	return m.StopReason == wire.StopError || m.StopReason == wire.StopAborted
}
