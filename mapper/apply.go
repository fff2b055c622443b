package mapper

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// Apply processes the next record. For responses, use [Turn.Ack] and [Turn.Probed].
// A record of an unknown type, or without the fields that its event needs, gives no event.
func (t *Turn) Apply(r Record) {
	if slices.Contains(t.session.Forward, r.Type) {
		t.sendEvent(Event{Kind: Forwarded, Text: string(r.Line)})
	}
	switch r.Type {
	case wire.TypeMessageUpdate:
		t.applyUpdate(r)
	case wire.TypeMessageStart:
		if r.Text("message.role") == wire.RoleAssistant {
			t.flushSurrogates()
			t.text.blocks, t.thinking.blocks, t.inMessage = nil, nil, true
		}
	case wire.TypeMessageEnd:
		t.endMessage(r)
	case wire.TypeTurnEnd:
		t.endMessage(r)
		t.sendUsage(r.get("message.usage"))
	case wire.TypeToolStart:
		t.sendToolEvent(ToolCall, r, Tool{Name: r.Text("toolName"), Arguments: wire.Raw(cmp.Or(r.get("args").Raw, "{}"))})
	case wire.TypeToolEnd:
		t.sendToolEvent(ToolResult, r, Tool{Result: wire.Raw(cmp.Or(r.get("result").Raw, "null")), IsError: r.is("isError")})
	default:
		t.applyLifecycleRecord(r)
	}
}

// applyLifecycleRecord processes the records that start and end runs, retries and compactions.
func (t *Turn) applyLifecycleRecord(r Record) {
	if !t.run.ApplyRecord(string(r.Line)) {
		return
	}
	switch r.Type {
	case wire.TypeAgentSettled:
		t.session.sendsAgentSettled = true
		if t.run.Started && r.is("aborted") && t.stopReason == wire.StopError {
			t.stopReason = wire.StopAborted
		}
	case wire.TypeRetryStart:
		t.sendEvent(Event{
			Kind: Retry, Attempt: int(r.get("attempt").Int()), DelayMs: int(r.get("delayMs").Int()),
			Message: r.Text("errorMessage"), Discard: t.discardText(),
		})
	case wire.TypeCompactionEnd:
		t.applyCompactionEnd(r)
	}
	t.interrupted = t.interrupted || t.cancelled && t.IsActive()
	t.InvalidateProbe()
}

func (t *Turn) applyCompactionEnd(r Record) {
	errorMessage := r.Text("errorMessage")
	e := Event{Kind: Compaction, Reason: Reason(r.Text("reason")), Failed: errorMessage != "" || r.is("aborted")}
	if r.is("willRetry") && (t.stopReason == wire.StopError || t.stopReason == wire.StopLength) {
		e.Discard = t.discardText()
	}
	if errorMessage != "" && t.stopReason == wire.StopError {
		t.errorMessage = strings.TrimSpace(t.errorMessage + "\n" + errorMessage)
	}
	t.sendEvent(e)
}

func (t *Turn) applyUpdate(r Record) {
	const contentIndexPath, contentPath = "assistantMessageEvent.contentIndex", "assistantMessageEvent.content"
	switch r.update {
	case wire.TextDelta:
		t.appendDelta(&t.text, r.delta)
	case wire.ThinkingDelta:
		t.appendDelta(&t.thinking, r.delta)
	case wire.TextStart:
		t.startBlock(&t.text, r.get(contentIndexPath).Int())
	case wire.ThinkingStart:
		t.startBlock(&t.thinking, r.get(contentIndexPath).Int())
	case wire.TextEnd:
		t.endBlock(&t.text, r.get(contentIndexPath).Int(), r.get(contentPath))
	case wire.ThinkingEnd:
		t.endBlock(&t.thinking, r.get(contentIndexPath).Int(), r.get(contentPath))
	case "done":
		t.stopReason, t.errorMessage = r.Text("assistantMessageEvent.reason"), ""
	case "error":
		t.stopReason = cmp.Or(r.Text("assistantMessageEvent.reason"), wire.StopError)
		t.errorMessage = r.Text("assistantMessageEvent.error.errorMessage")
	}
	if r.update == wire.TextStart || r.update == wire.ThinkingStart || r.update == wire.ToolCallStart {
		t.session.sendsAgentSettled = t.session.sendsAgentSettled || !r.get("message").Exists() // see [wire.LeanUpdates]
	}
}

// endMessage takes the stop reason and the final content from a record that carries a complete assistant message.
func (t *Turn) endMessage(r Record) {
	if r.Text("message.role") != wire.RoleAssistant {
		return
	}
	if stopReason := r.Text("message.stopReason"); stopReason != "" {
		t.stopReason, t.errorMessage = stopReason, r.Text("message.errorMessage")
	}
	if content := r.get("message.content"); t.inMessage && content.IsArray() {
		t.reconcileMessage(content)
	}
	t.inMessage = false
	t.flushSurrogates()
}

func (t *Turn) sendUsage(u gjson.Result) {
	if !u.IsObject() {
		return
	}
	t.sendEvent(Event{Kind: UsageUpdate, Usage: &Usage{
		Size: t.session.ContextWindow, Used: int(u.Get("totalTokens").Int()),
		TokensIn: int(u.Get("input").Int()), TokensOut: int(u.Get("output").Int()), Cost: u.Get("cost.total").Num,
	}})
}

func (t *Turn) sendToolEvent(kind Kind, r Record, tool Tool) {
	if id := r.get("toolCallId"); id.Type == gjson.String {
		tool.ID, tool.ParentID = wire.Unquote(id.Raw), r.Text("parentToolCallId")
		t.sendEvent(Event{Kind: kind, Tool: &tool})
	}
}
