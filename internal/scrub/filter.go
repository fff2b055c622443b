package scrub

import (
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/entryline"
	"github.com/pirig/pirig/transcript"
)

// A filter scrubs a stream of entries. A partial secret cannot be detected, so
// it queues the entries of an open [span], and those that follow them.
type filter struct {
	*Scrubber
	emit func(transcript.Entry)
	// emitRecord, if it is not nil, replaces emit for an entry that needs no edit and satisfies [filter.canEmbed].
	// Its line is segments followed by e.Data.
	emitRecord func(e transcript.Entry, segments []segment)
	// keepOrder is for a transcript that is already complete. Without it, notes and
	// finished messages are emitted before queued entries.
	keepOrder bool
	// usesGeneralPath disables [deltaTemplate] and [snapshotTable], for tests that compare the output.
	usesGeneralPath bool

	openSpans map[string]*span
	queue     []pendingEntry
	stderr    transcript.Entry // the unterminated last line
}

// A pendingEntry is an entry in the queue of a [filter].
type pendingEntry struct {
	transcript.Entry
	segments     []segment // the compressed start of the line; Data is the remainder
	line         string    // the complete line, if it has segments and [filter.keepsLines]
	recordOffset int       // where the record starts in the line
	span         *span
	delta        chunk
	template     *deltaTemplate // of the line, or nil
	isEmbeddable bool           // the line is a valid record and satisfies [filter.canEmbed]
}

func newFilter(s *Scrubber, emit func(transcript.Entry)) *filter {
	return &filter{Scrubber: s, emit: emit, openSpans: map[string]*span{}}
}

// getLine returns the complete line of the entry.
func (p *pendingEntry) getLine() string {
	if p.line != "" {
		return p.line
	}
	return expandLine(p.segments, p.Data)
}

// keepsLines reports whether the queue keeps complete lines. Without emitRecord, the transcript is in memory anyway.
func (f *filter) keepsLines() bool { return f.emitRecord == nil }

// canEmbed reports whether e, if it is a valid record, can be passed to [filter.emitRecord].
func (f *filter) canEmbed(e transcript.Entry) bool {
	return f.emitRecord != nil && e.End == transcript.LF && entryline.CanEmbed(e.Data)
}

func (f *filter) pushEntry(e transcript.Entry) {
	f.line = e.Line
	switch e.Kind {
	case transcript.In, transcript.Out:
		f.pushLine(e)
	case transcript.Err:
		f.pushStderr(e)
	case transcript.Exit:
		f.flushAll()
		f.emit(e)
	case transcript.Note:
		if !f.keepOrder {
			e.Data = f.Text(e.Data)
			f.emit(e)
			return
		}
		fallthrough
	default:
		f.pushText(e, false)
	}
	if len(f.openSpans) == 0 {
		f.flushClosed()
	}
}

func (f *filter) pushText(e transcript.Entry, truncated bool) {
	f.registerLines(e.Data, truncated)
	f.queue = append(f.queue, pendingEntry{Entry: e, recordOffset: len(e.Data)})
}

// maxStderrLine is how many bytes of an unterminated line of stderr are buffered.
const maxStderrLine = 64 << 10

func (f *filter) pushStderr(e transcript.Entry) {
	text := f.stderr.Data + e.Data
	split := strings.LastIndexByte(text, '\n') + 1
	if len(text)-split > maxStderrLine {
		// Split far from the end, and not inside a complete secret.
		f.registerText(text, false)
		split = len(text) - maxStderrLine/2
		for _, found := range f.findEdits(text) {
			if found.start < split && split < found.end {
				split = found.end
			}
		}
	}
	f.stderr = e
	e.Data, f.stderr.Data = text[:split], text[split:]
	if split > 0 {
		f.pushText(e, false)
	}
}

// openSpan returns the open span with this name, creating it if necessary.
func (f *filter) openSpan(name string) *span {
	if f.openSpans[name] == nil {
		f.openSpans[name] = &span{}
	}
	return f.openSpans[name]
}

func (f *filter) closeSpan(name string, truncated bool) {
	if sp := f.openSpans[name]; sp != nil {
		delete(f.openSpans, name)
		sp.closeStreams(f.Scrubber, truncated)
	}
}

// maxPartialResults is how many bytes of a running tool's partial results are queued.
const maxPartialResults = 8 << 20

// limitPartialResults emits a tool's earlier partial results when they exceed
// [maxPartialResults]. The latest one has completed any secret that they end in.
func (f *filter) limitPartialResults(sp *span, recordSize int) {
	sp.queuedSize += recordSize
	if sp.queuedSize > maxPartialResults && !f.keepOrder {
		sp.queuedSize, sp.closed = 0, true
		f.flushClosed()
		sp.closed = false
	}
}

// flushAll emits every queued entry at the end of the input.
func (f *filter) flushAll() {
	for name := range f.openSpans {
		f.closeSpan(name, true)
	}
	if f.stderr.Data != "" {
		f.pushText(f.stderr, true)
		f.stderr.Data = ""
	}
	f.flushClosed()
}

// flushClosed emits every queued entry that does not belong to an open span.
func (f *filter) flushClosed() {
	if len(f.queue) > 0 && !f.keepOrder {
		f.registerFiles()
	}
	f.queue = slices.DeleteFunc(f.queue, func(pending pendingEntry) bool {
		if pending.span != nil && !pending.span.closed {
			return false
		}
		if pending.span != nil {
			pending.span.resolveEdits(f.Scrubber)
		}
		isEdited := f.emitScrubbed(pending)
		if pending.template != nil {
			f.emitMatches(pending, !isEdited)
		}
		return true
	})
}

// emitScrubbed emits pending with its edits, and reports whether it has any.
func (f *filter) emitScrubbed(pending pendingEntry) (isEdited bool) {
	if pending.segments != nil && pending.span.areSnapshotsClean(pending.segments) && len(f.findLineEdits(pending, omitSnapshots(pending.segments, pending.Data))) == 0 {
		f.emitUnchanged(pending)
		return false
	}
	pending.segments, pending.Data = nil, pending.getLine()
	edits := f.findLineEdits(pending, pending.Data)
	if len(edits) == 0 {
		f.emitUnchanged(pending)
		return false
	}
	f.line = pending.Line
	pending.Data = f.applyEdits(pending.Data, edits)
	f.emit(pending.Entry)
	return true
}

func (f *filter) emitUnchanged(pending pendingEntry) {
	if pending.isEmbeddable {
		f.emitRecord(pending.Entry, pending.segments)
		return
	}
	pending.Data = pending.getLine()
	f.emit(pending.Entry)
}

// findLineEdits returns the edits for line, which is the text of pending.
func (f *filter) findLineEdits(pending pendingEntry, line string) []edit {
	findTokenEdits := f.findValueEdits
	if pending.span != nil {
		findTokenEdits = func(t token, text string) []edit { return pending.span.findEdits(f.Scrubber, pending.delta, t, text) }
	}
	offset := pending.recordOffset
	return appendShifted(f.findEdits(line[:offset]), findJSONEdits(line[offset:], findTokenEdits), offset)
}
