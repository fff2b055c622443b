package wire

import (
	"strings"

	"github.com/tidwall/gjson"
)

// The values of "type" in the records that pi writes.
const (
	TypeResponse             = "response"
	TypeSession              = "session" // the header of --mode json and of a session file
	TypeAgentStart           = "agent_start"
	TypeAgentEnd             = "agent_end"
	TypeAgentSettled         = "agent_settled"
	TypeTurnStart            = "turn_start"
	TypeTurnEnd              = "turn_end"
	TypeMessageStart         = "message_start"
	TypeMessageUpdate        = "message_update"
	TypeMessageEnd           = "message_end"
	TypeToolStart            = "tool_execution_start"
	TypeToolUpdate           = "tool_execution_update"
	TypeToolEnd              = "tool_execution_end"
	TypeQueueUpdate          = "queue_update"
	TypeRetryStart           = "auto_retry_start"
	TypeRetryEnd             = "auto_retry_end"
	TypeCompactionStart      = "compaction_start"
	TypeCompactionEnd        = "compaction_end"
	TypeEntryAppended        = "entry_appended"
	TypeSessionInfoChanged   = "session_info_changed"
	TypeThinkingLevelChanged = "thinking_level_changed"
	TypeBashUpdate           = "bash_execution_update"
	TypeUIRequest            = "extension_ui_request"
	TypeExtensionError       = "extension_error"
)

// The values of "assistantMessageEvent.type" in a message_update.
const (
	TextStart     = "text_start"
	TextDelta     = "text_delta"
	TextEnd       = "text_end"
	ThinkingStart = "thinking_start"
	ThinkingDelta = "thinking_delta"
	ThinkingEnd   = "thinking_end"
	ToolCallStart = "toolcall_start"
	ToolCallDelta = "toolcall_delta"
	ToolCallEnd   = "toolcall_end"
)

// The values of an assistant message's "stopReason".
const (
	StopDone    = "stop"
	StopToolUse = "toolUse"
	StopLength  = "length"
	StopAborted = "aborted"
	StopError   = "error"
)

// The values of a message's "role".
const (
	RoleSystem     = "system"
	RoleUser       = "user"
	RoleAssistant  = "assistant"
	RoleToolResult = "toolResult"
)

// TypeOf returns the "type" of a record or a command, or "". It does not validate the line.
func TypeOf(line string) string {
	// pi writes the type first in every event, and that is most of the stream.
	if rest, ok := strings.CutPrefix(line, `{"type":"`); ok {
		if i := strings.IndexByte(rest, '"'); i >= 0 && strings.IndexByte(rest[:i], '\\') < 0 {
			return rest[:i]
		}
	}
	return gjson.Get(line, "type").Str
}

// KindOf is [TypeOf], except that a message_update gives the type of its delta, such as [TextDelta].
func KindOf(line string) string {
	typ := TypeOf(line)
	if typ == TypeMessageUpdate {
		return gjson.Get(line, "assistantMessageEvent.type").Str
	}
	return typ
}

// CutRecord splits a line into its record and any noise glued to the front,
// such as terminal escapes. If it holds no record, all of it is noise.
func CutRecord(line string) (noise, record string) {
	i := strings.Index(line, `{"`)
	if strings.HasPrefix(line, "{") {
		i = 0
	}
	if i < 0 || !IsRecord(line[i:]) {
		return line, ""
	}
	return line[:i], line[i:]
}

// StringAt returns the string at a gjson path, with its lone surrogates, or "".
func StringAt(line, path string) string { return Unquote(gjson.Get(line, path).Raw) }

// IsDialog reports whether an extension_ui_request with this method waits for an answer.
func IsDialog(method string) bool {
	return method == "select" || method == "confirm" || method == "input" || method == "editor"
}

// A Response answers a command. ID is the command's, of any JSON type.
type Response struct {
	ID      Raw    `json:"id,omitzero"`
	Type    string `json:"type"`
	Command string `json:"command,omitzero"`
	Success bool   `json:"success"`
	Data    Raw    `json:"data,omitzero"`
	Error   string `json:"error,omitzero"`
}

// Usage is the token count and the price of one model response.
type Usage struct {
	Input       int  `json:"input"`
	Output      int  `json:"output"`
	CacheRead   int  `json:"cacheRead"`
	CacheWrite  int  `json:"cacheWrite"`
	TotalTokens int  `json:"totalTokens"`
	Cost        Cost `json:"cost"`
}

// Cost is a price in US dollars.
type Cost struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
	Total      float64 `json:"total"`
}
