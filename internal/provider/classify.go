package provider

import (
	"regexp"

	"github.com/pirig/pirig/wire"
)

// An ErrorClass says what pi does after a provider's error. pi decides by the error's text alone.
type ErrorClass int

// Values of [ErrorClass].
const (
	ErrorFinal     ErrorClass = iota // the run ends
	ErrorRetryable                   // pi retries the request
	ErrorOverflow                    // pi compacts the context, then repeats the request
)

// An errorPattern is a case-insensitive regular expression that pi applies from version since on and, if until is set, before until.
type errorPattern struct{ since, until, expression string }

// RE2 has no lookaround, so a word boundary consumes a character.
const (
	wordStart, wordEnd             = `(^|[^a-z0-9])`, `($|[^a-z0-9])`
	identifierStart, identifierEnd = `(^|\W)`, `($|\W)`
)

var retryablePatterns = []errorPattern{
	{"0.80.3", "", `overloaded|rate.?limit|too many requests|service.?unavailable|(server|internal|network|provider.?returned).?error|` +
		`connection.?(error|refused|lost)|websocket.?(closed|error)|other side closed|socket hang up|fetch failed|upstream.?connect|reset before headers|` +
		`timed? out|timeout|terminated|ended without|stream ended before message_stop|http2 request did not get a response|` +
		`retry delay|(you can|please) retry your request|try your request again`},
	{"0.80.3", "1.4.0", `429|50[0234]`},
	{"0.80.6", "1.4.0", `524`},
	{"0.80.6", "", `socket connection was closed|ResourceExhausted`},
	{"0.81.0", "", `stream ended before a terminal response event`},
	{"0.82.0", "", `getaddrinfo|ENOTFOUND|EAI_AGAIN`},
	{"0.84.2", "", `exceeded request buffer limit while retrying upstream`},
	{"0.86.0", "1.4.0", `520`},
	{"0.86.0", "", `currently experiencing high demand`},
	{"0.99.1", "", `subscription_sharing_(usage|user)_unavailable`},
	{"1.0.3", "", `model is at capacity`},
	{"1.3.0", "", `server_busy|servers are currently busy|service.?(is.?)?(temporarily.?)?unavailable|provider.?returned.?an.?error|` +
		`unable to forward upstream|pending stream has been canceled`},
	{"1.4.0", "", wordStart + `(429|50[0234]|52[04])` + wordEnd + `|upstream.?request.?failed|upstream_stream_read_error|` +
		`stream (was interrupted|disconnected before completion)|http/?2 stream failed|request to \S+ failed, reason:`},
	{"1.5.2", "", `cut short after the reply had begun`},
	{"1.6.0", "", identifierStart + `(ECONN(RESET|ABORTED|REFUSED)|ETIMEDOUT|EPIPE)` + identifierEnd +
		`|connection.?closed|connection reset by peer|websocket.?connection.?limit.?reached`},
	{"1.6.1", "", wordStart + `525` + wordEnd + `|admission ceiling|rate increased too quickly|provider.?(is.?)?temporarily.?unavailable|"type"\s*:\s*"api_error"|` +
		`provider (finish_reason|stopped with): error|returned an empty response|stopped before completing the response|repeat the request later|` +
		`ended the response before it was complete|connection to the provider was reset|reported a failure while generating the response`},
	{"1.8.0", "", `^throttling error:|upstream.?sse.?stream.?failed|provider stopped with: malformed_response`},
	{"1.11.0", "", `schema_enforcement_failed`},
}

// quotaPatterns override retryablePatterns.
var quotaPatterns = []errorPattern{
	{"0.80.3", "", `insufficient_quota|quota exceeded|billing|out of budget|available balance|(Go|Free)UsageLimitError|monthly usage limit reached`},
	{"0.99.1", "", `subscription_sharing_usage_limit_exceeded`},
	{"1.4.0", "", `subscription_sharing_workplace_individual_usage_limit_exceeded`},
	{"1.5.0", "", `"code"\s*:\s*"?1308($|\D)`},
	{"1.9.0", "", `reached (your monthly|today's) .*(allowance|limit)|monthly Google AI Ultra allowance reached|is not available on the Google AI Ultra plan`},
}

