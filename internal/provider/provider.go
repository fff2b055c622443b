// Package provider describes the model APIs that pi speaks, from both sides of the connection.
//
// [Provider.Render] turns a provider-independent [Response] into the [Message] that pi makes of it.
// The fake writes that message. The loopback model sends it to real pi with [Provider.Encode],
// so the differential test checks the two against each other.
package provider

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// A Provider is one model API. Get one from [Lookup] or [LookupPath].
type Provider struct {
	API string // such as [scenario.APIAnthropic]
	Traits
	dialect
}

// Traits lists how pi's handling of an API differs, other than in the content of a [Message].
type Traits struct {
	// EndsBlocksLast means that every block stays open until the response ends. It then ends even after an abort.
	EndsBlocksLast bool
	// HasEarlyResponseID means that the response id arrives before the first delta.
	HasEarlyResponseID bool

	endsBlocksOnTruncation bool
	// retriesTruncation is absent in the versions that do not retry a stream that ends early.
	retriesTruncation wire.Feature
	pathSuffix        string
}

// A dialect holds the logic that is specific to an API.
type dialect interface {
	// IsDeferred reports whether pi emits the delta of this kind and text only while it handles the chunk that causes
	// the next delta, or that ends the response. The snapshot in such a delta includes that chunk.
	IsDeferred(kind, text string) bool
	// SetOpenBlock gives a block that has not ended the fields that pi's snapshots show then.
	// callIndex counts the earlier tool calls, and text is the block's deltas so far.
	SetOpenBlock(block *record.Block, blockIndex, callIndex int, text wire.Text)
	// GetUsageDetails returns the optional fields of the usage that the API reports.
	GetUsageDetails() record.UsageDetails
	// GetPartialUsage returns the usage after deltaCount deltas of a response that ends with final, or nil for none.
	GetPartialUsage(final *wire.Usage, deltaCount int) *wire.Usage
	// FormatAbort returns the errorMessage of a request that is aborted at stage.
	FormatAbort(stage Stage, version wire.Version) string
	// FormatError returns the errorMessage that pi makes of an HTTP error.
	FormatError(e scenario.Error, c Context) string
	// EncodeError returns the body of an HTTP error.
	EncodeError(e scenario.Error) string

	getOutcome(ending Ending, c Context) Outcome
	// render appends the blocks of m.Response to m, with ids and signatures.
	render(m *Message)
	// encodeStart, encodeDelta and encodeEnd write the server-sent events of a response.
	// encodeDelta is not called for deferred deltas.
	encodeStart(e *encoder)
	encodeDelta(e *encoder, delta Delta)
	encodeEnd(e *encoder)
	parseRequest(r *Request, body gjson.Result)
}

// A Stage is how far a request has progressed.
type Stage uint8

// Values of [Stage].
const (
	RequestNotSent Stage = iota
	RequestSent
	ResponseStarted
)

// A Context is the pi and the model that a response is for.
type Context struct {
	Version         wire.Version
	Provider, Model string // as in pi's models.json
}

// Lookup returns the Provider for api. An API that this package does not implement gets the most similar one.
func Lookup(api string) Provider {
	switch api {
	case scenario.APIAnthropic:
		return Provider{api, Traits{HasEarlyResponseID: true, pathSuffix: "/messages"}, anthropic{}}
	case scenario.APICodex:
		return Provider{api, Traits{HasEarlyResponseID: true, retriesTruncation: wire.ResponsesTruncationRetried, pathSuffix: "/codex/responses"}, codex{}}
	case scenario.APIResponses, "azure-openai-responses":
		return Provider{api, Traits{HasEarlyResponseID: true, retriesTruncation: wire.ResponsesTruncationRetried, pathSuffix: "/responses"}, responses{}}
	case scenario.APIGoogle, "google-vertex":
		return Provider{api, Traits{endsBlocksOnTruncation: true, retriesTruncation: wire.GoogleTruncationFails, pathSuffix: googleMethod}, google{}}
	}
	return Provider{api, Traits{EndsBlocksLast: true, endsBlocksOnTruncation: true, pathSuffix: "/chat/completions"}, completions{}}
}

// LookupPath returns the Provider whose requests have the URL path.
func LookupPath(path string) (match Provider, ok bool) {
	for p := range All() {
		if strings.HasSuffix(path, p.pathSuffix) && len(p.pathSuffix) > len(match.pathSuffix) {
			match, ok = p, true
		}
	}
	return match, ok
}

// All yields a Provider for each of [scenario.APIs].
func All() iter.Seq[Provider] {
	return func(yield func(Provider) bool) {
		for _, api := range scenario.APIs {
			if !yield(Lookup(api)) {
				return
			}
		}
	}
}

// GetPathSuffix returns the end of the URL path of the API's requests.
func (p Provider) GetPathSuffix() string { return p.pathSuffix }
