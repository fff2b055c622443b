// Package agent is pi's logic: the agent loop, tool calls, retries and compaction.
//
// It turns the replies of a fixture into the records that the simulated version writes for them.
// It reads its progress from the state, so it can continue a run that playback began.
package agent

import (
	"cmp"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/replay/internal/connection"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// Config is what an [Agent] is made of.
type Config struct {
	Connection *connection.Connection
	Fixture    *fixture.Fixture
	// SelectTurn returns the turn for a queued message, and MarkUsed receives each turn when it is first used.
	SelectTurn func(*state.UserMessage) *fixture.Turn
	MarkUsed   func(*fixture.Turn)
	// FindMessages is [fixture.TurnSelector.FindMessages].
	FindMessages func(text string) []scenario.Message
	// Substitute adapts a record that the fixture has verbatim to the current session.
	Substitute func(line string) string
	Getenv     func(name string) string
	// SystemPrompt and SystemAddendum come from pi's command line, and may be "".
	SystemPrompt, SystemAddendum string
}

// An Agent plays runs.
type Agent struct {
	Config
	conn          *connection.Connection
	state         *state.State
	model         scriptedModel
	classifier    provider.Classifier
	retryOverride retryOverride // of the current run

	current      *run       // the run that is playing, or nil
	pendingEdits []turnEdit // for the run that playback is about to hand over

	pendingAck        *record.Command   // a slash command whose message is being prepared
	pendingRetryAbort []*record.Command // each abort_retry that has yet to get its response
}

// New returns an Agent.
func New(config Config) *Agent {
	s := config.Connection.State
	return &Agent{
		Config: config, conn: config.Connection, state: s, classifier: provider.Classifier{Version: s.Version},
		model: scriptedModel{turn: fixture.NewTurn(""), selected: map[*state.UserMessage]*fixture.Turn{}},
	}
}

func (a *Agent) emit[T any](recordType string, fields T) {
	a.conn.Emit(record.EncodeEvent(recordType, fields))
}

// emitMessage writes the start and the end of a message that is not streamed.
func (a *Agent) emitMessage(message wire.Raw) {
	a.emit(wire.TypeMessageStart, record.MessageEvent{Message: message})
	a.emit(wire.TypeMessageEnd, record.MessageEvent{Message: message})
}

func (a *Agent) emitFromExtensions(lines []string) {
	for _, line := range lines {
		a.conn.EmitFromExtension(a.Substitute(line))
	}
}

func (a *Agent) isSignalled() bool { return a.state.Run.Abort.IsSignalled }

// getLocation returns the position of the current turn in the fixture, for error messages.
func (a *Agent) getLocation() string { return cmp.Or(a.model.turn.Location, a.Fixture.Path) }

// newMessage returns a user message to which the model responds with turn.
func (a *Agent) newMessage(turn *fixture.Turn, text string, images ...wire.Raw) *state.UserMessage {
	message := a.state.NewUserMessage(text, images...)
	a.model.selected[message] = turn
	return message
}

// SkipCallNumbers makes the default ids of further tool calls differ from those of the first count calls.
func (a *Agent) SkipCallNumbers(count int) { a.model.callCount = max(a.model.callCount, count) }

// ErrBusy is pi's error for a prompt without streamingBehavior during a run.
const ErrBusy = js.Error("Agent is already processing. Specify streamingBehavior ('steer' or 'followUp') to queue the message.")

// RunPrompt plays turn for a prompt that found pi idle, from before its ack to the end of its run.
func (a *Agent) RunPrompt(prompt *record.Command, turn *fixture.Turn) {
	a.pendingEdits = nil // those for a recorded run that ended without a handover
	a.emitFromExtensions(turn.Preamble)
	if turn.Rejection != "" || turn.HasNoRun {
		a.MarkUsed(turn)
	}
	switch {
	case turn.Rejection != "" || a.state.IsStreaming():
		a.conn.Reject(prompt, cmp.Or(turn.Rejection, ErrBusy.Error()))
		return
	case turn.IsHandled:
		a.conn.Emit(prompt.EncodeAck(a.state.Version, record.Handled))
		if turn.HasNoRun {
			return
		}
		a.prepareRun()
	default:
		a.prepareRun()
		a.conn.Emit(prompt.EncodeAck(a.state.Version, record.Started))
		if turn.HasNoRun {
			a.state.Run.IsActive = false
			return
		}
	}
	a.startRun(turn, a.newMessage(turn, cmp.Or(turn.UserText, prompt.GetText()), prompt.GetImages()...))
}

// RunSlashCommand plays a scenario's command for the prompt that names it.
func (a *Agent) RunSlashCommand(prompt *record.Command, command *scenario.Command) {
	if dialog := command.Dialog; dialog != nil && !a.conn.OpenDialog(dialog) && dialog.Rejected != nil {
		command = &scenario.Command{Notify: string(dialog.Rejected.Result)}
	}
	a.conn.CountAction()
	a.notify(command.Notify)
	for _, message := range command.Messages {
		a.sendCustomMessage(message)
	}
	isStreaming := a.state.IsStreaming()
	if command.Prompt != "" && isStreaming {
		a.state.FollowUp.Add(a.state.NewUserMessage(command.Prompt))
		a.conn.Respond(a.state.EncodeQueueUpdate())
	}
	if command.Prompt == "" || isStreaming || a.state.Compaction != nil && a.state.Has(wire.CompactionRefusesPrompts) {
		a.conn.Respond(prompt.EncodeAck(a.state.Version, record.Handled))
		return
	}
	a.conn.PlayTurn(func() {
		// The command does not wait for its message, so its ack is written when that first waits.
		a.pendingAck = prompt
		if a.state.Has(wire.CommandAckComesFirst) {
			a.sendPendingAck()
		}
		a.prepareRun()
		a.sendPendingAck()
		a.startRun(&fixture.Turn{Source: scenario.Turn{Messages: a.FindMessages(command.Prompt)}}, a.state.NewUserMessage(command.Prompt))
	})
}

func (a *Agent) sendPendingAck() {
	if a.pendingAck != nil {
		a.conn.CountAction()
		a.conn.Respond(a.pendingAck.EncodeAck(a.state.Version, record.Handled))
		a.pendingAck = nil
	}
}

// RunUnsolicited implements [inject.Agent].
func (a *Agent) RunUnsolicited(turn *fixture.Turn) {
	a.conn.PlayTurn(func() {
		a.prepareRun()
		a.startRun(turn, a.newMessage(turn, turn.UserText))
	})
}

// prepareRun compacts if the last assistant message still requires it.
func (a *Agent) prepareRun() {
	a.state.FlushBashMessages()
	a.state.Run.IsActive, a.state.Run.Abort.IsRequested = a.state.Has(wire.BusyBeforeAck), false
	if last := a.state.Session.GetLastAssistant(); last != nil && a.state.Compaction == nil {
		a.checkCompaction(last, nil)
		a.conn.ReleaseWaiters()
	}
}

func (a *Agent) startRun(turn *fixture.Turn, first *state.UserMessage) {
	a.conn.WaitUntil(func() bool { return !a.state.Run.IsInAgent })
	a.conn.ResetGates()
	r := a.newRun(turn)
	if !a.state.IsDetached {
		a.model.pendingMessage = first
	}
	r.startAgent()
	r.declareSystemPrompt()
	r.deliver([]*state.UserMessage{first})
	for _, message := range turn.Source.Messages {
		a.emitMessage(a.encodeCustomMessage(message))
	}
	r.deliver(a.state.TakeSteering())
	r.drive()
	if next := turn.Unsolicited; next != nil {
		a.conn.StartWhenIdle(a.conn.LimitIdleDelay(next.Delay), func() { a.RunUnsolicited(next) })
	}
}

// Resume plays the remainder of a run from checkpoint. The model has received requestCount requests for turn.
func (a *Agent) Resume(checkpoint state.Checkpoint, turn *fixture.Turn, requestCount int) {
	if compaction := a.state.Compaction; compaction != nil {
		a.emit(wire.TypeCompactionEnd, record.CompactionEnd{Reason: compaction.Reason, Aborted: true})
	}
	a.model.turn, a.model.requestCount, a.model.pendingMessage = turn, requestCount, nil
	r := a.newRun(turn)
	a.model.request = a.newRequest(a.state.Model)
	r.reply = turn.GetReply(max(requestCount-1, 0)).Render(a.model.request)
	if checkpoint.Phase == state.Streaming {
		r.stream = a.newStream(r.reply)
		for _, delta := range r.reply.Deltas[:min(checkpoint.DeltaCount, len(r.reply.Deltas))] {
			r.stream.apply(delta)
		}
	}
	r.drive()
}
