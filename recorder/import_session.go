package recorder

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/pi/sessionfile"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// convertSession returns the events that pi wrote on stdout while it wrote the current branch of a session file.
func (im *importer) convertSession(contents sessionfile.Contents) []transcript.Entry {
	for _, line := range contents.SkippedLines {
		im.note("%s:%d: the line is not a JSON object and was omitted, as pi does", im.path, line)
	}
	branch := sessionfile.FindBranch(contents.Entries)
	if root := branch[0]; root.ParentID != "" {
		im.note("%s:%d: the entry's parent %.40q is missing, so the conversation starts here, as in pi", im.path, root.Line, root.ParentID)
	}
	if count := len(contents.Entries) - len(branch); count > 0 {
		im.note("entries on abandoned branches, which were omitted: %d", count)
	}
	b, omittedCounts := &eventBuilder{start: contents.Header.Get("timestamp").Time()}, map[string]int{}
	isReferenced := findReferencedIDs(branch)
	if first := branch[0].Get("timestamp").Time(); !first.IsZero() && first.Before(b.start) {
		b.start = first // a fork has a new header and the entries of its source
	}
	for i, e := range branch {
		message := storedMessage{Message: record.ParseMessage(e.GetMessage())}
		if isReferenced[e.ID] {
			message.entryID = e.ID
		}
		b.seek(e)
		switch {
		case message.Role == wire.RoleSystem || message.Role == record.RoleCustom:
			b.addContextMessage(message)
		case message.Role == wire.RoleUser:
			b.addUserMessage(message)
		case message.Role == wire.RoleAssistant:
			b.addAssistantMessage(message)
		case message.Role == wire.RoleToolResult:
			b.addToolResult(message)
		case e.Type == record.EntryCompaction:
			reason := b.addCompaction(e, findFirstKeptID(branch[:i], e), findNextRole(branch[i:]) == wire.RoleAssistant)
			im.note("%s:%d: a session file does not have the reason for a compaction; %q was inferred", im.path, e.Line, reason)
		case e.Type == record.EntryContextEdit:
			b.edits = append(b.edits, e.Raw)
		case e.Type != record.EntryModelChange && e.Type != record.EntryThinkingLevel: // each assistant message names its model and level
			omittedCounts[cmp.Or(message.Role, e.Type)]++
		}
	}
	b.settle()
	b.emitPendingContext()
	for _, kind := range slices.Sorted(maps.Keys(omittedCounts)) {
		im.note("entries of type %.40q, which were omitted: %d", kind, omittedCounts[kind])
	}
	return b.output
}

// findNextRole returns the role of the first user or assistant message, or "".
func findNextRole(entries []sessionfile.Entry) string {
	for _, e := range entries {
		if role := e.Get("message.role").Str; role == wire.RoleUser || role == wire.RoleAssistant {
			return role
		}
	}
	return ""
}

// findFirstKeptID returns the id of the first message in history that a compaction keeps, or "".
func findFirstKeptID(history []sessionfile.Entry, compaction sessionfile.Entry) string {
	isKept, keptID := false, compaction.Get("firstKeptEntryId").Str
	for _, e := range history {
		isKept = isKept || e.ID == keptID
		if isKept && slices.Contains(importedRoles, wire.StringAt(string(e.GetMessage()), "role")) {
			return e.ID
		}
	}
	return ""
}

var importedRoles = []string{wire.RoleSystem, record.RoleCustom, wire.RoleUser, wire.RoleAssistant, wire.RoleToolResult}

// findReferencedIDs returns the ids of the entries that a compaction or a context edit refers to.
func findReferencedIDs(branch []sessionfile.Entry) map[string]bool {
	isReferenced := map[string]bool{}
	for i, e := range branch {
		switch e.Type {
		case record.EntryCompaction:
			isReferenced[findFirstKeptID(branch[:i], e)] = true
		case record.EntryContextEdit:
			isReferenced[e.Get("targetId").Str] = true
		}
	}
	return isReferenced
}

// A storedMessage is a message, and the id of its entry if another entry refers to that.
type storedMessage struct {
	*record.Message
	entryID string
}

// An eventBuilder converts finished messages back into events. What ends a step depends
// on the next entry, so each method first closes what the previous one left open.
type eventBuilder struct {
	output    []transcript.Entry
	start     time.Time
	now, next transcript.Entry // the time and the line of the previous message, and of the current entry

	isBusy, isInRun, isInTurn bool
	messages                  []wire.Raw     // of the open run
	response                  record.Message // the assistant message of the latest turn, or zero
	attempt                   int            // of a retry

	// These have been read and not yet emitted.
	context, results []storedMessage
	edits            []wire.Raw
}

