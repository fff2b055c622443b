package record

import (
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// IsVisibleCustomMessage reports whether line is the message_end of a message
// that an extension sent for the user to see.
func IsVisibleCustomMessage(line string) bool {
	return wire.TypeOf(line) == wire.TypeMessageEnd && wire.StringAt(line, "message.role") == "custom" && gjson.Get(line, "message.display").Bool()
}

// CustomMessage is a message that an extension sends.
type CustomMessage struct {
	Role       string    `json:"role"`
	CustomType string    `json:"customType"`
	Content    wire.Text `json:"content"`
	Display    bool      `json:"display"`
	Details    wire.Raw  `json:"details,omitzero"`
	Timestamp  int       `json:"timestamp"`
}