const bodilessOverflow = `^4(00|13)\s*(status code)?\s*\(no body\)`

var overflowPatterns = []errorPattern{
	{"0.80.3", "", `prompt is too long|input is too long for requested model|prompt too long; exceeded (max )?context length|too many tokens|` +
		`exceeds the (context window|available context size|limit of \d)|maximum prompt length is \d|maximum context length is \d+ tokens|` +
		`exceeds (the )?(model'?s )?maximum context length( of [\d,]+ token|\s*\([\d,]+\))|exceeds (the )?maximum allowed input length of [\d,]+ token|` +
		`input \(\d+ tokens\) is longer than the model'?s context length \(\d+ tokens\)|too large for model with \d+ maximum context length|` +
		`context[_ ]length[_ ]exceeded|context window exceeds limit|model_context_window_exceeded|input token count.*exceeds the maximum|` +
		`reduce the length of the messages|greater than the context length|token limit exceeded|exceeded model token limit`},
	{"0.80.3", "0.86.0", bodilessOverflow},
	{"0.80.3", "1.6.1", `request_too_large`},
	{"0.80.6", "", `prompt has [\d,]+ tokens?, but the configured context size is [\d,]+ token`},
	{"0.81.0", "", `range of input length should be`},
	{"0.86.1", "", `prompt too long`},
	{"1.0.3", "", `prompt exceeds max length`},
	{"1.4.0", "", `^([\w -]+ API error \(413\):|413(\s|:|$))`},
	{"1.5.0", "", `context window exceeded`},
	{"1.6.1", "", identifierStart + `request_too_large` + identifierEnd},
	{"1.8.0", "", `decoded body exceeds \d+ bytes`},
}

// throttlingPatterns override overflowPatterns.
var throttlingPatterns = []errorPattern{{"0.80.3", "", `^(throttling error|service unavailable):|rate limit|too many requests`}}

// A Classifier classifies errors as one version of pi does. Its patterns are compiled on first use.
// It is not safe for concurrent use.
type Classifier struct {
	Version wire.Version

	compiled map[string]*regexp.Regexp
}

// Classify returns the class of an errorMessage from a model of providerName.
func (c *Classifier) Classify(providerName, message string) ErrorClass {
	isOverflow := c.matchesAny(overflowPatterns, message) || providerName == "cerebras" && c.matches(bodilessOverflow, message)
	switch {
	case isOverflow && !c.matchesAny(throttlingPatterns, message):
		return ErrorOverflow
	case c.IsRetryable(message):
		return ErrorRetryable
	}
	return ErrorFinal
}

// IsRetryable reports whether pi retries a request that fails with message, if it does not handle it as an overflow.
func (c *Classifier) IsRetryable(message string) bool {
	return c.matchesAny(retryablePatterns, message) && !c.matchesAny(quotaPatterns, message)
}

func (c *Classifier) matchesAny(patterns []errorPattern, message string) bool {
	for _, p := range patterns {
		since, _ := wire.ParseVersion(p.since)
		until, _ := wire.ParseVersion(p.until) // "" gives the zero Version
		if c.Version.Has(wire.Feature{Since: since, Until: until}) && c.matches(p.expression, message) {
			return true
		}
	}
	return false
}

func (c *Classifier) matches(expression, message string) bool {
	if c.compiled == nil {
		c.compiled = map[string]*regexp.Regexp{}
	}
	if c.compiled[expression] == nil {
		c.compiled[expression] = regexp.MustCompile("(?i)" + expression)
	}
	return c.compiled[expression].MatchString(message)
}
