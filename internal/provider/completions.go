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

// completions is OpenAI's Chat Completions API, with the reasoning_content field of compatible servers.
type completions struct{}

// ScriptedID is the id of every response. The APIs add their own prefixes.
const ScriptedID = "scripted"

func (completions) render(m *Message) {
	m.ResponseID = ScriptedID
	for _, block := range m.response.Blocks {
		switch {
		case block.IsRedacted:
			continue
		case block.Type == record.BlockThinking:
			block.Signature = "reasoning_content"
		case block.Type == record.BlockToolCall:
			block.CallID = cmp.Or(block.CallID, "call_"+strconv.Itoa(block.CallNumber))
		}
		m.appendBlock(block)
	}
}

func (completions) IsDeferred(kind, _ string) bool { return isStart(kind) || isEnd(kind) }

func (completions) SetOpenBlock(block *record.Block, _, callIndex int, text wire.Text) {
	if block.Type == record.BlockToolCall {
		block.PartialArgs, block.StreamIndex = &text, &callIndex
	}
}

func (completions) GetUsageDetails() record.UsageDetails {
	return record.UsageDetails{Reasoning: new(0)}
}

func (completions) GetPartialUsage(*wire.Usage, int) *wire.Usage { return nil }

func (completions) FormatAbort(stage Stage, version wire.Version) string {
	return formatSDKAbort(stage, version, abortedByPi)
}

func (completions) getOutcome(ending Ending, _ Context) Outcome {
	return outcomeTable{
		done: "stop", toolUse: "tool_calls", length: "length", refusal: "content_filter",
		refusalMessage: "Provider finish_reason: content_filter", truncationMessage: "Stream ended without finish_reason",
	}.getOutcome(ending)
}

func (completions) FormatError(e scenario.Error, _ Context) string {
	return fmt.Sprintf(`%d: {"message":%s}`, e.Status, quote(e.Message))
}

func (completions) EncodeError(e scenario.Error) string {
	return fmt.Sprintf(`{"error":{"message":%s}}`, quote(e.Message))
}

func (completions) encodeStart(*encoder) {}

func (c completions) encodeDelta(e *encoder, delta Delta) {
	block, text := e.Blocks[delta.BlockIndex], quote(delta.Text)
	members := `"content":` + text
	switch block.Type {
	case record.BlockThinking:
		members = `"reasoning_content":` + text
	case record.BlockToolCall:
		callIndex := 0
		for _, earlier := range e.Blocks[:delta.BlockIndex] {
			if earlier.Type == record.BlockToolCall {
				callIndex++
			}
		}
		members = fmt.Sprintf(`"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}]`,
			callIndex, quote(block.CallID), quote(block.ToolName), text)
	}
	c.writeChunk(e, members, "null", "null")
}

func (c completions) encodeEnd(e *encoder) {
	u := e.response.Usage
	prompt := u.Input + u.CacheRead
	c.writeChunk(e, "", quote(e.RawStopReason), fmt.Sprintf(
		`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		prompt, u.Output, prompt+u.Output, u.CacheRead))
	e.writeData("[DONE]")
}

func (completions) writeChunk(e *encoder, deltaMembers, finishReason, usage string) {
	e.writeData(`{"id":%q,"object":"chat.completion.chunk","created":0,"model":%s,"choices":[{"index":0,"delta":{%s},"finish_reason":%s}],"usage":%s}`,
		e.ResponseID, quote(e.Model), deltaMembers, finishReason, usage)
}

func (completions) parseRequest(r *Request, body gjson.Result) {
	r.addTools(body.Get("tools.#.function"), "parameters")
	for _, message := range body.Get("messages").Array() {
		if role := message.Get("role").Str; role == "tool" {
			r.addToolResult(message.Get("tool_call_id").Str, message.Get("content"))
		} else {
			r.addContent(role, message.Get("content"))
		}
		for _, call := range message.Get("tool_calls").Array() {
			r.addToolCall(call.Get("id").Str, call.Get("function.name").Str, call.Get("function.arguments"))
		}
	}
}
