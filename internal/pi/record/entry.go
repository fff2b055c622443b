package record

import "github.com/pirig/pirig/wire"

// Types of session entry.
const (
	EntryMessage       = "message"
	EntryModelChange   = "model_change"
	EntryThinkingLevel = "thinking_level_change"
	EntrySessionInfo   = "session_info"
	EntryCompaction    = "compaction"
	EntryContextEdit   = "context_edit"
	EntryCustomMessage = "custom_message"
	EntryBranchSummary = "branch_summary"
)

// SessionHeader is the first line of a session file and of --mode json.
type SessionHeader struct {
	Version       int    `json:"version"`
	ID            string `json:"id"`
	Timestamp     string `json:"timestamp"`
	Cwd           string `json:"cwd"`
	ParentSession string `json:"parentSession,omitzero"`
}

// EntryHeader has the members that every session entry starts with.
type EntryHeader struct {
	Type      string     `json:"type"`
	ID        string     `json:"id"`
	ParentID  *wire.Text `json:"parentId"`
	Timestamp string     `json:"timestamp"`
}

// ModelChange is the body of a model_change entry.
type ModelChange struct {
	Provider string `json:"provider"`
	ModelID  string `json:"modelId"`
}