func (b *eventBuilder) seek(e sessionfile.Entry) {
	b.next = transcript.Entry{Kind: transcript.Out, At: b.next.At, Line: e.Line}
	if at := e.Get("timestamp").Time(); !b.start.IsZero() && !at.IsZero() {
		b.next.At = max(b.next.At, min(at.Sub(b.start), 100*365*24*time.Hour))
	}
	b.now = cmp.Or(b.now, b.next)
}

func (b *eventBuilder) emitLine(line string) {
	b.now.Data = line
	b.output = append(b.output, b.now)
}

func (b *eventBuilder) emit[T any](recordType string, fields T) {
	b.emitLine(record.EncodeEvent(recordType, fields))
}

func (b *eventBuilder) emitMessages(messages ...storedMessage) {
	for _, message := range messages {
		b.emit(wire.TypeMessageStart, record.MessageEvent{Message: message.Raw})
		b.endMessage(message)
	}
}

func (b *eventBuilder) endMessage(message storedMessage) {
	if message.entryID != "" {
		b.output = append(b.output, transcript.Entry{At: b.now.At, Kind: transcript.Note, Topic: transcript.NoteEntry, Data: message.entryID})
	}
	b.emit(wire.TypeMessageEnd, record.MessageEvent{Message: message.Raw})
	b.messages = append(b.messages, message.Raw)
}

// addContextMessage adds a system or custom message. Unless a turn waits for its response, it belongs to the next one.
func (b *eventBuilder) addContextMessage(message storedMessage) {
	b.context = append(b.context, message)
	if b.isInTurn && b.response.Raw == "" {
		b.emitPendingContext()
	}
}

func (b *eventBuilder) emitPendingContext() {
	b.emitMessages(b.context...)
	b.context = nil
}

func (b *eventBuilder) addUserMessage(message storedMessage) {
	switch {
	case b.isInTurn && b.response.Raw == "": // a second message before any response
	case b.isInRun && b.response.StopReason == wire.StopToolUse && len(b.results) > 0:
		b.emit(wire.TypeQueueUpdate, record.Queues{Steering: []wire.Text{wire.Text(message.GetText())}})
		b.emitLine(encodeAck(b.next.Line, wire.CmdSteer, record.Queued, wire.Newest))
		b.beginTurn()
		b.emit(wire.TypeQueueUpdate, record.Queues{})
	default:
		b.settle()
		b.now = b.next
		b.beginTurn()
	}
	b.emitMessages(message)
}

func (b *eventBuilder) addAssistantMessage(message storedMessage) {
	const defaultMaxRetries = 3 // a session file does not have pi's setting
	if b.isInRun && b.response.StopReason == wire.StopError {
		b.endRun(true)
		b.attempt++
		delay := max(gjson.Get(string(message.Raw), "timestamp").Int()-b.start.Add(b.now.At).UnixMilli(), 0)
		b.emit(wire.TypeRetryStart, record.RetryStart{Attempt: b.attempt, MaxAttempts: max(b.attempt, defaultMaxRetries), DelayMs: delay, ErrorMessage: wire.Text(b.response.ErrorMessage)})
		b.emitEdits()
	} else if b.response.Raw != "" && b.response.StopReason != wire.StopToolUse {
		b.endRun(false)
	}
	if !b.isInTurn || b.response.Raw != "" {
		b.beginTurn()
	}
	pending, _ := sjson.SetRaw(string(message.Raw), "content", "[]")
	pending, _ = sjson.Delete(pending, "errorMessage")
	pending, _ = sjson.Set(pending, "stopReason", "pending")
	b.emit(wire.TypeMessageStart, record.MessageEvent{Message: wire.Raw(pending)})
	b.now, b.response = b.next, *message.Message
	for i, block := range message.Content.Array() {
		b.streamBlock(i, block.Raw)
	}
	b.endMessage(message)
	if b.attempt > 0 && message.StopReason != wire.StopError {
		b.emit(wire.TypeRetryEnd, record.RetryEnd{Success: true, Attempt: b.attempt})
		b.attempt = 0
	}
}

