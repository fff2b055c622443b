package acp

import (
	"cmp"
	"fmt"
	"regexp"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

const compactedNotice = "The conversation was compacted."

var stopReasons = map[mapper.Reason]sdk.StopReason{
	mapper.Completed: sdk.StopReasonEndTurn,
	mapper.MaxTurns:  sdk.StopReasonMaxTokens,
	mapper.Cancelled: sdk.StopReasonCancelled,
}

// pi reports a refusal as an error. The provider's own reason is in rawStopReason or, on older pi, in the error message.
var (
	refusalStopReason = regexp.MustCompile(`(?i)^(refusal|sensitive|(incomplete\.)?content_filter(ed)?|guardrail_intervened|(image_)?(safety|prohibited_content|recitation)|blocklist|spii)$`)
	refusalMessage    = regexp.MustCompile(`^(Provider finish_reason: content_filter|The model refused to complete the request)$`)
)

// forwardedRecords are the types that [turnStream.handleRecord] needs.
var forwardedRecords = []string{wire.TypeToolUpdate, wire.TypeUIRequest, wire.TypeSessionInfoChanged, wire.TypeMessageEnd, wire.TypeCompactionEnd}

// A turnStream translates the events of one turn to session updates.
type turnStream struct {
	*session
	sendText  func(sdk.SessionUpdate)
	calls     *toolCalls
	messageID string
	isRefusal bool // the last assistant message was one
}

// streamTurn sends a turn's events to the client, and returns how the turn ended.
func (s *session) streamTurn(turn *client.Turn, sendText func(sdk.SessionUpdate)) (sdk.StopReason, error) {
	stream := turnStream{session: s, sendText: sendText, calls: s.newToolCalls(&s.toolCallIDs), messageID: s.newID("message")}
	for e := range turn.Events() {
		stream.handleEvent(e)
	}
	stream.calls.abandon()
	reason, err := turn.Wait()
	if reason == mapper.Failed && stream.isRefusal && s.pi.Err() == nil {
		s.notice(s.send, sdk.NoticeSeverityWarning, err.Error()) // the provider's explanation
		return sdk.StopReasonRefusal, nil
	}
	return stopReasons[reason], convertError(err)
}

func (t *turnStream) handleEvent(e mapper.Event) {
	switch e.Kind {
	case mapper.TextDelta:
		if e.Discard != "" { // ACP cannot retract text, so its replacement is a new message
			t.messageID = t.newID("message")
		}
		sendChunks(t.sendText, agentChunk, t.messageID, sdk.TextBlock(e.Text))
	case mapper.Thought:
		sendChunks(t.send, thoughtChunk, t.messageID, sdk.TextBlock(e.Text))
	case mapper.ToolCall:
		t.calls.start(e.Tool.ID, e.Tool.Name, string(e.Tool.Arguments))
	case mapper.ToolResult:
		t.calls.end(e.Tool.ID, string(e.Tool.Result), e.Tool.IsError)
	case mapper.UsageUpdate: // it ends each response of the model
		t.messageID = t.newID("message")
		if e.Usage.Used > 0 { // a failed response has no token count
			t.updateUsage(t.send, func(u *usage) { *u = usage{e.Usage.Used, e.Usage.Size, u.cost + e.Usage.Cost} })
		}
	case mapper.Retry:
		t.messageID = t.newID("message")
		t.notice(t.send, sdk.NoticeSeverityWarning, fmt.Sprintf("Trying again (attempt %d): %s", e.Attempt, e.Message))
	case mapper.Compaction:
		if e.Failed {
			t.notice(t.send, sdk.NoticeSeverityWarning, "The conversation could not be compacted.")
		} else {
			t.notice(t.send, sdk.NoticeSeverityInfo, compactedNotice)
		}
	case mapper.Forwarded:
		t.handleRecord(e.Text)
	}
}

// handleRecord translates the records that the mapper has no event for.
func (t *turnStream) handleRecord(line string) {
	switch wire.TypeOf(line) {
	case wire.TypeToolUpdate:
		t.calls.progress(wire.StringAt(line, "toolCallId"), gjson.Get(line, "partialResult").Raw)
	case wire.TypeUIRequest:
		if wire.StringAt(line, "method") == "notify" {
			t.notice(t.send, sdk.NoticeSeverity(cmp.Or(wire.StringAt(line, "notifyType"), "info")), wire.StringAt(line, "message"))
		}
	case wire.TypeSessionInfoChanged:
		title := sdk.PatchNull[string]()
		if name := oneLine(wire.StringAt(line, "name")); name != "" {
			title = sdk.PatchSet(name)
		}
		t.send(sdk.SessionUpdate{SessionInfoUpdate: &sdk.SessionSessionInfoUpdate{Title: title}})
	case wire.TypeCompactionEnd:
		if result := gjson.Get(line, "result"); result.IsObject() {
			t.sendCompactedUsage(result)
		}
	case wire.TypeMessageEnd:
		message := gjson.Get(line, "message")
		if record.IsVisibleCustomMessage(line) {
			sendChunks(t.sendText, agentChunk, t.newID("message"), convertPiContent(message.Get("content"))...)
		} else if message.Get("role").Str == wire.RoleAssistant {
			t.isRefusal = refusalStopReason.MatchString(message.Get("rawStopReason").Str) || refusalMessage.MatchString(message.Get("errorMessage").Str)
		}
	}
}
