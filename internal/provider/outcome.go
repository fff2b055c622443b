package provider

import (
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// An Ending says how a response ends.
type Ending struct {
	Stop       string // as [scenario.Reply.Stop]
	HasCalls   bool
	ChunkCount int // the number of deltas that are not deferred
}

// An Outcome is how pi reports the end of a response.
type Outcome struct {
	StopReason, RawStopReason, ErrorMessage string
}

func newFailure(rawStopReason, message string) Outcome {
	return Outcome{wire.StopError, rawStopReason, message}
}

// GetOutcome returns how pi reports the end of a response.
func (p Provider) GetOutcome(ending Ending, c Context) Outcome {
	if ending.Stop == scenario.StopCut && p.resetsConnection(c.Version) {
		return newFailure("", "terminated")
	}
	return p.getOutcome(ending, c)
}

// An outcomeTable has an API's rawStopReason for each ending, and the errorMessage of each failure.
type outcomeTable struct{ done, toolUse, length, refusal, refusalMessage, truncationMessage string }

func (t outcomeTable) getOutcome(ending Ending) Outcome {
	switch {
	case ending.Stop == scenario.StopCut:
		return newFailure("", t.truncationMessage)
	case ending.Stop == scenario.StopRefusal:
		return newFailure(t.refusal, t.refusalMessage)
	case ending.Stop == scenario.StopLength:
		return Outcome{StopReason: wire.StopLength, RawStopReason: t.length}
	case ending.HasCalls:
		return Outcome{StopReason: wire.StopToolUse, RawStopReason: t.toolUse}
	}
	return Outcome{StopReason: wire.StopDone, RawStopReason: t.done}
}

// InferRawStopReason returns the rawStopReason for an outcome from a version that did not report one, or "".
func (p Provider) InferRawStopReason(outcome Outcome, hasCalls bool, c Context) string {
	for _, stop := range []string{"", scenario.StopLength, scenario.StopRefusal} {
		ending := Ending{Stop: stop, HasCalls: hasCalls}
		if old := p.getOutcome(ending, Context{Version: wire.Oldest}); old.StopReason == outcome.StopReason && old.ErrorMessage == outcome.ErrorMessage {
			return p.getOutcome(ending, c).RawStopReason
		}
	}
	return ""
}

// resetsConnection reports whether a truncated response ends with a connection reset instead of the end of the body.
// pi must retry a truncation, and some versions take the end of the body for a success or a final error.
func (p Provider) resetsConnection(version wire.Version) bool {
	return !version.Has(p.retriesTruncation)
}

// EndsBlocksOnTruncation reports whether the open blocks of a truncated response get their *_end deltas.
func (p Provider) EndsBlocksOnTruncation(version wire.Version) bool {
	return p.endsBlocksOnTruncation && !p.resetsConnection(version)
}

// The texts with which pi and the providers' SDKs report an abort.
const (
	abortedByPi     = "Request was aborted"
	abortedByRetry  = "Request aborted"
	abortedByOpenAI = "Request was aborted." // also Anthropic's SDK
	abortedByFetch  = "This operation was aborted"
)

// formatSDKAbort returns the errorMessage of an abort on an API whose SDK reports inResponse once the response has started.
func formatSDKAbort(stage Stage, version wire.Version, inResponse string) string {
	switch {
	case stage == ResponseStarted:
		return inResponse
	case version.Has(wire.AbortBeforeResponseReworded):
		return abortedByRetry
	}
	return abortedByOpenAI
}

// limitOutput returns usage with at most maxOutput tokens of output. The caller computes the cost again.
func limitOutput(usage *wire.Usage, maxOutput int) *wire.Usage {
	if usage == nil || usage.Output <= maxOutput {
		return usage
	}
	limited := *usage
	limited.Output, limited.TotalTokens = maxOutput, usage.TotalTokens-usage.Output+maxOutput
	return &limited
}
