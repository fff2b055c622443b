package provider

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// google is the Gemini API. Its last chunk has the finish reason and an empty text part.
type google struct{}

const googleMethod = ":streamGenerateContent"

// stopMalformedCall ends a response at a tool call whose arguments are not an object, which this API cannot represent.
const stopMalformedCall = "malformed-call"

// GenerateCallID returns the id that pi gives the count-th tool call that arrives without one, at the Unix time millis.
func GenerateCallID(toolName string, millis, count int) string {
	return fmt.Sprintf("%s_%d_%d", toolName, millis, count)
}

func (google) render(m *Message) {
	m.ResponseID = ScriptedID
	signature, openType := opaqueSignature, "" // the first call has the signature, or else the last text
	endOpenBlock := func() {
		if openType != "" {
			m.appendDelta("end", Delta{})
			openType = ""
		}
	}
	for _, block := range m.response.Blocks {
		if block.IsRedacted {
			continue
		}
		if block.Type == record.BlockToolCall && !isJSONObject(block.GetText()) {
			m.response.Stop = cmp.Or(m.response.Stop, stopMalformedCall)
			break
		}
		endOpenBlock()
		openType = block.Type
		if block.Type != record.BlockToolCall {
			m.appendBlock(block)
			continue
		}
		block.Deltas, block.Signature, signature = []string{string(js.Reencode(block.GetText()))}, signature, ""
		m.appendBlock(block)
		endOpenBlock()
		m.contentEnd++
	}
	if hasLastPart(m.response.Stop) {
		if openType != record.BlockText {
			endOpenBlock()
			m.Blocks, openType = append(m.Blocks, Block{Type: record.BlockText}), record.BlockText
			m.appendDelta("start", Delta{})
		}
		m.Blocks[len(m.Blocks)-1].Signature = signature
		m.appendDelta("delta", Delta{IsInserted: true})
	}
	endOpenBlock()
}

// hasLastPart reports whether the last chunk of a response that ends with stop has the empty text part.
func hasLastPart(stop string) bool { return stop == "" || stop == scenario.StopLength }

func (google) IsDeferred(kind, text string) bool {
	isChunk := kind == wire.ToolCallEnd || text != "" && (kind == wire.TextDelta || kind == wire.ThinkingDelta)
	return !isChunk
}

func (google) SetOpenBlock(block *record.Block, _, _ int, _ wire.Text) { block.TextSignature = nil }

func (google) GetUsageDetails() record.UsageDetails { return record.UsageDetails{Reasoning: new(0)} }

func (google) GetPartialUsage(final *wire.Usage, deltaCount int) *wire.Usage {
	if deltaCount == 0 {
		return nil
	}
	return limitOutput(final, 0)
}

func (google) FormatAbort(stage Stage, version wire.Version) string {
	if stage == RequestNotSent || stage == RequestSent && version.Has(wire.GoogleAbortReworded) {
		return abortedByRetry
	}
	return abortedByFetch
}

func (google) getOutcome(ending Ending, c Context) Outcome {
	outcome := Outcome{StopReason: wire.StopDone, RawStopReason: "STOP"}
	switch ending.Stop {
	case scenario.StopCut:
		return newFailure("", formatGoogleTruncation(ending.ChunkCount, c.Version))
	case scenario.StopLength:
		outcome = Outcome{StopReason: wire.StopLength, RawStopReason: "MAX_TOKENS"}
	case scenario.StopRefusal:
		outcome = newFailure("SAFETY", "An unknown error occurred")
	case stopMalformedCall:
		outcome = newFailure("MALFORMED_FUNCTION_CALL", "An unknown error occurred")
	}
	if ending.HasCalls && (ending.Stop == "" || c.Version.Has(wire.GoogleCallsHideStop)) {
		outcome.StopReason, outcome.ErrorMessage = wire.StopToolUse, ""
	}
	if outcome.StopReason == wire.StopError && c.Version.Has(wire.RawStopReason) {
		outcome.ErrorMessage = "Provider stopped with: " + outcome.RawStopReason
	}
	return outcome
}

func formatGoogleTruncation(chunkCount int, version wire.Version) string {
	const message = "Google stream ended without a finish reason"
	switch {
	case !version.Has(wire.GoogleCountsChunks):
		return message
	case chunkCount == 1:
		return message + " after receiving 1 chunk"
	}
	return fmt.Sprintf("%s after receiving %d chunks", message, chunkCount)
}

func (g google) FormatError(e scenario.Error, _ Context) string { return g.EncodeError(e) }

func (google) EncodeError(e scenario.Error) string {
	status := cmp.Or(map[int]string{
		400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND",
		429: "RESOURCE_EXHAUSTED", 500: "INTERNAL", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED",
	}[e.Status], "UNKNOWN")
	return fmt.Sprintf(`{"error":{"code":%d,"message":%s,"status":%q}}`, e.Status, quote(e.Message), status)
}

func (google) encodeStart(*encoder) {}

func (g google) encodeDelta(e *encoder, delta Delta) {
	block := e.Blocks[delta.BlockIndex]
	part := `"text":` + quote(delta.Text)
	switch block.Type {
	case record.BlockThinking:
		part += `,"thought":true`
	case record.BlockToolCall:
		part = fmt.Sprintf(`"functionCall":{"name":%s,"args":%s%s}%s`,
			quote(block.ToolName), block.GetText(), encodeOptional("id", block.CallID), encodeOptional("thoughtSignature", block.Signature))
	}
	g.writeChunk(e, g.encodeContent(part), 0)
}

func (g google) encodeEnd(e *encoder) {
	members := `"finishReason":` + quote(e.RawStopReason)
	if hasLastPart(e.response.Stop) {
		members = g.encodeContent(`"text":""`+encodeOptional("thoughtSignature", e.Blocks[len(e.Blocks)-1].Signature)) + "," + members
	}
	g.writeChunk(e, members, e.response.Usage.Output)
}

// encodeOptional returns an object member with a leading comma, or "" if value is empty.
func encodeOptional(key, value string) string {
	if value == "" {
		return ""
	}
	return "," + quote(key) + ":" + quote(value)
}

func (google) encodeContent(partMembers string) string {
	return `"content":{"role":"model","parts":[{` + partMembers + `}]}`
}

func (google) writeChunk(e *encoder, candidateMembers string, outputTokens int) {
	u := e.response.Usage
	prompt := u.Input + u.CacheRead
	e.writeData(`{"candidates":[{%s,"index":0}],"modelVersion":%s,"responseId":%q,`+
		`"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`,
		candidateMembers, quote(e.Model), e.ResponseID, prompt, u.CacheRead, outputTokens, prompt+outputTokens)
}

func (google) parseRequest(r *Request, body gjson.Result) {
	r.addContent(wire.RoleSystem, body.Get("systemInstruction.parts"))
	r.addTools(body.Get("tools.#.functionDeclarations|@flatten"), "parametersJsonSchema")
	for _, content := range body.Get("contents").Array() {
		role, parts := wire.RoleUser, content.Get("parts")
		if content.Get("role").Str == "model" {
			role = wire.RoleAssistant
		}
		for _, response := range parts.Get("#.functionResponse").Array() {
			result := r.addToolResult(response.Get("id").Str, response.Get("response.@values"))
			result.ToolName = response.Get("name").Str
			result.addContent(response.Get("parts"))
		}
		r.addContent(role, parts)
		for _, call := range parts.Get("#.functionCall").Array() {
			r.addToolCall(call.Get("id").Str, call.Get("name").Str, call.Get("args"))
		}
	}
}
