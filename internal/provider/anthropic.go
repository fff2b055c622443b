package provider

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// anthropic is Anthropic's Messages API.
type anthropic struct{}

// opaqueSignature stands for the base64 data with which a provider signs or encrypts reasoning.
const opaqueSignature = "c2NyaXB0ZWQ="

// RedactedThinking is the text that pi gives a redacted_thinking block.
const RedactedThinking = "[Reasoning redacted]"

func (anthropic) render(m *Message) {
	m.ResponseID = "msg_" + ScriptedID
	for _, block := range m.response.Blocks {
		var inserted []string
		switch block.Type {
		case record.BlockThinking:
			block.Signature = opaqueSignature
		case record.BlockToolCall:
			block.CallID = cmp.Or(block.CallID, "toolu_"+strconv.Itoa(block.CallNumber))
			inserted = []string{""}
		}
		m.appendBlock(block, inserted...)
		m.appendDelta("end", Delta{})
	}
}

func (anthropic) IsDeferred(_, _ string) bool { return false }

func (anthropic) SetOpenBlock(block *record.Block, blockIndex, _ int, text wire.Text) {
	block.Index = &blockIndex
	if block.Type == record.BlockToolCall {
		block.PartialJSON = &text
	} else if block.Type == record.BlockThinking && !block.Redacted {
		block.ThinkingSignature = new(wire.Text)
	}
}

func (anthropic) GetUsageDetails() record.UsageDetails {
	return record.UsageDetails{CacheWrite1h: new(0)}
}

func (anthropic) GetPartialUsage(final *wire.Usage, _ int) *wire.Usage { return limitOutput(final, 1) }

func (anthropic) FormatAbort(stage Stage, version wire.Version) string {
	return formatSDKAbort(stage, version, abortedByFetch)
}

func (anthropic) getOutcome(ending Ending, _ Context) Outcome {
	return outcomeTable{
		done: "end_turn", toolUse: "tool_use", length: "max_tokens", refusal: "refusal",
		refusalMessage: "The model refused to complete the request", truncationMessage: "Anthropic stream ended before message_stop",
	}.getOutcome(ending)
}

func (a anthropic) FormatError(e scenario.Error, _ Context) string {
	return strconv.Itoa(e.Status) + " " + a.EncodeError(e)
}

func (anthropic) EncodeError(e scenario.Error) string {
	errorType := "invalid_request_error"
	if e.Status >= 500 {
		errorType = "api_error"
	}
	errorType = cmp.Or(map[int]string{
		401: "authentication_error", 402: "billing_error", 403: "permission_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 504: "timeout_error", 529: "overloaded_error",
	}[e.Status], errorType)
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s},"request_id":"req_%s"}`, errorType, quote(e.Message), ScriptedID)
}

func (a anthropic) encodeStart(e *encoder) {
	e.writeEvent("message_start", `"message":{"id":%q,"type":"message","role":"assistant","model":%s,"content":[],`+
		`"container":null,"diagnostics":null,"stop_reason":null,"stop_details":null,"stop_sequence":null,"usage":{%s,`+
		`"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"service_tier":"standard","inference_geo":null,"speed":null}}`,
		e.ResponseID, quote(e.Model), a.encodeUsage(e.response.Usage, min(e.response.Usage.Output, 1)))
	e.writeEvent("ping", "")
}

func (anthropic) encodeUsage(u scenario.Usage, outputTokens int) string {
	return fmt.Sprintf(`"input_tokens":%d,"cache_creation_input_tokens":0,"cache_read_input_tokens":%d,"output_tokens":%d,"output_tokens_details":null,"server_tool_use":null`,
		u.Input, u.CacheRead, outputTokens)
}

func (anthropic) encodeDelta(e *encoder, delta Delta) {
	block := e.Blocks[delta.BlockIndex]
	writeStart := func(members string) {
		e.writeEvent("content_block_start", `"index":%d,"content_block":{%s}`, delta.BlockIndex, members)
	}
	writeDelta := func(deltaType, key, text string) {
		e.writeEvent("content_block_delta", `"index":%d,"delta":{"type":%q,%q:%s}`, delta.BlockIndex, deltaType, key, quote(text))
	}
	switch delta.Kind {
	case wire.TextStart:
		writeStart(`"type":"text","text":"","citations":null`)
	case wire.ThinkingStart:
		if block.IsRedacted {
			writeStart(`"type":"redacted_thinking","data":` + quote(block.Signature))
		} else {
			writeStart(`"type":"thinking","thinking":"","signature":""`)
		}
	case wire.ToolCallStart:
		writeStart(fmt.Sprintf(`"type":"tool_use","id":%s,"name":%s,"input":{},"caller":{"type":"direct"}`, quote(block.CallID), quote(block.ToolName)))
	case wire.TextDelta:
		writeDelta("text_delta", "text", delta.Text)
	case wire.ThinkingDelta:
		writeDelta("thinking_delta", "thinking", delta.Text)
	case wire.ToolCallDelta:
		writeDelta("input_json_delta", "partial_json", delta.Text)
	default:
		if block.Type == record.BlockThinking && !block.IsRedacted {
			writeDelta("signature_delta", "signature", block.Signature)
		}
		e.writeEvent("content_block_stop", `"index":%d`, delta.BlockIndex)
	}
}

func (a anthropic) encodeEnd(e *encoder) {
	e.writeEvent("message_delta", `"delta":{"stop_reason":%q,"stop_details":null,"stop_sequence":null,"container":null},"usage":{%s}`,
		e.RawStopReason, a.encodeUsage(e.response.Usage, e.response.Usage.Output))
	e.writeEvent("message_stop", "")
}

func (anthropic) parseRequest(r *Request, body gjson.Result) {
	r.addContent(wire.RoleSystem, body.Get("system"))
	r.addTools(body.Get("tools"), "input_schema")
	for _, message := range body.Get("messages").Array() {
		content := message.Get("content")
		for _, result := range content.Get(`#(type=="tool_result")#`).Array() {
			r.addToolResult(result.Get("tool_use_id").Str, result.Get("content"))
		}
		r.addContent(message.Get("role").Str, content)
		for _, call := range content.Get(`#(type=="tool_use")#`).Array() {
			r.addToolCall(call.Get("id").Str, call.Get("name").Str, call.Get("input"))
		}
	}
}
