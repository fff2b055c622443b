package mapper

import "github.com/pirig/pirig/wire"

// A Kind says what an [Event] reports, and so which of its fields are set.
type Kind string

// The kinds of event, with their fields.
const (
	TextDelta   Kind = "text-delta"   // Text, and Discard if Text replaces earlier deltas
	Thought     Kind = "thought"      // Text
	ToolCall    Kind = "tool-call"    // Tool: ID, ParentID, Name, Arguments
	ToolResult  Kind = "tool-result"  // Tool: ID, ParentID, Result, IsError
	UsageUpdate Kind = "usage_update" // Usage
	Retry       Kind = "retry"        // Attempt, DelayMs, Message, Discard
	Compaction  Kind = "compaction"   // Reason, Failed, Discard
	Error       Kind = "error"        // Message; once, right before a TurnEnd with reason Failed
	TurnEnd     Kind = "turn-end"     // Reason; exactly once, last
	Forwarded   Kind = "record"       // Text: a whole record whose type is in [Session.Forward]
)

// A Reason says why a turn ended. In a [Compaction] it is pi's own word, such as "overflow".
type Reason string

// The reasons of a [TurnEnd].
const (
	Completed Reason = "completed"
	MaxTurns  Reason = "max_turns" // the answer reached the model's output limit
	Cancelled Reason = "cancelled"
	Failed    Reason = "error"
)

// An Event is one step of a turn. Its JSON form is agentproto's StreamEvent.
type Event struct {
	Kind      Kind
	SessionID string
	Text      string
	Tool      *Tool
	Usage     *Usage
	Reason    Reason
	Message   string
	// Discard is a suffix of the text so far that is no longer part of the answer. Remove it before appending Text.
	Discard string
	Attempt int
	DelayMs int
	Failed  bool
}

// A Tool is the call of a tool, or its outcome.
type Tool struct {
	ID        string
	ParentID  string // the id of the call whose tool made this call, or "" if the model made it
	Name      string
	Arguments wire.Raw
	Result    wire.Raw
	IsError   bool
}

// Usage is what one model response took.
type Usage struct {
	Size      int     // the model's context window, or 0 if it is not known
	Used      int     // how much of it is filled
	TokensIn  int     // not counting those read from the provider's cache
	TokensOut int     // written by the model
	Cost      float64 // US dollars
}

// AppendAnswer applies e to the text of a turn so far: it removes e.Discard, and appends a text delta.
func AppendAnswer(answer []byte, e Event) []byte {
	answer = answer[:max(len(answer)-len(e.Discard), 0)]
	if e.Kind == TextDelta {
		return append(answer, e.Text...)
	}
	return answer
}
