package state

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/wire"
)

// A Phase says what a run does next.
type Phase uint8

// The phases of a run.
const (
	Idle         Phase = iota
	Requesting         // after turn_start
	Streaming          // after the assistant's message_start
	RunningTools       // after its message_end
	BetweenTurns       // after turn_end
	AfterAgent         // after agent_end
	Retrying           // after auto_retry_start
)

// A Run is the progress of what pi does for one prompt: one or more agent runs, with retries and compactions between them.
type Run struct {
	Phase     Phase
	IsActive  bool // until agent_settled
	IsInAgent bool // from agent_start to agent_end
	// WillStart means that the current prompt leads to a run, and IsStarting that it has been acked.
	WillStart, IsStarting bool
	Abort                 Abort
	Retry                 Retry

	Messages   []wire.Raw       // of this agent run
	Assistant  *session.Message // the last assistant message
	Unchecked  *session.Message // the same, until it has been checked for a retry and a compaction
	DeltaCount int              // of the message that is streaming
	Tools      ToolBatch
}

// Abort is the state of an abort.
type Abort struct {
	IsRequested     bool // lasts until the run has settled
	IsSignalled     bool // lasts until the agent run has ended
	IsDuringRequest bool // the signal came while the model was being called
}

// Retry is the state of automatic recovery.
type Retry struct {
	Attempt     int
	IsCancelled bool
	// HasRecoveredOverflow means that an overflow was compacted and no successful response has followed.
	HasRecoveredOverflow bool
}

// A ToolBatch is the progress of the tool calls of one assistant message.
type ToolBatch struct {
	Results []wire.Raw // the toolResult messages
	calls   map[string]*ToolCall
	started *ToolCall // the call whose tool_execution_start was the last tool event
}

// A ToolCall is the progress of one tool call.
type ToolCall struct {
	HasStarted  bool
	HadDialog   bool // a dialog came before it ran
	StartTime   int  // when it began to run, or 0
	UpdateCount int
	LastUpdate  wire.Raw
	EndRecord   string // its tool_execution_end, or ""
	HasResult   bool   // its toolResult message has been written
}

// GetCall returns the progress of the call with this id.
func (b *ToolBatch) GetCall(id string) *ToolCall {
	if b.calls == nil {
		b.calls = map[string]*ToolCall{}
	}
	if b.calls[id] == nil {
		b.calls[id] = &ToolCall{}
	}
	return b.calls[id]
}

// A Checkpoint is the position in a run from which pi's logic can continue it.
type Checkpoint struct {
	Phase      Phase
	DeltaCount int
}

// CreateCheckpoint returns the current position in the run. ok is false if pi's logic cannot continue from there.
func (s *State) CreateCheckpoint() (checkpoint Checkpoint, ok bool) {
	r := &s.Run
	return Checkpoint{r.Phase, r.DeltaCount}, r.IsActive && (r.Phase <= Streaming || r.Assistant != nil)
}

// EndRun marks the run as settled.
func (s *State) EndRun() { s.Run.IsActive, s.Run.Phase = false, Idle }

// IsObserved reports whether pi's session receives events of recordType. One that it does not is neither written nor saved.
func (s *State) IsObserved(recordType string) bool {
	isAgentEvent := func() bool {
		prefix, _, _ := strings.Cut(recordType, "_")
		return recordType != wire.TypeAgentSettled && slices.Contains([]string{"agent", "turn", "message", "tool"}, prefix)
	}
	return !s.IsDisposed && (!s.IsDetached || !isAgentEvent())
}

