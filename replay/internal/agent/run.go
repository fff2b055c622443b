package agent

import (
	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/wire"
)

// A run is what pi does for one prompt: one or more agent runs, with retries and compactions between them.
type run struct {
	*Agent
	progress  *state.Run
	reacquire func()
	reply     *fixture.Reply // of the current request
	stream    *stream
}

func (a *Agent) newRun(turn *fixture.Turn) *run {
	a.retryOverride = retryOverride{turn.RetryDelay, turn.MinRetries}
	a.current = &run{Agent: a, progress: &a.state.Run, reacquire: a.conn.AcquireRun()}
	return a.current
}

// drive plays the run from its phase to its end.
func (r *run) drive() {
	defer r.release()
	r.applyPendingEdits()
	for continues := true; continues; {
		r.reacquire()
		switch r.progress.Phase {
		case state.Requesting:
			r.sendRequest()
		case state.Streaming:
			r.streamResponse()
		case state.RunningTools:
			r.finishTurn()
		case state.BetweenTurns:
			r.startNextTurn()
		case state.AfterAgent:
			continues = r.continueAfterAgent()
		case state.Retrying:
			continues = r.waitForRetry()
		case state.Idle:
			return
		}
	}
	r.settle()
}

func (r *run) startAgent() {
	r.conn.Emit(record.EncodeType(wire.TypeAgentStart))
	r.conn.Emit(record.EncodeType(wire.TypeTurnStart))
}

// deliver writes user messages. The last one selects the model's turn.
func (r *run) deliver(messages []*state.UserMessage) {
	s := r.state
	for _, message := range messages {
		if message.IsCustom {
			r.emitMessage(message.Raw)
			continue
		}
		mayBeListed := !s.IsDetached && (message.Text != "" || s.Has(wire.EmptyMessagesDequeue))
		if mayBeListed && (s.Steering.Unlist(message.Text) || s.FollowUp.Unlist(message.Text)) {
			r.conn.Emit(s.EncodeQueueUpdate())
		}
		r.emitMessage(message.Raw)
		// With real pi, the scripted model is notified of a message through pi's session.
		if !s.IsDetached {
			r.model.pendingMessage = message
		}
	}
}

func (r *run) finishTurn() {
	assistant := r.progress.Assistant
	if !r.isSignalled() {
		r.conn.WriteRaw(r.reply.RawRecords)
	}
	if attempt := r.progress.Retry.Attempt; assistant.StopReason != wire.StopError && attempt > 0 && !r.state.IsDetached {
		r.emit(wire.TypeRetryEnd, record.RetryEnd{Success: true, Attempt: attempt})
	}
	if !assistant.HasFailed() {
		toolBatch{r.Agent, &r.progress.Tools, assistant.StopReason == wire.StopLength}.run(r.reply.Calls)
	}
	r.emit(wire.TypeTurnEnd, record.TurnEnd{Message: assistant.Raw, ToolResults: r.progress.Tools.Results})
}

// startNextTurn calls the model again if there are tool results or queued messages for it, and otherwise ends the agent run.
func (r *run) startNextTurn() {
	var messages []*state.UserMessage
	hasFailed, hasResults := r.progress.Assistant.HasFailed(), len(r.progress.Tools.Results) > 0
	if !hasFailed {
		messages = r.state.TakeSteering()
		if len(messages) == 0 && !hasResults {
			messages = r.state.TakeFollowUps()
		}
	}
	if hasFailed || len(messages) == 0 && !hasResults {
		if followUp := r.reply.FollowUp; followUp != nil && !hasFailed {
			r.state.FollowUp.Add(r.newMessage(followUp, followUp.UserText))
			r.conn.Emit(r.state.EncodeQueueUpdate())
		}
		r.emit(wire.TypeAgentEnd, record.AgentEnd{Messages: r.progress.Messages, WillRetry: r.willRetry(r.progress.Assistant) && !r.isEndedByAbort()})
		return
	}
	if r.state.Has(wire.MidRunCompaction) {
		if r.isOverThreshold(r.state.Session.GetContextTokens()) || r.reply.Compaction != nil {
			r.compactAutomatically(state.ReasonThreshold, false, r.reply.Compaction)
		}
		if len(messages) == 0 {
			messages = r.state.TakeSteering()
		}
	}
	r.conn.Emit(record.EncodeType(wire.TypeTurnStart))
	r.declareSystemPrompt()
	r.deliver(messages)
}

// isEndedByAbort reports whether an abort prevents the run from continuing.
func (r *run) isEndedByAbort() bool {
	return r.progress.Abort.IsRequested && r.state.Has(wire.AbortEndsRun)
}

// continueAfterAgent retries, compacts, or runs what is queued. It reports whether the run continues.
func (r *run) continueAfterAgent() bool {
	message := r.progress.Unchecked
	r.progress.Unchecked = nil
	switch {
	case r.isEndedByAbort() || r.state.IsDisposed:
		return false
	case message == nil:
		return r.state.Has(wire.AbortEndsRun) && r.state.HasQueuedMessages() && r.restartAgent()
	case r.willRetry(message):
		r.scheduleRetry(message)
		return true
	}
	return r.continueAfterLastAttempt(message)
}

// continueAfterLastAttempt is continueAfterAgent for a message that will not be retried.
func (r *run) continueAfterLastAttempt(message *session.Message) bool {
	if message.StopReason == wire.StopError && r.progress.Retry.Attempt > 0 {
		r.endRetries(message.ErrorMessage)
	}
	repeatsRequest := message.StopReason != wire.StopAborted && r.checkCompaction(message, r.reply.Compaction)
	return !r.isEndedByAbort() && (repeatsRequest || r.state.HasQueuedMessages()) && r.restartAgent()
}

// restartAgent starts another agent run on the current context, and reports whether there was anything to run.
func (r *run) restartAgent() bool {
	r.conn.ReleaseWaiters()
	r.reacquire()
	last := r.state.Session.GetLastMessage()
	if last == nil {
		return false
	}
	var steering, followUps []*state.UserMessage
	if last.Role == wire.RoleAssistant {
		steering = r.state.TakeSteering()
		if len(steering) == 0 {
			followUps = r.state.TakeFollowUps()
		}
		if len(steering)+len(followUps) == 0 {
			return false
		}
	}
	r.startAgent()
	r.deliver(followUps)
	if len(steering) == 0 {
		steering = r.state.TakeSteering()
	}
	r.deliver(steering)
	return true
}

func (r *run) settle() {
	r.reacquire()
	if r.progress.Retry.Attempt > 0 && r.isEndedByAbort() {
		r.endRetries(retryCancelled)
	}
	r.state.FlushBashMessages()
	r.state.EndRun()
	if r.state.Has(wire.AgentSettled) && !r.Fixture.LacksSettledEvent {
		r.emit(wire.TypeAgentSettled, record.AgentSettled{Aborted: record.IncludeIf(r.state.Has(wire.SettledAborted), r.progress.Abort.IsRequested)})
	}
}
