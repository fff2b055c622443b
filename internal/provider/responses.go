package provider

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// responses is OpenAI's Responses API. Each block is one output item.
type responses struct{}

// codex is the Responses API of a ChatGPT subscription, over server-sent events. pi words its errors differently.
type codex struct{ responses }

func (r responses) render(m *Message) {
	m.ResponseID = "resp_" + ScriptedID
	for i, block := range m.response.Blocks {
		block.IsRedacted = false // pi shows an encrypted item as empty thinking
		switch block.Type {
		case record.BlockThinking:
			block.Signature = r.encodeItem(block, i, true)
		case record.BlockText:
			block.Signature = fmt.Sprintf(`{"v":1,"id":%q}`, r.getItemID(block, i))
		case record.BlockToolCall:
			number := strconv.Itoa(block.CallNumber)
			block.CallID = cmp.Or(block.CallID, "call_"+number)
			if !strings.Contains(block.CallID, "|") {
				block.CallID += "|fc_" + number
			}
		}
		m.appendBlock(block)
		var end Delta
		if block.Type == record.BlockThinking && len(block.Deltas) > 0 {
			m.appendDelta("delta", Delta{Text: "\n\n", IsInserted: true}) // for the end of the summary part
			end.Text = block.GetText()
		}
		m.appendDelta("end", end)
	}
}

func (responses) IsDeferred(_, _ string) bool { return false }

func (responses) SetOpenBlock(block *record.Block, _, _ int, text wire.Text) {
	block.ThinkingSignature, block.TextSignature = nil, nil
	if block.Type == record.BlockToolCall {
		block.PartialJSON = &text
	}
}

func (responses) GetUsageDetails() record.UsageDetails { return record.UsageDetails{Reasoning: new(0)} }

func (responses) GetPartialUsage(*wire.Usage, int) *wire.Usage { return nil }

// responsesTruncated also reports an abort, because OpenAI's SDK ends an aborted stream silently.
const responsesTruncated = "OpenAI Responses stream ended before a terminal response event"

func (responses) FormatAbort(stage Stage, version wire.Version) string {
	return formatSDKAbort(stage, version, responsesTruncated)
}

func (codex) FormatAbort(Stage, wire.Version) string { return abortedByPi }

// Values of incomplete_details.reason.
const (
	reasonMaxTokens = "max_output_tokens"
	reasonFilter    = "content_filter"
)

func (responses) getOutcome(ending Ending, c Context) Outcome {
	if ending.Stop != "" && ending.Stop != scenario.StopCut && !c.Version.Has(wire.IncompleteReasons) {
		return Outcome{StopReason: wire.StopLength, RawStopReason: "incomplete"}
	}
	return outcomeTable{
		done: "completed", toolUse: "completed", length: "incomplete." + reasonMaxTokens, refusal: "incomplete." + reasonFilter,
		refusalMessage: "Response incomplete: " + reasonFilter, truncationMessage: responsesTruncated,
	}.getOutcome(ending)
}

func (r responses) FormatError(e scenario.Error, c Context) string {
	name := "OpenAI"
	if c.Provider != "openai" && c.Version.Has(wire.ErrorsNameProvider) {
		name = c.Provider
	}
	return fmt.Sprintf("%s API error (%d): %s", name, e.Status, r.encodeErrorObject(e))
}

func (codex) FormatError(e scenario.Error, _ Context) string {
	if e.Status == 429 {
		return "You have hit your ChatGPT usage limit."
	}
	return cmp.Or(e.Message, responses{}.EncodeError(e))
}

func (r responses) EncodeError(e scenario.Error) string {
	return `{"error":` + r.encodeErrorObject(e) + "}"
}

func (responses) encodeErrorObject(e scenario.Error) string {
	errorType := "invalid_request_error"
	if e.Status >= 500 {
		errorType = "server_error"
	}
	return fmt.Sprintf(`{"message":%s,"type":%q,"param":null,"code":null}`, quote(e.Message), errorType)
}

func (responses) getItemID(block Block, index int) string {
	switch block.Type {
	case record.BlockThinking:
		return "rs_" + strconv.Itoa(index+1)
	case record.BlockText:
		return "msg_" + strconv.Itoa(index+1)
	}
	_, itemID, _ := strings.Cut(block.CallID, "|")
	return itemID
}

// encodePart returns the only part of a reasoning or a message item.
func (responses) encodePart(block Block, text string) string {
	if block.Type == record.BlockThinking {
		return fmt.Sprintf(`{"type":"summary_text","text":%s}`, quote(text))
	}
	return fmt.Sprintf(`{"type":"output_text","text":%s,"annotations":[]}`, quote(text))
}