// streamBlock emits one content block, with a delta for each line of its text.
func (b *eventBuilder) streamBlock(index int, block string) {
	update := func(eventType string, event record.DeltaEvent) {
		event.Type, event.ContentIndex = eventType, index
		b.emit(wire.TypeMessageUpdate, record.MessageUpdate{Usage: record.GetRaw(b.response.Raw, "usage"), Event: event})
	}
	switch blockType := wire.TypeOf(block); blockType {
	case record.BlockText, record.BlockThinking:
		update(blockType+"_start", record.DeltaEvent{})
		for line := range strings.Lines(wire.StringAt(block, blockType)) {
			update(blockType+"_delta", record.DeltaEvent{Delta: new(wire.Text(line))})
		}
		update(blockType+"_end", record.DeltaEvent{Content: new(getText(block, blockType))})
	case record.BlockToolCall:
		update(wire.ToolCallStart, record.DeltaEvent{ID: new(getText(block, "id")), ToolName: new(getText(block, "name"))})
		update(wire.ToolCallDelta, record.DeltaEvent{Delta: new(wire.Text(record.GetRaw(block, "arguments")))})
		update(wire.ToolCallEnd, record.DeltaEvent{})
		last := &b.output[len(b.output)-1]
		last.Data, _ = sjson.SetRaw(last.Data, "assistantMessageEvent.toolCall", block) // keeps the members that record.Block lacks
	}
}

func getText[T ~string](object T, path string) wire.Text {
	return wire.Text(wire.StringAt(string(object), path))
}

func (b *eventBuilder) addToolResult(message storedMessage) {
	if len(b.results) == 0 {
		for _, call := range b.response.GetBlocks(record.BlockToolCall) {
			b.emit(wire.TypeToolStart, record.ToolEvent{ToolCallID: getText(call.Raw, "id"), ToolName: getText(call.Raw, "name"), Args: record.GetRaw(call.Raw, "arguments")})
		}
	}
	b.now, b.results = b.next, append(b.results, message)
}

func (b *eventBuilder) beginTurn() {
	b.endTurn()
	if !b.isInRun {
		b.emitLine(record.EncodeType(wire.TypeAgentStart))
		b.messages = nil
	}
	b.emitLine(record.EncodeType(wire.TypeTurnStart))
	b.emitPendingContext()
	b.isBusy, b.isInRun, b.isInTurn, b.response = true, true, true, record.Message{}
}

func (b *eventBuilder) endTurn() {
	if b.isInTurn && b.response.Raw != "" {
		for _, message := range b.results {
			b.emit(wire.TypeToolEnd, record.ToolEvent{
				ToolCallID: getText(message.Raw, "toolCallId"), ToolName: getText(message.Raw, "toolName"),
				Result: record.CopyMembers(message.Raw, "content", "details"), IsError: new(record.GetRaw(message.Raw, "isError") == "true"),
			})
		}
		b.emitMessages(b.results...)
		b.emit(wire.TypeTurnEnd, record.TurnEnd{Message: b.response.Raw, ToolResults: b.messages[len(b.messages)-len(b.results):]})
	}
	b.isInTurn, b.results = false, nil
}

func (b *eventBuilder) endRun(willRetry bool) {
	b.endTurn()
	if b.isInRun {
		b.emit(wire.TypeAgentEnd, record.AgentEnd{Messages: b.messages, WillRetry: willRetry})
	}
	if b.attempt > 0 && !willRetry {
		b.emit(wire.TypeRetryEnd, record.RetryEnd{Attempt: b.attempt, FinalError: wire.Text(b.response.ErrorMessage)})
		b.attempt = 0
	}
	b.isInRun = false
}

func (b *eventBuilder) emitEdits() {
	for _, entry := range b.edits {
		b.emit(wire.TypeEntryAppended, record.EntryAppended{Entry: entry})
	}
	b.edits = nil
}

// addCompaction emits a compaction, and returns its reason. runContinues means that an assistant message follows it before the next user message.
func (b *eventBuilder) addCompaction(e sessionfile.Entry, firstKeptID string, runContinues bool) string {
	isOverflow, reason := runContinues && b.response.StopReason != wire.StopToolUse, "threshold"
	if isOverflow {
		reason = "overflow"
	}
	b.endTurn()
	if isOverflow || !runContinues {
		b.endRun(false)
	}
	b.emitPendingContext()
	b.emitEdits()
	b.emit(wire.TypeCompactionStart, record.CompactionStart{Reason: reason})
	b.now = b.next
	result, _ := sjson.Set(string(record.CopyMembers(e.Raw, "summary", "firstKeptEntryId", "tokensBefore", "usage", "details")), "firstKeptEntryId", firstKeptID)
	b.emit(wire.TypeCompactionEnd, record.CompactionEnd{Reason: reason, Result: wire.Raw(result), WillRetry: isOverflow})
	return reason
}

func (b *eventBuilder) settle() {
	b.endRun(false)
	b.emitEdits()
	isAborted := b.response.StopReason == wire.StopAborted
	if b.isBusy {
		b.emit(wire.TypeAgentSettled, record.AgentSettled{Aborted: &isAborted})
	}
	if b.isBusy && isAborted {
		b.emitLine(encodeAck(b.now.Line, wire.CmdAbort, "", wire.Newest))
	}
	b.isBusy = false
}
