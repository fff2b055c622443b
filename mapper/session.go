package mapper

import (
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// A Session is what the turns of one pi process share. The zero value is ready to use.
type Session struct {
	ID            string
	ContextWindow int
	// Forward lists the record types that a turn emits unchanged, as [Forwarded] events.
	Forward []string

	// sendsAgentSettled is set once this pi is known to send agent_settled. The protocol has
	// no version field, so it is inferred from features that were added no earlier.
	sendsAgentSettled bool
}

// Observe takes the session's id and the model's size from a response that has them.
func (s *Session) Observe(r wire.Response) {
	if !r.Success {
		return
	}
	data := string(r.Data)
	switch r.Command {
	case wire.CmdGetState:
		s.ID = wire.StringAt(data, "sessionId")
		s.ContextWindow = int(gjson.Get(data, "model.contextWindow").Int())
	case wire.CmdSetModel:
		s.ContextWindow = int(gjson.Get(data, "contextWindow").Int())
	case wire.CmdCycleModel:
		if size := gjson.Get(data, "model.contextWindow"); size.Exists() {
			s.ContextWindow = int(size.Int())
		}
	}
}
