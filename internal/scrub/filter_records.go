package scrub

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

const messageSpan = "message"

// cutRecord equals [wire.CutRecord], and is faster for a line that repeats the open message.
func (f *filter) cutRecord(line string) (noise, record string) {
	if sp := f.openSpans[messageSpan]; sp != nil && len(sp.snapshots) > 0 && strings.HasPrefix(line, "{") && sp.snapshots.isRecord(line) {
		return "", line
	}
	return wire.CutRecord(line)
}

// pushLine takes a line of stdin or stdout, and assigns it to its span.
func (f *filter) pushLine(e transcript.Entry) {
	if f.pushFromTemplate(e) {
		return
	}
	noise, record := f.cutRecord(e.Data)
	f.registerLines(noise, record == "" && e.End == transcript.Unended)
	recordType := ""
	if e.Kind == transcript.Out {
		recordType = wire.TypeOf(record)
	}
	if recordType != wire.TypeMessageUpdate { // that is always the assistant's
		record = f.removeSystemPrompt(record)
	}
	e.Data = noise + record
	pending := pendingEntry{Entry: e, recordOffset: len(noise), isEmbeddable: noise == "" && f.canEmbed(e)}

	getField := func(path string) string { return gjson.Get(record, path).String() }
	switch recordType {
	case wire.TypeMessageStart:
		if getField("message.role") == wire.RoleAssistant {
			f.closeSpan(messageSpan, true)
			pending.span = f.openSpan(messageSpan)
		}
	case wire.TypeMessageUpdate:
		pending.span = f.openSpan(messageSpan)
		pending.delta, pending.template = pending.span.addUpdate(record)
		if f.keepsLines() {
			pending.line = e.Data
		}
		if !f.usesGeneralPath {
			pending.segments, pending.Data = pending.span.snapshots.compressLine(e.Data, len(noise))
		}
	case wire.TypeMessageEnd:
		if getField("message.role") == wire.RoleAssistant {
			stopReason := getField("message.stopReason")
			f.closeSpan(messageSpan, stopReason != wire.StopDone && stopReason != wire.StopToolUse)
		}
	case wire.TypeToolUpdate:
		pending.span = f.openSpan("tool " + getField("toolCallId"))
		f.registerJSON(record, false)
		f.limitPartialResults(pending.span, len(record))
	case wire.TypeToolEnd:
		f.closeSpan("tool "+getField("toolCallId"), getField("isError") == "true")
	case wire.TypeBashUpdate:
		pending.span = f.openSpan("bash " + getField("id"))
		pending.delta = pending.span.addDelta(0, "", wire.StringAt(record, "delta"))
	case wire.TypeResponse:
		if getField("command") == wire.CmdBash {
			f.closeSpan("bash "+getField("id"), getField("data.cancelled") == "true")
		}
	}
	if pending.span == nil {
		f.registerJSON(record, false)
	} else {
		pending.span.lastRecord = record
	}
	f.queue = append(f.queue, pending)
	if recordType == wire.TypeMessageEnd && !f.keepOrder {
		f.flushClosed()
	}
}
