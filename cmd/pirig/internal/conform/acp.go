package conform

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// acpProtocol is the client side of [ContractACP]. It does not use the SDK, which refuses lines
// above 10 MiB and corrupts a surrogate pair that spans two chunks: either would fail a correct agent.
type acpProtocol struct {
	*conversation
	directory string
	sessionID string // as JSON
	requestID int    // of the last request; guarded by the conversation's lock
}

func (a *acpProtocol) sendMessage(fields string) { a.writeLine(`{"jsonrpc":"2.0",` + fields + "}") }

func (a *acpProtocol) receiveLine(line string) {
	id, method := gjson.Get(line, "id"), gjson.Get(line, "method")
	switch {
	case a.requestID == 0:
	case id.Exists() && method.Exists():
		a.serveRequest(id.Raw, method.Str, line)
	case id.Raw == strconv.Itoa(a.requestID):
		a.setResponse(line)
	case method.Str == "session/update" && a.acceptsLine(line):
		a.applyUpdate(gjson.Get(line, "params.update").Raw)
	}
}

func (a *acpProtocol) applyUpdate(update string) {
	switch kind, e := wire.StringAt(update, "sessionUpdate"), a.pending; kind {
	case "agent_message_chunk":
		e.text = wire.AppendText(e.text, wire.StringAt(update, "content.text"))
	case "agent_thought_chunk":
		e.errorText = wire.AppendText(e.errorText, wire.StringAt(update, "content.text"))
	case "tool_call", "tool_call_update":
		status := wire.StringAt(update, "status")
		e.toolEvents = append(e.toolEvents, newToolEvent(update, kind == "tool_call", status == "completed" || status == "failed", status == "failed"))
	}
}

// serveRequest grants every permission, and supports no other method.
func (a *acpProtocol) serveRequest(id, method, request string) {
	if method != "session/request_permission" {
		a.sendMessage(`"id":` + id + `,"error":{"code":-32601,"message":"Method not found"}`)
		return
	}
	choice := `{"outcome":"cancelled"}`
	if option := cmp.Or(gjson.Get(request, `params.options.#(kind%"allow*").optionId`).Raw, gjson.Get(request, "params.options.0.optionId").Raw); option != "" {
		choice = `{"outcome":"selected","optionId":` + option + `}`
	}
	a.sendMessage(`"id":` + id + `,"result":{"outcome":` + choice + `}`)
}

// callMethod sends a request and returns its result. The outcome's ending is succeeded for any result.
func (a *acpProtocol) callMethod(ctx context.Context, method, params string, onPoll func()) (gjson.Result, outcome) {
	response, turn := a.sendRequest(ctx, "answered "+method, func() {
		a.requestID++
		a.sendMessage(fmt.Sprintf(`"id":%d,"method":%q,"params":%s`, a.requestID, method, params))
	}, onPoll)
	if failure := gjson.Get(response, "error"); failure.IsObject() {
		turn.ending, turn.errors = failed, failure.Raw+turn.errors
		turn.endDescription = fmt.Sprintf("answered %s with the error %s", method, excerpt(a.redactText(failure.Raw)))
	} else if response != "" {
		turn.ending = succeeded
	}
	return gjson.Get(response, "result"), turn
}

func (a *acpProtocol) openSession(ctx context.Context) outcome {
	const params = `{"protocolVersion":1,"clientCapabilities":{},"clientInfo":{"name":"pirig-conform","version":"1"}}`
	if _, turn := a.callMethod(ctx, "initialize", params, func() {}); turn.ending != succeeded {
		return turn
	}
	session, turn := a.callMethod(ctx, "session/new", `{"cwd":`+wire.Quote(a.directory)+`,"mcpServers":[]}`, func() {})
	a.sessionID = cmp.Or(session.Get("sessionId").Raw, "null")
	return turn
}

func (a *acpProtocol) runPrompt(ctx context.Context, text string, onPoll func()) outcome {
	result, turn := a.callMethod(ctx, "session/prompt", `{"sessionId":`+a.sessionID+`,"prompt":[{"type":"text","text":`+wire.Quote(text)+`}]}`, onPoll)
	if turn.ending == succeeded {
		endings := map[string]ending{"end_turn": succeeded, "max_tokens": truncated, "max_turn_requests": truncated, "cancelled": cancelled}
		reason := result.Get("stopReason").Str
		turn.ending, turn.endDescription = cmp.Or(endings[reason], failed), "stopped with "+cmp.Or(reason, "no stopReason")
	}
	return turn
}

func (a *acpProtocol) sendCancel() {
	a.sendMessage(`"method":"session/cancel","params":{"sessionId":` + a.sessionID + `}`)
}
