package record

import "github.com/pirig/pirig/wire"

// State is the data of get_state.
type State struct {
	Model                 wire.Raw  `json:"model"`
	ThinkingLevel         string    `json:"thinkingLevel"`
	IsStreaming           bool      `json:"isStreaming"`
	IsCompacting          bool      `json:"isCompacting"`
	SteeringMode          string    `json:"steeringMode,omitzero"`
	FollowUpMode          string    `json:"followUpMode,omitzero"`
	SessionFile           string    `json:"sessionFile,omitzero"`
	SessionID             string    `json:"sessionId"`
	SessionName           wire.Text `json:"sessionName,omitzero"`
	AutoCompactionEnabled bool      `json:"autoCompactionEnabled"`
	MessageCount          int       `json:"messageCount"`
	PendingMessageCount   int       `json:"pendingMessageCount"`
}

// Stats is the data of get_session_stats.
type Stats struct {
	SessionFile       string `json:"sessionFile,omitzero"`
	SessionID         string `json:"sessionId"`
	UserMessages      int    `json:"userMessages"`
	AssistantMessages int    `json:"assistantMessages"`
	ToolCalls         int    `json:"toolCalls"`
	ToolResults       int    `json:"toolResults"`
	TotalMessages     int    `json:"totalMessages"`
	Tokens            struct {
		Input      int `json:"input"`
		Output     int `json:"output"`
		CacheRead  int `json:"cacheRead"`
		CacheWrite int `json:"cacheWrite"`
		Total      int `json:"total"`
	} `json:"tokens"`
	Cost         float64       `json:"cost"`
	ContextUsage *ContextUsage `json:"contextUsage,omitzero"`
}

// ContextUsage is the size of the context. Tokens and Percent are null until a message after a compaction reports usage.
type ContextUsage struct {
	Tokens        *int     `json:"tokens"`
	ContextWindow int      `json:"contextWindow"`
	Percent       *float64 `json:"percent"`
}

// ForkMessage is an element of the data of get_fork_messages.
type ForkMessage struct {
	EntryID string    `json:"entryId"`
	Text    wire.Text `json:"text"`
}

// Entries is the data of get_entries.
type Entries struct {
	Entries []wire.Raw `json:"entries"`
	LeafID  *wire.Text `json:"leafId"`
}

// SessionChange is the data of a command that replaces the session. Text is the message that a fork starts from.
type SessionChange struct {
	Text      *wire.Text `json:"text,omitzero"`
	Cancelled bool       `json:"cancelled"`
}

// ModelCycle is the data of cycle_model.
type ModelCycle struct {
	Model         wire.Raw `json:"model"`
	ThinkingLevel string   `json:"thinkingLevel"`
	IsScoped      bool     `json:"isScoped"`
}

// SlashCommand is an element of the data of get_commands.
type SlashCommand struct {
	Name        string     `json:"name"`
	Description string     `json:"description,omitzero"`
	Source      string     `json:"source"`
	SourceInfo  SourceInfo `json:"sourceInfo"`
}

// SourceInfo says where a [SlashCommand] is defined.
type SourceInfo struct {
	Path    string `json:"path"`
	Source  string `json:"source"`
	Scope   string `json:"scope"`
	Origin  string `json:"origin"`
	BaseDir string `json:"baseDir,omitzero"`
}
