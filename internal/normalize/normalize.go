// Package normalize removes what differs between two runs of the same conversation:
// ids, times and paths. Every other byte of a record stays, as does its JSON type.
//
// An id or a path becomes a name such as "<id 2>", numbered in order of first
// appearance, so a record that points at the wrong entry still differs.
package normalize

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/sys/lazyregexp"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// ProbePrefix starts the id of a query that a driver sends only to detect whether
// pi is idle. How many it needs varies, so [Normalizer.Transcript] drops them.
const ProbePrefix = "pirig-probe-"

// IsProbe reports whether line is such a query, or the response to one.
func IsProbe(line string) bool {
	return strings.Contains(line, ProbePrefix) && wire.IsRecord(line) && strings.HasPrefix(gjson.Get(line, "id").Str, ProbePrefix)
}

// The classes of value that vary. Each of the first four is numbered on its own.
const (
	request = "request"
	id      = "id"
	call    = "call"
	path    = "path"
	instant = "time"
	guess   = "estimate"
)

// classes gives the class of a value by its key. For "id", see [classOf].
var classes = map[string]string{
	"sessionId": id, "parentId": id, "leafId": id, "entryId": id, "firstKeptEntryId": id,
	"targetId": id, "fromId": id, "since": id, "responseId": id, "toolCallId": call, "parentToolCallId": call,

	"sessionFile": path, "sessionPath": path, "parentSession": path, "fullOutputPath": path,
	"extensionPath": path, "outputPath": path, "baseDir": path, "path": path, "cwd": path,

	"timestamp": instant, "labelTimestamp": instant, "durationMs": instant, "wall_time_seconds": instant,

	"tokensBefore": guess, "estimatedTokensAfter": guess,
}

// IsOpaque reports whether the names under this key are a tool's own, and mean nothing to pi.
func IsOpaque(key string) bool { return key == "args" || key == "arguments" || key == "parameters" }

var absolute = lazyregexp.New(`^([/\\]|[A-Za-z]:)`)

// inText lists what varies inside any text. A pattern is tried only where its hint occurs.
var inText = []struct {
	hint        string
	pattern     func() *regexp.Regexp
	replacement string
}{
	{"pirig-live-", lazyregexp.New(`(?:[A-Za-z]:)?[/\\][^\s"'<>]*pirig-live-\d+[/\\]home`), transcript.Home},
	{"pirig-live-", lazyregexp.New(`(?:[A-Za-z]:)?[/\\][^\s"'<>]*pirig-live-\d+[/\\]work`), transcript.Cwd},
	{"pi-coding-agent", lazyregexp.New(`(file://)?(?:[A-Za-z]:)?[/\\][^\s"'<>]*[/\\]node_modules[/\\]@[\w-]+[/\\]pi-coding-agent\b`), "${1}" + transcript.Install},
	{"node_modules", lazyregexp.New(`(file://)?(?:[A-Za-z]:)?[/\\][^\s"'<>]*?([/\\]node_modules[/\\])`), "${1}" + transcript.Install + "${2}"},
	{"//127.0.0.1:", lazyregexp.New(`//127\.0\.0\.1:\d+`), "//127.0.0.1:0"},
}

// A Normalizer rewrites the lines of one process, in order. The zero value is ready to use.
type Normalizer struct {
	// Home and Cwd, if set, become the transcript's placeholders wherever they
	// occur in text. The scratch directories of a live pi are known without them.
	Home, Cwd string
	// Estimates also zeroes pi's own estimates of tokens, which count the
	// characters of the system prompt and so depend on the working directory's path.
	Estimates bool
	// Canonicalizes also applies [CanonicalizeJSON] to each record. It does so first, so the order of keys does not affect the numbering.
	Canonicalizes bool

	names map[string]map[string]int // by class and value
	// Records repeat lines, messages and usages. A name never changes, so their results are cached.
	lines, values textCache
}

// A textCache holds the recent results of a function.
type textCache map[string]string

const maxCachedTexts = 1 << 12

// getOrCompute returns compute(text), from the cache if it is there.
func (c *textCache) getOrCompute(text string, compute func(string) string) string {
	result, isCached := (*c)[text]
	if isCached {
		return result
	}
	result = compute(text)
	if *c == nil {
		*c = textCache{}
	} else if len(*c) == maxCachedTexts {
		clear(*c)
	}
	(*c)[text] = result
	return result
}

// Transcript normalises t with a new [Normalizer].
func Transcript(t *transcript.Transcript) *transcript.Transcript {
	return new(Normalizer).Transcript(t)
}

// Transcript returns a copy of t with every line normalised and no times or probes.
// Two pipes have no common order, so all of stderr becomes one entry, before the exit.
// Entries keep their [transcript.Entry.Line].
func (n *Normalizer) Transcript(t *transcript.Transcript) *transcript.Transcript {
	out := &transcript.Transcript{Header: t.Header, Path: t.Path, TruncatedLine: t.TruncatedLine, Entries: make([]transcript.Entry, 0, len(t.Entries))}
	out.Argv = nil
	for _, arg := range t.Argv {
		out.Argv = append(out.Argv, n.Text(arg))
	}
	var (
		stderr strings.Builder
		last   []transcript.Entry
	)
	for _, e := range t.Entries {
		e.At = 0
		switch e.Kind {
		case transcript.Err:
			if stderr.Len() == 0 && e.Data != "" {
				last = append([]transcript.Entry{e}, last...)
			}
			stderr.WriteString(e.Data)
		case transcript.Exit:
			last = append(last, e)
		case transcript.In, transcript.Out:
			if !IsProbe(e.Data) {
				e.Data = n.Line(e.Data)
				out.Entries = append(out.Entries, e)
			}
		default:
			out.Entries = append(out.Entries, e)
		}
	}
	if stderr.Len() > 0 {
		last[0].Data = n.Text(stderr.String())
	}
	out.Entries = append(out.Entries, last...)
	return out
}

