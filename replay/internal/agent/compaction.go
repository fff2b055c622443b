package agent

import (
	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/wire"
)

const errCompactionCancelled = js.Error("Compaction cancelled")

func (a *Agent) isOverThreshold(tokenCount int) bool {
	return *a.state.Settings.Compaction.Enabled && tokenCount > a.state.Model.ContextWindow-a.state.GetReserveTokens()
}

// checkCompaction compacts if a finished message requires it or forced is not nil. It reports whether the request is to be repeated.
func (a *Agent) checkCompaction(m *session.Message, forced *fixture.Compaction) (repeatsRequest bool) {
	if !*a.state.Settings.Compaction.Enabled || a.state.Session.IsCompactedSince(m) {
		return false
	}
	retry := &a.state.Run.Retry
	switch isFull, isTruncated := a.detectOverflow(m); {
	case !isFull && !isTruncated:
		if tokenCount, isKnown := a.getThresholdTokens(m); forced != nil || isKnown && a.isOverThreshold(tokenCount) {
			a.compactAutomatically(state.ReasonThreshold, false, forced)
		}
	case m.StopReason == wire.StopDone:
		a.compactAutomatically(state.ReasonOverflow, false, forced)
	case retry.HasRecoveredOverflow:
		end := record.CompactionEnd{
			Reason:       state.ReasonOverflow,
			ErrorMessage: "Context overflow recovery failed after one compact-and-retry attempt. Try reducing context or switching to a larger-context model.",
		}
		if !isFull && a.state.Has(wire.LengthRecoveryNamed) {
			end.ErrorMessage = "Truncated response recovery failed after one compact-and-retry attempt."
		}
		a.emit(wire.TypeCompactionEnd, end)
	default:
		retry.HasRecoveredOverflow = true
		a.state.Session.DropFailedAttempt()
		a.omitAttempt(m)
		return a.compactAutomatically(state.ReasonOverflow, true, forced)
	}
	return false
}

// detectOverflow reports whether the context was full, and whether the response stopped below the model's output limit.
func (a *Agent) detectOverflow(m *session.Message) (isFull, isTruncated bool) {
	model := a.state.Model
	if !model.Is(m.Provider, m.Model) || m.IsOmitted() {
		return false, false
	}
	const nearlyFull = 0.99
	inputTokens, stoppedAtLength := m.Usage.Input+m.Usage.CacheRead, m.StopReason == wire.StopLength
	usageShowsOverflow := m.StopReason == wire.StopDone && inputTokens > model.ContextWindow ||
		stoppedAtLength && m.Usage.Output == 0 && float64(inputTokens) >= float64(model.ContextWindow)*nearlyFull
	return a.isOverflowError(m) || usageShowsOverflow && model.ContextWindow > 0 && !a.state.Session.IsEditedSince(m),
		stoppedAtLength && m.Usage.Output < model.MaxTokens && a.state.Has(wire.LengthRecovery)
}

// getThresholdTokens returns the context size that pi compares with the threshold, if it trusts any.
func (a *Agent) getThresholdTokens(m *session.Message) (tokenCount int, isKnown bool) {
	s := a.state.Session
	if s.IsEdited() {
		return s.GetContextTokens(), true
	} else if m.StopReason != wire.StopError && m.GetContextTokens() > 0 {
		return m.GetContextTokens(), true
	}
	tokenCount, reporter := s.GetTokensSinceUsage()
	if reporter == nil {
		return tokenCount, a.state.Has(wire.ThresholdWithoutUsage)
	}
	return tokenCount, !s.IsCompactedSince(reporter)
}

// compactAutomatically compacts if there is anything to summarize or forced is not nil. It reports whether the request is to be repeated.
func (a *Agent) compactAutomatically(reason string, willRetry bool, forced *fixture.Compaction) bool {
	plan := a.state.Session.PlanCompaction(a.state.GetKeepRecentTokens())
	if plan == nil && forced != nil && !a.state.Session.EndsWithCompaction() {
		plan = a.state.Session.PlanLastTurn()
	}
	if plan == nil || !*a.state.Settings.Compaction.Enabled {
		return false
	}
	if !a.state.Has(wire.CompactionStartsAtOnce) { // pi first awaits the credentials
		a.sendPendingAck()
		a.conn.ReleaseWaiters()
	}
	c := a.startCompaction(reason, forced)
	a.sendPendingAck()
	end := record.CompactionEnd{Reason: reason}
	switch result, err := c.run(plan); {
	case c.isAborted(err):
		end.Aborted = true
	case err != nil && reason == state.ReasonOverflow:
		end.ErrorMessage = "Context overflow recovery failed: " + wire.Text(err.Error())
	case err != nil:
		end.ErrorMessage = "Auto-compaction failed: " + wire.Text(err.Error())
	default:
		end.Result, end.WillRetry = result, willRetry
	}
	a.emit(wire.TypeCompactionEnd, end)
	return end.WillRetry
}

// Compact serves the command compact, once pi is idle.
func (a *Agent) Compact(command *record.Command) {
	c := a.startCompaction(state.ReasonManual, nil)
	a.conn.ReleaseWaiters()
	end := record.CompactionEnd{Reason: state.ReasonManual}
	var err error = js.Error("Nothing to compact (session too small)")
	if plan := a.state.Session.PlanCompaction(a.state.GetKeepRecentTokens()); plan != nil {
		end.Result, err = c.run(plan)
	} else if a.state.Session.EndsWithCompaction() {
		err = js.Error("Already compacted")
	}
	a.state.IsDetached, end.Aborted = false, c.isAborted(err)
	if err != nil && !end.Aborted {
		end.ErrorMessage = "Compaction failed: " + wire.Text(err.Error())
	}
	a.emit(wire.TypeCompactionEnd, end)
	a.conn.Respond(command.EncodeResponse(end.Result, err))
	a.conn.ReleaseWaiters()
}
