package conform

import (
	"bytes"
	"cmp"
	"context"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// jsonlProtocol is the client side of [ContractJSONL].
type jsonlProtocol struct{ *conversation }

func (jsonlProtocol) openSession(context.Context) outcome { return outcome{ending: succeeded} }

func (j jsonlProtocol) sendCancel() { j.writeLine(`{"kind":"cancel"}`) }

func (j jsonlProtocol) receiveLine(line string) {
	kind := mapper.Kind(wire.StringAt(line, "kind"))
	if kind == mapper.TurnEnd {
		j.setResponse(line)
	}
	if !j.acceptsLine(line) {
		return
	}
	e := j.pending
	e.text = bytes.TrimSuffix(e.text, []byte(wire.StringAt(line, "discard")))
	switch kind {
	case mapper.TextDelta:
		e.text = wire.AppendText(e.text, wire.StringAt(line, "text"))
	case mapper.Error:
		e.errorText = append(e.errorText, wire.StringAt(line, "error.message")...)
	case mapper.ToolCall, mapper.ToolResult:
		e.toolEvents = append(e.toolEvents, newToolEvent(line, kind == mapper.ToolCall, kind == mapper.ToolResult, gjson.Get(line, "isError").Bool()))
	}
}

func (j jsonlProtocol) runPrompt(ctx context.Context, text string, onPoll func()) outcome {
	send := func() { j.writeLine(`{"kind":"prompt","text":` + wire.Quote(text) + `}`) }
	response, turn := j.sendRequest(ctx, "sent a turn-end event", send, onPoll)
	if response != "" {
		endings := map[mapper.Reason]ending{mapper.Completed: succeeded, mapper.MaxTurns: truncated, mapper.Cancelled: cancelled}
		reason := wire.StringAt(response, "reason")
		turn.ending, turn.endDescription = cmp.Or(endings[mapper.Reason(reason)], failed), "ended the turn with "+cmp.Or(reason, "no reason")
	}
	return turn
}
