package agent

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/wire"
)

// A compaction requests the summaries for one plan.
type compaction struct {
	*Agent
	progress *state.Compaction
	summary  *fixture.Reply // the model's response to each request
	delay    time.Duration
	// hasClientActed ends every hold of the compaction, even if old versions start a run, and so a new request, meanwhile.
	hasClientActed func() bool
}

func (a *Agent) startCompaction(reason string, forced *fixture.Compaction) *compaction {
	a.emit(wire.TypeCompactionStart, record.CompactionStart{Reason: reason})
	forced = cmp.Or(forced, &fixture.Compaction{})
	// A concurrent compaction can end while a fault waits at compaction_start.
	progress := cmp.Or(a.state.Compaction, &state.Compaction{Reason: reason, Model: a.state.Model})
	summary := cmp.Or(forced.Summary, a.Fixture.Summary).Render(a.newRequest(progress.Model))
	return &compaction{Agent: a, progress: progress, summary: summary, delay: forced.Delay, hasClientActed: a.conn.WatchActions()}
}

func (c *compaction) isCancelled() bool { return c.progress.IsCancelled }

// isAborted reports whether pi reports the compaction as aborted when it has ended with err.
func (c *compaction) isAborted(err error) bool {
	return errors.Is(err, errCompactionCancelled) || err != nil && c.isCancelled() && c.state.Has(wire.AbortEndsRun)
}

// run requests the summaries for plan, adds the entry, and returns the [record.CompactionResult].
func (c *compaction) run(plan *session.Plan) (wire.Raw, error) {
	var usage *wire.Usage
	summary := "No prior history."
	if plan.PreviousSummary != "" && c.state.Has(wire.SplitKeepsSummary) {
		summary = plan.PreviousSummary
	}
	if plan.HasHistory {
		if err := c.requestSummary(); err != nil {
			return "", js.Error("Summarization failed: " + err.Error())
		}
		summary, usage = c.summary.GetText(), c.summary.Usage
	}
	if plan.HasSplitTurn {
		if err := c.requestSummary(); err != nil {
			return "", js.Error("Turn prefix summarization failed: " + err.Error())
		}
		summary += fixture.SplitTurnHeading + c.summary.GetText()
		usage = record.AddUsage(usage, c.summary.Usage)
	}
	if c.isCancelled() {
		return "", errCompactionCancelled
	}
	result := record.CompactionResult{
		Summary:          wire.Text(summary + formatFileList("read-files", plan.Files.Read) + formatFileList("modified-files", plan.Files.Modified)),
		FirstKeptEntryID: plan.FirstKeptID, TokensBefore: plan.TokensBefore, Details: plan.Files,
		Usage: record.IncludeIf(c.state.Has(wire.CompactionUsage), record.NewUsage(usage, c.summary.UsageDetails, c.state.Version)),
	}
	c.state.Session.AppendCompaction(record.Encode(result))
	result.EstimatedTokensAfter = c.state.Session.EstimateContextTokens()
	return record.Encode(result), nil
}

func formatFileList(tag string, paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return "\n\n" + wrapInTag(tag, strings.Join(paths, "\n"))
}

// requestSummary calls the model for one summary, with pi's retries. A cancelled request returns no error.
func (c *compaction) requestSummary() error {
	if c.isCancelled() && c.state.Has(wire.EarlyAbortIsError) {
		return js.Error(fixture.RequestNotStarted)
	}
	reply, retryCount := c.summary, 0
	for {
		c.conn.YieldToCommands(0, c.isCancelled)
		c.conn.WaitWithTimeout(c.delay, c.isCancelled)
		c.conn.PauseAt(reply.Breakpoint)
		if reply.HoldIndex != nil {
			c.conn.WaitForAction(c.getLocation(), func() bool { return c.isCancelled() || c.hasClientActed() })
		}
		if c.isCancelled() || reply.StopReason != wire.StopError || !c.state.Has(wire.SummaryRetries) ||
			!c.mayRetry(retryCount) || !c.classifier.IsRetryable(reply.ErrorMessage) {
			break
		}
		retryCount++
		if c.conn.WaitWithTimeout(c.emitRetryStart("summarization_retry_scheduled", retryCount, reply.ErrorMessage), c.isCancelled) {
			break
		}
		c.emit("summarization_retry_attempt_start", record.CompactionStart{Source: "compaction", Reason: c.progress.Reason})
	}
	if retryCount > 0 {
		c.conn.Emit(record.EncodeType("summarization_retry_finished"))
	}
	switch {
	case c.isCancelled():
	case reply.StopReason == wire.StopError:
		return js.Error(reply.ErrorMessage)
	case reply.StopReason == wire.StopLength && c.state.Has(wire.TruncatedSummaryFails):
		return js.Error("generation hit the token cap and the summary is incomplete")
	}
	return nil
}