// Line normalises one record or command. Any other line is treated as [Normalizer.Text].
func (n *Normalizer) Line(line string) string { return n.lines.getOrCompute(line, n.rewriteLine) }

func (n *Normalizer) rewriteLine(line string) string {
	if !wire.IsRecord(line) {
		return n.Text(line)
	}
	if n.Canonicalizes {
		line = CanonicalizeJSON(line)
	}
	return n.rewriteJSON(line, true)
}

// rewriteJSON normalises a record, or else an object or an array inside one.
func (n *Normalizer) rewriteJSON(text string, isRecord bool) string {
	r := rewriter{Normalizer: n, line: text}
	r.walk(gjson.Parse(text), isRecord, false)
	if r.copied == 0 {
		return text
	}
	r.splice(len(text), len(text), "")
	return r.out.String()
}

// Text replaces the directories and ports that vary inside free text.
func (n *Normalizer) Text(text string) string {
	if n.Cwd == "" && n.Home == "" && !strings.ContainsAny(text, `/\`) { // every pattern of inText has a separator
		return text
	}
	directories := [][2]string{{n.Cwd, transcript.Cwd}, {n.Home, transcript.Home}}
	if len(n.Home) > len(n.Cwd) { // one may lie inside the other
		directories[0], directories[1] = directories[1], directories[0]
	}
	for _, f := range directories {
		if len(f[0]) > 1 {
			text = strings.ReplaceAll(text, f[0], f[1])
		}
	}
	for _, rule := range inText {
		if strings.Contains(text, rule.hint) {
			text = rule.pattern().ReplaceAllString(text, rule.replacement)
		}
	}
	return text
}

// A rewriter copies a line, and replaces values as it passes them.
type rewriter struct {
	*Normalizer
	line   string
	out    strings.Builder
	copied int
}

func (r *rewriter) walk(parent gjson.Result, top, plain bool) {
	parent.ForEach(func(key, value gjson.Result) bool {
		class := ""
		if !plain {
			class = classOf(parent, key.Str, top)
		}
		switch {
		case key.Str == "durationMs" && r.line[key.Index-1] == ',' && abortedUnstarted(parent):
			r.splice(key.Index-1, value.Index+len(value.Raw), "")
		case class == request && value.Type != gjson.Null:
			r.replace(value, r.name(class, value))
		case value.Type == gjson.JSON && (plain || IsOpaque(key.Str)):
			r.walk(value, false, true)
		case value.Type == gjson.JSON:
			if after := r.values.getOrCompute(value.Raw, func(raw string) string { return r.rewriteJSON(raw, false) }); after != value.Raw {
				r.replace(value, after)
			}
		case value.Type != gjson.String && value.Type != gjson.Number:
		case value.Type == gjson.Number && (class == instant || class == guess && r.Estimates):
			r.replace(value, "0")
		case class == instant:
			r.replace(value, `"<time>"`)
		case class == id || class == call || class == path && absolute().MatchString(value.Str):
			r.replace(value, r.name(class, value))
		case value.Type == gjson.String:
			before := wire.Unquote(value.Raw)
			if after := r.Text(before); after != before {
				r.replace(value, wire.Quote(after))
			}
		}
		return true
	})
}

// abortedUnstarted reports whether a message is a response that was aborted before it began.
// pi gives it a durationMs only if the clock did not tick while it was being made.
func abortedUnstarted(message gjson.Result) bool {
	return message.Get("role").Str == wire.RoleAssistant && message.Get("content").Raw == "[]" &&
		strings.Contains(message.Get("errorMessage").Str, "aborted")
}

func (r *rewriter) replace(value gjson.Result, with string) {
	r.splice(value.Index, value.Index+len(value.Raw), with)
}

// splice copies the line up to start, and writes replacement for line[start:end].
func (r *rewriter) splice(start, end int, replacement string) {
	r.out.Grow(len(r.line) - r.copied + len(replacement) - (end - start))
	r.out.WriteString(r.line[r.copied:start])
	r.out.WriteString(replacement)
	r.copied = end
}

func classOf(parent gjson.Result, key string, top bool) string {
	if key != "id" {
		return classes[key]
	}
	switch typ := parent.Get("type").Str; {
	case typ == "toolCall" || typ == wire.ToolCallStart:
		return call
	case typ == wire.TypeUIRequest || typ == wire.CmdUIResponse || typ == wire.TypeSession:
		return id
	case parent.Get("status").Exists() && parent.Get("name").Exists() && parent.Get("durationMs").Exists(): // an element of nestedCalls
		return call
	case top:
		return request
	case parent.Get("parentId").Exists(): // an entry of the session; a model's id stays
		return id
	}
	return ""
}

// name returns the JSON that stands for value. A number stays a number, except as a request's id.
func (n *Normalizer) name(class string, value gjson.Result) string {
	if n.names == nil {
		n.names = map[string]map[string]int{request: {}, id: {}, call: {}, path: {}}
	}
	names := n.names[class]
	if names[value.Raw] == 0 {
		names[value.Raw] = len(names) + 1
	}
	number := strconv.Itoa(names[value.Raw])
	if value.Type == gjson.Number && class != request {
		return number
	}
	return `"<` + class + " " + number + `>"`
}
