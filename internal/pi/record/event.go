package record

import "github.com/pirig/pirig/wire"

// MessageEvent is a message_start or a message_end.
type MessageEvent struct {
	Message wire.Raw `json:"message"`
}

// MessageUpdate is a message_update. Message is present before [wire.LeanUpdates].
type MessageUpdate struct {
	Usage   wire.Raw   `json:"usage,omitzero"`
	Event   DeltaEvent `json:"assistantMessageEvent"`
	Message wire.Raw   `json:"message,omitzero"`
}

// DeltaEvent is the assistantMessageEvent of a [MessageUpdate].
type DeltaEvent struct {
	Type         string     `json:"type"`
	ContentIndex int        `json:"contentIndex"`
	Delta        *wire.Text `json:"delta,omitzero"`
	Content      *wire.Text `json:"content,omitzero"`
	ToolCall     *Block     `json:"toolCall,omitzero"`
	ID           *wire.Text `json:"id,omitzero"`
	ToolName     *wire.Text `json:"toolName,omitzero"`
	Partial      wire.Raw   `json:"partial,omitzero"`
}

// ToolEvent is a tool_execution_start, a tool_execution_update or a tool_execution_end.
type ToolEvent struct {
	ToolCallID    wire.Text `json:"toolCallId"`
	ToolName      wire.Text `json:"toolName"`
	Args          wire.Raw  `json:"args,omitzero"`
	PartialResult wire.Raw  `json:"partialResult,omitzero"`
	Result        wire.Raw  `json:"result,omitzero"`
	IsError       *bool     `json:"isError,omitzero"`
	DurationMs    *int      `json:"durationMs,omitzero"`
	ParentID      wire.Text `json:"parentToolCallId,omitzero"`
}

// NestedCalls is the nestedCalls of a tool result: a bounded list of the calls that the tool made.
type NestedCalls struct {
	Calls    []NestedCall `json:"calls"`
	Complete bool         `json:"complete"`
}

// A NestedCall is one element of [NestedCalls]. It has either Arguments or their size.
type NestedCall struct {
	ID             wire.Text `json:"id"`
	Name           wire.Text `json:"name"`
	Status         string    `json:"status"`
	Arguments      wire.Raw  `json:"arguments,omitzero"`
	ArgumentsBytes int       `json:"argumentsBytes,omitzero"`
	DurationMs     int       `json:"durationMs"`
	Error          wire.Text `json:"error,omitzero"`
}

// TurnEnd is a turn_end.
type TurnEnd struct {
	Message     wire.Raw   `json:"message"`
	ToolResults []wire.Raw `json:"toolResults"`
}

// AgentEnd is an agent_end.
type AgentEnd struct {
	Messages  []wire.Raw `json:"messages"`
	WillRetry bool       `json:"willRetry"`
}

// AgentSettled is an agent_settled.
type AgentSettled struct {
	Aborted *bool `json:"aborted,omitzero"`
}

// RetryStart is an auto_retry_start or a summarization_retry_scheduled.
type RetryStart struct {
	Attempt      int       `json:"attempt"`
	MaxAttempts  int       `json:"maxAttempts"`
	DelayMs      int64     `json:"delayMs"`
	ErrorMessage wire.Text `json:"errorMessage"`
}

// RetryEnd is an auto_retry_end.
type RetryEnd struct {
	Success    bool      `json:"success"`
	Attempt    int       `json:"attempt"`
	FinalError wire.Text `json:"finalError,omitzero"`
}

// CompactionStart is a compaction_start or, with Source, a summarization_retry_attempt_start.
type CompactionStart struct {
	Source string `json:"source,omitzero"`
	Reason string `json:"reason"`
}

// CompactionEnd is a compaction_end. Result is a [CompactionResult].
type CompactionEnd struct {
	Reason       string    `json:"reason"`
	Result       wire.Raw  `json:"result,omitzero"`
	Aborted      bool      `json:"aborted"`
	WillRetry    bool      `json:"willRetry"`
	ErrorMessage wire.Text `json:"errorMessage,omitzero"`
}

// CompactionResult is the result of a compaction that succeeded.
type CompactionResult struct {
	Summary              wire.Text `json:"summary"`
	FirstKeptEntryID     string    `json:"firstKeptEntryId"`
	TokensBefore         int       `json:"tokensBefore"`
	EstimatedTokensAfter int       `json:"estimatedTokensAfter"`
	Usage                *Usage    `json:"usage,omitzero"`
	Details              FileLists `json:"details"`
}

// FileLists has the paths that the summarized tool calls read or modified.
type FileLists struct {
	Read     []string `json:"readFiles"`
	Modified []string `json:"modifiedFiles"`
}

// Queues is a queue_update, and the data of clear_queue.
type Queues struct {
	Steering []wire.Text `json:"steering"`
	FollowUp []wire.Text `json:"followUp"`
}

// EntryAppended is an entry_appended.
type EntryAppended struct {
	Entry wire.Raw `json:"entry"`
}

// BashUpdate is a bash_execution_update. ID is that of the bash command.
type BashUpdate struct {
	ID    wire.Raw `json:"id,omitzero"`
	Delta wire.Raw `json:"delta"`
}

// SessionName is a session_info_changed, and the body of a session_info entry.
type SessionName struct {
	Name wire.Text `json:"name"`
}

// ThinkingLevel is a thinking_level_changed, and the data of cycle_thinking_level.
type ThinkingLevel struct {
	Level string `json:"level"`
}

// UIRequest is an extension_ui_request.
type UIRequest struct {
	ID          string   `json:"id"`
	Method      string   `json:"method"`
	Title       *string  `json:"title,omitzero"`
	Options     []string `json:"options,omitzero"`
	Message     *string  `json:"message,omitzero"`
	Placeholder string   `json:"placeholder,omitzero"`
	Prefill     string   `json:"prefill,omitzero"`
	NotifyType  string   `json:"notifyType,omitzero"`
	Timeout     int      `json:"timeout,omitzero"`
}

// ExtensionError is an extension_error.
type ExtensionError struct {
	ExtensionPath string `json:"extensionPath"`
	Event         string `json:"event"`
	Error         string `json:"error"`
}
