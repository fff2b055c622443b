package state

import (
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// A Result is the outcome of a command: the events that precede its response, and the data or the error of that response.
type Result struct {
	Events []string
	Data   wire.Raw
	Err    error
}

func succeedWith[T any](data T) Result { return Result{Data: record.Encode(data)} }

func failWith(message string) Result { return Result{Err: js.Error(message)} }

// ApplyCommand serves a command that takes effect at once. It ignores prompt, steer, follow_up and compact, which
// take effect through their records, and bash, which needs [State.ApplyBash]. It does not wait for an aborted run.
func (s *State) ApplyCommand(c *record.Command) Result {
	switch c.Name {
	case wire.CmdAbort:
		s.RequestAbort()
	case wire.CmdAbortRetry:
		s.Run.Retry.IsCancelled = true
	case wire.CmdClearQueue:
		cleared := record.Encode(s.getQueues())
		s.Steering, s.FollowUp = Queue{}, Queue{}
		return Result{Events: []string{s.EncodeQueueUpdate()}, Data: cleared}
	case wire.CmdSetModel:
		return s.setModel(c)
	case wire.CmdCycleModel:
		return s.cycleModel()
	case wire.CmdSetThinkingLevel:
		return Result{Events: s.changeLevel(s.Model.ClampThinkingLevel(s.Version, c.Get("level").Str))}
	case wire.CmdCycleThinkingLevel:
		return s.cycleLevel()
	case wire.CmdSetSteeringMode:
		s.Settings.SteeringMode = c.Get("mode").Str
	case wire.CmdSetFollowUpMode:
		s.Settings.FollowUpMode = c.Get("mode").Str
	case wire.CmdSetAutoCompaction:
		s.Settings.Compaction.Enabled = new(c.Get("enabled").Bool() || !c.Get("enabled").Exists())
	case wire.CmdSetAutoRetry:
		s.Settings.Retry.Enabled = new(c.Get("enabled").Bool() || !c.Get("enabled").Exists())
	case wire.CmdSetSessionName:
		return s.setSessionName(c)
	case wire.CmdExportHTML:
		return s.exportHTML(c)
	case wire.CmdNewSession, wire.CmdSwitchSession, wire.CmdFork, wire.CmdClone:
		getNext, result := s.PrepareSessionChange(c)
		if result.Err == nil {
			s.RequestAbort()
			s.OpenSession(getNext())
		}
		return result
	}
	return s.query(c)
}

func (s *State) query(c *record.Command) Result {
	switch c.Name {
	case wire.CmdGetState:
		return succeedWith(record.State{
			Model: s.Model.Raw, ThinkingLevel: s.Level, IsStreaming: s.IsStreaming(), IsCompacting: s.Compaction != nil,
			SteeringMode: s.Settings.SteeringMode, FollowUpMode: s.Settings.FollowUpMode,
			SessionFile: s.Session.GetReportedFile(), SessionID: s.Session.ID, SessionName: wire.Text(s.Session.Name),
			AutoCompactionEnabled: *s.Settings.Compaction.Enabled, MessageCount: len(s.Session.Context), PendingMessageCount: s.CountListedMessages(),
		})
	case wire.CmdGetAvailableModels:
		var models []wire.Raw
		for _, model := range s.Models {
			models = append(models, model.Raw)
		}
		return Result{Data: record.EncodeMember("models", models)}
	case wire.CmdGetAvailableThinkingLevels:
		return Result{Data: record.EncodeMember("levels", s.Model.GetThinkingLevels(s.Version))}
	case wire.CmdGetMessages:
		return Result{Data: record.EncodeMember("messages", s.Session.GetMessages())}
	case wire.CmdGetSessionStats:
		return succeedWith(s.Session.GetStats(s.Model.ContextWindow))
	case wire.CmdGetForkMessages:
		return Result{Data: record.EncodeMember("messages", s.Session.GetForkMessages())}
	case wire.CmdGetTree:
		return Result{Data: s.Session.EncodeTree()}
	case wire.CmdGetLastAssistantText:
		if text := s.Session.GetLastAssistantText(); text != "" {
			return Result{Data: record.EncodeMember("text", wire.Text(text))}
		}
		return Result{Data: "{}"}
	case wire.CmdGetEntries:
		since := c.Get("since")
		if since.Exists() && s.Session.GetEntry(since.Str) == nil {
			return failWith("Entry not found: " + js.FormatValue(since))
		}
		return succeedWith(s.Session.GetEntriesAfter(s.Session.GetEntry(since.Str)))
	}
	return Result{}
}

// ApplyBash serves bash without running anything. outcome has the members of the result that differ from an empty success.
func (s *State) ApplyBash(c *record.Command, outcome wire.Raw, entryID string) Result {
	data := record.BashResult{Output: `""`, ExitCode: "0", Cancelled: "false", Truncated: "false"}
	_ = wire.Unmarshal([]byte(outcome), &data) // an absent outcome leaves the defaults
	if data.Cancelled == "true" {
		data.ExitCode = ""
	}
	result := succeedWith(data)
	if wire.Unquote(string(data.Output)) != "" && s.Has(wire.BashUpdates) {
		result.Events = []string{record.EncodeEvent(wire.TypeBashUpdate, record.BashUpdate{ID: js.Reencode(c.ID), Delta: data.Output})}
	}
	message := record.Encode(record.BashMessage{
		Role: record.RoleBash, Command: record.GetRaw(c.Line, "command"), BashResult: data,
		Timestamp: s.Stamp.GetMillis(), ExcludeFromContext: record.GetRaw(c.Line, "excludeFromContext"),
	})
	if s.IsStreaming() {
		s.pendingBashMessages = append(s.pendingBashMessages, message)
	} else {
		s.Session.AppendMessage(message, entryID)
	}
	return result
}
