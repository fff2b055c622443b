package scrub

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A deltaTemplate is the part of a message_update that precedes the text of its delta. Consecutive
// deltas share it, so the filter parses, searches and stores it once. The output is the same without templates.
type deltaTemplate struct {
	prefix       string
	contentIndex int
	streamKey    string
	matches      []templateMatch // the entries that directly follow the one that the template was made from
}

// A templateMatch is a queued line of stdout that consists of a template and a delta.
type templateMatch struct {
	at           time.Duration
	lineNumber   int
	data         string // without the prefix, unless [filter.keepsLines]
	delta        chunk
	isEmbeddable bool
}

// maxTemplateMatches limits the size of [deltaTemplate.matches], which is copied whenever it grows.
const maxTemplateMatches = 256

// newDeltaTemplate returns the template of a valid message_update, or nil if its only delta is not its last value.
func newDeltaTemplate(record string, delta gjson.Result, contentIndex int, streamKey string) *deltaTemplate {
	prefix := record[:delta.Index]
	if record[delta.Index+len(delta.Raw):] != "}}" || !strings.HasSuffix(prefix, `"delta":`) || strings.Count(prefix, `"delta"`) > 1 {
		return nil
	}
	return &deltaTemplate{prefix: prefix, contentIndex: contentIndex, streamKey: streamKey}
}

// parseDelta returns the text of the delta, if line is the template followed by a string that is not empty.
func (t *deltaTemplate) parseDelta(line string) (text string, ok bool) {
	rest, hasPrefix := strings.CutPrefix(line, t.prefix)
	if !hasPrefix || !strings.HasPrefix(rest, `"`) || !strings.HasSuffix(rest, `"}}`) {
		return "", false
	}
	quoted := strings.TrimSuffix(rest, "}}")
	text = wire.Unquote(quoted)
	return text, text != "" && gjson.Valid(quoted)
}

// pushFromTemplate is [filter.pushLine] for a line that matches the template of the last queued entry. It reports whether e does.
func (f *filter) pushFromTemplate(e transcript.Entry) bool {
	if len(f.queue) == 0 || e.Kind != transcript.Out || f.usesGeneralPath {
		return false
	}
	last := &f.queue[len(f.queue)-1]
	t := last.template
	if t == nil || last.span.closed || e.End != last.End || len(t.matches) == maxTemplateMatches {
		return false
	}
	text, ok := t.parseDelta(e.Data)
	if !ok {
		return false
	}
	last.span.lastRecord = e.Data
	match := templateMatch{e.At, e.Line, e.Data, last.span.addDelta(t.contentIndex, t.streamKey, text), f.canEmbed(e)}
	if !f.keepsLines() {
		match.data = strings.Clone(e.Data[len(t.prefix):])
	}
	t.matches = append(t.matches, match)
	return true
}

// emitMatches emits the matches of first's template. isPrefixClean means that first needed no edit.
func (f *filter) emitMatches(first pendingEntry, isPrefixClean bool) {
	pending := pendingEntry{Entry: first.Entry, span: first.span}
	if !f.keepsLines() {
		pending.segments = []segment{{snapshot: &snapshot{text: first.template.prefix}, length: len(first.template.prefix)}}
	}
	for _, match := range first.template.matches {
		pending.At, pending.Line, pending.Data, pending.delta, pending.isEmbeddable = match.at, match.lineNumber, match.data, match.delta, match.isEmbeddable
		if isPrefixClean && len(match.delta.getEdits()) == 0 {
			f.emitUnchanged(pending)
		} else if !f.emitScrubbed(pending) {
			isPrefixClean = true
		}
	}
}