// ApplyRecord updates the state with a record of a run. If the record adds a message, its entry gets entryID, unless that is "".
func (s *State) ApplyRecord(recordType, line, entryID string) {
	switch r := &s.Run; recordType {
	case wire.TypeMessageUpdate:
		r.DeltaCount++
	case wire.TypeResponse:
		r.IsStarting = r.WillStart && gjson.Get(line, "success").Bool()
	case wire.TypeAgentStart:
		if r.Phase == Idle {
			s.FlushBashMessages() // those that were sent during a compaction before the run
		}
		r.WillStart, r.IsStarting, r.IsActive, r.IsInAgent, r.Messages, r.Phase = false, false, true, true, nil, Requesting
		r.Abort.IsSignalled = r.Abort.IsRequested && s.Has(wire.AbortEndsRun)
	case wire.TypeTurnStart:
		r.Phase, r.Tools, r.Abort.IsDuringRequest = Requesting, ToolBatch{}, false
	case wire.TypeMessageStart:
		if role := record.GetRole(line); role == wire.RoleAssistant {
			r.Phase, r.DeltaCount, r.Tools.started = Streaming, 0, nil
		} else if role == wire.RoleUser {
			r.Retry.HasRecoveredOverflow = false
		}
	case wire.TypeMessageEnd:
		if message := gjson.Get(line, "message"); message.IsObject() {
			s.applyMessage(wire.Raw(message.Raw), entryID)
		}
	case wire.TypeToolStart, wire.TypeToolUpdate, wire.TypeToolEnd:
		r.Tools.applyRecord(recordType, line)
	case wire.TypeUIRequest:
		if r.Phase == RunningTools && r.Tools.started != nil && record.IsDialog(line) {
			r.Tools.started.HadDialog = true
		}
	case wire.TypeTurnEnd:
		r.Phase = BetweenTurns
	case wire.TypeAgentEnd:
		r.IsInAgent, r.Abort.IsSignalled, r.Phase = false, false, AfterAgent
	case wire.TypeAgentSettled:
		s.EndRun()
	case wire.TypeRetryStart:
		r.Retry.Attempt, r.Retry.IsCancelled, r.Phase, r.Unchecked = int(gjson.Get(line, "attempt").Int()), false, Retrying, nil
		s.Session.DropFailedAttempt()
	case wire.TypeRetryEnd:
		r.Retry.Attempt = 0
		if r.Phase == Retrying {
			r.Phase = AfterAgent
		}
	case wire.TypeCompactionStart:
		s.Compaction = &Compaction{Reason: gjson.Get(line, "reason").Str, Model: s.Model}
	case wire.TypeCompactionEnd:
		s.applyCompactionEnd(gjson.Get(line, "willRetry").Bool())
	}
}

func (s *State) applyMessage(raw wire.Raw, entryID string) {
	var message *session.Message
	r, isObserved := &s.Run, s.IsObserved(wire.TypeMessageEnd)
	if isObserved {
		message = s.Session.AppendMessage(raw, entryID)
	} else {
		message = s.Session.AddUnsavedMessage(raw)
	}
	r.Messages = append(r.Messages, raw)
	switch message.Role {
	case wire.RoleAssistant:
		r.Phase, r.Assistant = RunningTools, message
		if isObserved {
			r.Unchecked, r.Retry.HasRecoveredOverflow = message, r.Retry.HasRecoveredOverflow && s.mayBeOverflow(message)
		}
	case wire.RoleToolResult:
		r.Tools.Results = append(r.Tools.Results, raw)
		r.Tools.GetCall(gjson.Get(string(raw), "toolCallId").Str).HasResult = true
	}
}

func (s *State) mayBeOverflow(m *session.Message) bool {
	return m.StopReason == wire.StopError || m.StopReason == wire.StopLength && s.Has(wire.LengthRecovery)
}

func (b *ToolBatch) applyRecord(recordType, line string) {
	call := b.GetCall(gjson.Get(line, "toolCallId").Str)
	b.started = nil
	switch recordType {
	case wire.TypeToolStart:
		call.HasStarted, b.started = true, call
	case wire.TypeToolUpdate:
		call.UpdateCount, call.LastUpdate, call.HadDialog = call.UpdateCount+1, record.GetRaw(line, "partialResult"), false
	case wire.TypeToolEnd:
		call.EndRecord = line
	}
}

func (s *State) applyCompactionEnd(willRetry bool) {
	s.Compaction = nil
	if s.Run.Phase == AfterAgent {
		s.Run.Unchecked = nil
	}
	if !willRetry {
		return
	}
	s.Run.Retry.HasRecoveredOverflow = true
	if last := s.Session.GetLastMessage(); last != nil && s.mayBeOverflow(last) {
		s.Session.DropFailedAttempt()
	}
}

// ApplyRecordedChange makes the change that a recorded event reports. pi's logic makes such a change itself, before it writes the event.
func (s *State) ApplyRecordedChange(recordType, line string) {
	switch recordType {
	case wire.TypeQueueUpdate:
		s.Steering, s.FollowUp = s.parseQueue(gjson.Get(line, "steering")), s.parseQueue(gjson.Get(line, "followUp"))
	case wire.TypeThinkingLevelChanged:
		s.changeLevel(gjson.Get(line, "level").Str)
	case wire.TypeSessionInfoChanged:
		if name := wire.StringAt(line, "name"); name != s.Session.Name {
			s.Session.SetName(name)
		}
	case wire.TypeEntryAppended:
		s.Session.AppendRecorded(gjson.Get(line, "entry"))
	case wire.TypeCompactionEnd:
		if result := gjson.Get(line, "result"); result.IsObject() {
			s.Session.AppendRecordedCompaction(result)
		}
	}
}