// encodeItem returns the output item for block, with its content if isDone.
func (r responses) encodeItem(block Block, index int, isDone bool) string {
	id, status, text, part := quote(r.getItemID(block, index)), "in_progress", "", ""
	if isDone {
		status, text = "completed", block.GetText()
	}
	if text != "" {
		part = r.encodePart(block, text)
	}
	switch block.Type {
	case record.BlockThinking:
		return fmt.Sprintf(`{"id":%s,"type":"reasoning","encrypted_content":%q,"summary":[%s]}`, id, opaqueSignature, part)
	case record.BlockText:
		return fmt.Sprintf(`{"id":%s,"type":"message","status":%q,"role":"assistant","content":[%s]}`, id, status, part)
	}
	callID, _, _ := strings.Cut(block.CallID, "|")
	return fmt.Sprintf(`{"id":%s,"type":"function_call","status":%q,"call_id":%s,"name":%s,"arguments":%s}`,
		id, status, quote(callID), quote(block.ToolName), quote(text))
}

func (responses) writeEvent(e *encoder, name, members string) {
	e.writeEvent("response."+name, `"sequence_number":%d,%s`, e.eventCount, members)
}

func (r responses) writeResponse(e *encoder, name, members string) {
	r.writeEvent(e, name, fmt.Sprintf(`"response":{"id":%q,"object":"response","created_at":0,"model":%s,"error":null,"instructions":null,"metadata":null,`+
		`"access_programs":null,"parallel_tool_calls":true,"temperature":null,"top_p":null,"tool_choice":"auto","tools":[],%s}`, e.ResponseID, quote(e.Model), members))
}

func (r responses) encodeStart(e *encoder) {
	r.writeResponse(e, "created", `"status":"in_progress","incomplete_details":null,"output":[]`)
}

func (r responses) encodeDelta(e *encoder, delta Delta) {
	block := e.Blocks[delta.BlockIndex]
	writeItem := func(name string, isDone bool) {
		r.writeEvent(e, name, fmt.Sprintf(`"output_index":%d,"item":%s`, delta.BlockIndex, r.encodeItem(block, delta.BlockIndex, isDone)))
	}
	write := func(name, members string) {
		r.writeEvent(e, name, fmt.Sprintf(`"item_id":%s,"output_index":%d,%s`, quote(r.getItemID(block, delta.BlockIndex)), delta.BlockIndex, members))
	}
	if isStart(delta.Kind) {
		writeItem("output_item.added", false)
	}
	switch delta.Kind {
	case wire.ThinkingStart:
		if len(block.Deltas) > 0 {
			write("reasoning_summary_part.added", `"summary_index":0,"part":`+r.encodePart(block, ""))
		}
	case wire.ThinkingDelta:
		if delta.IsInserted {
			write("reasoning_summary_text.done", `"summary_index":0,"text":`+quote(block.GetText()))
			write("reasoning_summary_part.done", `"summary_index":0,"part":`+r.encodePart(block, block.GetText()))
		} else {
			write("reasoning_summary_text.delta", `"summary_index":0,"delta":`+quote(delta.Text))
		}
	case wire.TextStart:
		write("content_part.added", `"content_index":0,"part":`+r.encodePart(block, ""))
	case wire.TextDelta:
		write("output_text.delta", `"content_index":0,"logprobs":[],"delta":`+quote(delta.Text))
	case wire.TextEnd:
		write("output_text.done", `"content_index":0,"logprobs":[],"text":`+quote(block.GetText()))
		write("content_part.done", `"content_index":0,"part":`+r.encodePart(block, block.GetText()))
	case wire.ToolCallDelta:
		write("function_call_arguments.delta", `"delta":`+quote(delta.Text))
	case wire.ToolCallEnd:
		write("function_call_arguments.done", `"arguments":`+quote(block.GetText()))
	}
	if isEnd(delta.Kind) {
		writeItem("output_item.done", true)
	}
}

func (r responses) encodeEnd(e *encoder) {
	status, details := "incomplete", `{"reason":"`+reasonMaxTokens+`"}`
	switch e.response.Stop {
	case scenario.StopRefusal:
		details = `{"reason":"` + reasonFilter + `"}`
	case "":
		status, details = "completed", "null"
	}
	items := make([]string, len(e.Blocks))
	for i, block := range e.Blocks {
		items[i] = r.encodeItem(block, i, true)
	}
	u := e.response.Usage
	input := u.Input + u.CacheRead
	r.writeResponse(e, status, fmt.Sprintf(`"status":%q,"incomplete_details":%s,"output":[%s],"usage":{"input_tokens":%d,`+
		`"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":0},"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`,
		status, details, strings.Join(items, ","), input, u.CacheRead, u.Output, input+u.Output))
}

func (responses) parseRequest(r *Request, body gjson.Result) {
	r.addContent(wire.RoleSystem, body.Get("instructions"))
	r.addTools(body.Get("tools"), "parameters")
	for _, item := range body.Get("input").Array() {
		switch item.Get("type").Str {
		case "function_call":
			r.addToolCall(item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments"))
		case "function_call_output":
			r.addToolResult(item.Get("call_id").Str, item.Get("output"))
		case "message", "":
			r.addContent(item.Get("role").Str, item.Get("content"))
		}
	}
}
