package agent

import (
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

func (a *Agent) encodeCustomMessage(m scenario.Message) wire.Raw {
	return record.Encode(record.CustomMessage{
		Role: record.RoleCustom, CustomType: m.CustomType, Content: m.Content, Display: m.Display == nil || *m.Display,
		Details: js.Reencode(string(m.Details)), Timestamp: a.state.Stamp.GetMillis(),
	})
}

// sendCustomMessage does what pi.sendMessage does in an extension: it steers a run, and otherwise appends the message.
func (a *Agent) sendCustomMessage(m scenario.Message) {
	if message := a.encodeCustomMessage(m); a.state.IsStreaming() {
		a.state.Steering.AddCustom(message)
	} else {
		a.emitMessage(message)
	}
}

func (a *Agent) notify(text string) {
	if text != "" {
		request := record.UIRequest{ID: a.state.Stamp.NewDialogID(), Method: "notify", Message: &text, NotifyType: "info"}
		a.conn.Respond(record.EncodeEvent(wire.TypeUIRequest, request))
	}
}
