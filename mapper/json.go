package mapper

import "github.com/pirig/pirig/wire"

// eventJSON is the JSON form of an event. A pointer marks a field that its kind has even when it is zero.
type eventJSON struct {
	Kind       Kind       `json:"kind"`
	SessionID  string     `json:"sessionId"`
	Text       *wire.Text `json:"text,omitzero"`
	Record     wire.Raw   `json:"record,omitzero"`
	ToolCallID string     `json:"toolCallId,omitzero"`
	ParentID   string     `json:"parentToolCallId,omitzero"`
	ToolName   string     `json:"toolName,omitzero"`
	Arguments  wire.Raw   `json:"arguments,omitzero"`
	Result     wire.Raw   `json:"result,omitzero"`
	IsError    *bool      `json:"isError,omitzero"`
	Size       *int       `json:"size,omitzero"`
	Used       *int       `json:"used,omitzero"`
	TokensIn   *int       `json:"tokensIn,omitzero"`
	TokensOut  *int       `json:"tokensOut,omitzero"`
	Cost       costJSON   `json:"cost,omitzero"`
	Error      errorJSON  `json:"error,omitzero"`
	Reason     Reason     `json:"reason,omitzero"`
	Attempt    *int       `json:"attempt,omitzero"`
	DelayMs    *int       `json:"delayMs,omitzero"`
	Message    *wire.Text `json:"message,omitzero"`
	Failed     *bool      `json:"failed,omitzero"`
	Discard    *wire.Text `json:"discard,omitzero"`
}

type costJSON struct {
	Amount   float64 `json:"amount"`
	Currency string  `json:"currency"`
}

type errorJSON struct {
	Message wire.Text `json:"message"`
}

// MarshalJSON implements [encoding/json.Marshaler].
func (e Event) MarshalJSON() ([]byte, error) {
	j := eventJSON{Kind: e.Kind, SessionID: e.SessionID, Reason: e.Reason}
	if t := e.Tool; t != nil {
		j.ToolCallID, j.ParentID, j.ToolName, j.Arguments, j.Result = t.ID, t.ParentID, t.Name, t.Arguments, t.Result
		if e.Kind == ToolResult {
			j.IsError = &t.IsError
		}
	}
	if u := e.Usage; u != nil {
		j.Size, j.Used, j.TokensIn, j.TokensOut = &u.Size, &u.Used, &u.TokensIn, &u.TokensOut
		j.Cost = costJSON{u.Cost, "USD"}
	}
	if e.Kind == Retry || e.Discard != "" {
		j.Discard = new(wire.Text(e.Discard))
	}
	switch e.Kind {
	case TextDelta, Thought:
		j.Text = new(wire.Text(e.Text))
	case Forwarded:
		j.Record = wire.Raw(e.Text)
	case Retry:
		j.Attempt, j.DelayMs, j.Message = new(e.Attempt), new(e.DelayMs), new(wire.Text(e.Message))
	case Compaction:
		j.Failed = new(e.Failed)
	case Error:
		j.Error.Message = wire.Text(e.Message)
	}
	return wire.Marshal(&j)
}

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (e *Event) UnmarshalJSON(raw []byte) error {
	var j eventJSON
	if err := wire.Unmarshal(raw, &j); err != nil {
		return err
	}
	*e = Event{
		Kind: j.Kind, SessionID: j.SessionID, Text: string(orZero(j.Text)) + string(j.Record), Reason: j.Reason,
		Message: string(orZero(j.Message) + j.Error.Message), Discard: string(orZero(j.Discard)),
		Attempt: orZero(j.Attempt), DelayMs: orZero(j.DelayMs), Failed: orZero(j.Failed),
	}
	switch j.Kind {
	case ToolCall, ToolResult:
		e.Tool = &Tool{j.ToolCallID, j.ParentID, j.ToolName, j.Arguments, j.Result, orZero(j.IsError)}
	case UsageUpdate:
		e.Usage = &Usage{orZero(j.Size), orZero(j.Used), orZero(j.TokensIn), orZero(j.TokensOut), j.Cost.Amount}
	}
	return nil
}

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
