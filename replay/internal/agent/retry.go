package agent

import (
	"cmp"
	"time"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/wire"
)

const retryCancelled = "Retry cancelled"

// retryOverride has the retry settings that a fault imposes on a run. Zero values leave pi's settings in effect.
type retryOverride struct {
	baseDelay  time.Duration
	minRetries int
}

func (a *Agent) getMaxRetries() int {
	return max(*a.state.Settings.Retry.MaxRetries, a.retryOverride.minRetries)
}

// mayRetry reports whether the settings allow another attempt after retryCount retries.
func (a *Agent) mayRetry(retryCount int) bool {
	return *a.state.Settings.Retry.Enabled && retryCount < a.getMaxRetries()
}

func (a *Agent) isOverflowError(m *session.Message) bool {
	return m.StopReason == wire.StopError && a.classifier.Classify(m.Provider, m.ErrorMessage) == provider.ErrorOverflow
}

func (r *run) willRetry(m *session.Message) bool {
	if m.StopReason != wire.StopError || !r.mayRetry(r.progress.Retry.Attempt) {
		return false
	}
	return r.reply.IsRetried || r.classifier.Classify(m.Provider, m.ErrorMessage) == provider.ErrorRetryable
}

// getRetryDelay returns the delay that pi announces before an attempt, and the one that the fake takes.
// A recording's delays are skipped unless the pace is the recorded one.
func (a *Agent) getRetryDelay(attempt int) (announced, actual time.Duration) {
	const maxDoublings = 20
	announced = cmp.Or(a.retryOverride.baseDelay, time.Duration(*a.state.Settings.Retry.BaseDelayMs)*time.Millisecond) << min(max(attempt-1, 0), maxDoublings)
	if a.state.Has(wire.RetryDelayCapped) {
		announced = min(announced, a.state.GetMaxRetryDelay())
	}
	if a.Fixture.IsRecording && a.retryOverride.baseDelay == 0 && !a.conn.Pace.IsRecorded {
		return announced, 0
	}
	return announced, announced
}

// emitRetryStart announces an attempt in a record of recordType, and returns the delay to take before it.
func (a *Agent) emitRetryStart(recordType string, attempt int, errorMessage string) time.Duration {
	announced, actual := a.getRetryDelay(attempt)
	a.emit(recordType, record.RetryStart{Attempt: attempt, MaxAttempts: a.getMaxRetries(), DelayMs: announced.Milliseconds(), ErrorMessage: wire.Text(errorMessage)})
	return actual
}

func (r *run) scheduleRetry(failed *session.Message) {
	r.emitRetryStart(wire.TypeRetryStart, r.progress.Retry.Attempt+1, cmp.Or(failed.ErrorMessage, "Unknown error"))
	r.omitAttempt(failed)
}

// omitAttempt removes a failed attempt from the context, in the versions that do so with a context edit.
func (a *Agent) omitAttempt(failed *session.Message) {
	if !a.state.Has(wire.ContextEdits) {
		return
	}
	for _, id := range a.state.Session.GetAttemptIDs(failed) {
		edit := a.state.Session.Append(record.EntryContextEdit, "", record.Merge(record.EncodeMember("targetId", id), `{"replacement":null}`))
		a.emit(wire.TypeEntryAppended, record.EntryAppended{Entry: edit.Raw})
	}
}

// waitForRetry waits until the next attempt starts or is cancelled. It reports whether the run continues.
func (r *run) waitForRetry() bool {
	failed := r.progress.Assistant
	_, delay := r.getRetryDelay(r.progress.Retry.Attempt)
	isCancelled := func() bool { return r.progress.Retry.IsCancelled }
	r.conn.YieldToCommands(0, isCancelled)
	if r.reply.HoldsRetry {
		r.conn.WaitForAction(r.getLocation(), isCancelled)
	} else {
		r.conn.WaitWithTimeout(delay, isCancelled)
	}
	r.reacquire() // the oldest pi accepts a prompt during the delay
	r.progress.IsActive, r.progress.Phase = true, state.AfterAgent
	if !isCancelled() {
		return r.restartAgent()
	}
	r.endRetries(retryCancelled)
	for _, command := range r.pendingRetryAbort {
		r.conn.Respond(command.EncodeResponse("", nil))
	}
	r.pendingRetryAbort = nil
	return !r.isEndedByAbort() && !r.state.IsDisposed && r.continueAfterLastAttempt(failed)
}

func (r *run) endRetries(finalError string) {
	r.emit(wire.TypeRetryEnd, record.RetryEnd{Attempt: r.progress.Retry.Attempt, FinalError: wire.Text(finalError)})
}

// AbortRetry serves abort_retry during the delay before a retry. The response follows auto_retry_end.
func (a *Agent) AbortRetry(command *record.Command) {
	a.state.ApplyCommand(command)
	a.pendingRetryAbort = append(a.pendingRetryAbort, command)
}
