package playback

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/wire"
)

// substitutions are the only differences between a recorded line and the replayed one, apart from the session's identity.
type substitutions struct {
	// messages has the client's command for each recorded message that it differs from, by the recorded text.
	messages   map[string]*record.Command
	requestIDs requestIDs
	// replacesModel and replacesLevel are set while the client's choice differs from the recorded one.
	replacesModel, replacesLevel bool
}

// ObserveSelection accounts for a successful command that may select a model or a thinking level.
func (s *substitutions) ObserveSelection(c *record.Command, isRecorded bool) {
	switch c.Name {
	case wire.CmdSetModel, wire.CmdCycleModel:
		s.replacesModel = !isRecorded
	case wire.CmdSetThinkingLevel, wire.CmdCycleThinkingLevel:
		s.replacesLevel = !isRecorded
	}
}

// bind makes c take the place of the recorded command.
func (p *Player) bind(current *cursor, recorded *fixture.Input, c *record.Command) {
	current.bound[recorded] = c
	p.requestIDs.add(recorded, c)
	if c.IsMessage() {
		p.messages[recorded.GetText()] = c
		if c.GetText() == recorded.GetText() && recorded.HasSameMessage(c) {
			delete(p.messages, recorded.GetText())
		}
	}
}

// setID gives a recorded response the id of the client's command, or none.
func setID(response, id string) string {
	switch reencoded := string(js.Reencode(id)); {
	case id == "":
		response, _ = sjson.Delete(response, "id")
	case gjson.Get(response, "id").Exists():
		response, _ = sjson.SetRaw(response, "id", reencoded)
	default:
		response = `{"id":` + reencoded + "," + response[1:]
	}
	return response
}

func setText(line, path, text string) string {
	line, _ = sjson.SetRaw(line, path, wire.Quote(text))
	return line
}

// substituteStep returns the line of a step with the client's request ids, adapted to the current session.
func (p *Player) substituteStep(step *fixture.Step) string {
	return p.requestIDs.substitute(step, p.Substitute(step.Data))
}

// Substitute adapts a recorded line to the current session. It changes only the values at known JSON paths.
func (p *Player) Substitute(line string) string {
	switch wire.TypeOf(line) {
	case wire.TypeMessageUpdate, wire.TypeTurnEnd:
	case wire.TypeQueueUpdate:
		for _, queue := range []string{"steering", "followUp"} {
			for i, text := range gjson.Get(line, queue).Array() {
				if c := p.messages[wire.Unquote(text.Raw)]; c != nil {
					line = setText(line, queue+"."+strconv.Itoa(i), c.GetText())
				}
			}
		}
	case wire.TypeAgentEnd:
		return p.substituteMessages(line)
	case wire.TypeMessageStart, wire.TypeMessageEnd:
		line = p.substituteUserMessage(line, "message.")
	case wire.TypeBashUpdate:
		if p.cursor == nil {
			break
		}
		for recorded, c := range p.cursor.bound {
			if recorded.Name == wire.CmdBash && recorded.ID == gjson.Get(line, "id").Raw {
				return setID(line, c.ID)
			}
		}
	default:
		return p.substituteSession(line)
	}
	return p.substituteModel(line, "message.", "assistantMessageEvent.partial.")
}

// substituteMessages adapts each message of an agent_end.
func (p *Player) substituteMessages(line string) string {
	messages := gjson.Get(line, "messages")
	if len(p.messages) == 0 && !p.replacesModel && !p.replacesLevel || !messages.IsArray() {
		return line
	}
	var adapted []string
	for message := range messages.Values() {
		adapted = append(adapted, p.substituteModel(p.substituteUserMessage(message.Raw, ""), ""))
	}
	line, _ = sjson.SetRaw(line, "messages", "["+strings.Join(adapted, ",")+"]")
	return line
}

// substituteUserMessage gives the user message at the path prefix the content that the client sent instead.
func (p *Player) substituteUserMessage(line, prefix string) string {
	if len(p.messages) == 0 || gjson.Get(line, prefix+"role").Str != wire.RoleUser {
		return line
	}
	if c := p.messages[wire.StringAt(line, prefix+"content.0.text")]; c != nil {
		line, _ = sjson.SetRaw(line, prefix+"content", string(record.EncodeContent(c.GetText(), c.GetImages()...)))
	}
	return line
}

// substituteSession replaces the recorded session's id and file where a response or an extension's entry names them.
func (p *Player) substituteSession(line string) string {
	f, current := p.Fixture, p.state.Session
	if f.SessionID == "" || !strings.Contains(line, f.SessionID) {
		return line
	}
	for _, prefix := range []string{"", "data.", "entry.data."} {
		if gjson.Get(line, prefix+"sessionId").Str == f.SessionID {
			line = setText(line, prefix+"sessionId", current.ID)
		}
		if gjson.Get(line, prefix+"sessionFile").Str == f.SessionFile && f.SessionFile != "" && current.File != "" {
			line = setText(line, prefix+"sessionFile", current.File)
		}
	}
	if gjson.Get(line, "command").Str == wire.CmdExportHTML && gjson.Get(line, "data.path").Str == state.GetDefaultExportPath(f.SessionFile) {
		line = setText(line, "data.path", state.GetDefaultExportPath(current.File))
	}
	return line
}

// substituteModel gives the assistant messages at the path prefixes the model and the thinking level that the client has selected.
func (p *Player) substituteModel(line string, prefixes ...string) string {
	if !p.replacesModel && !p.replacesLevel {
		return line
	}
	for _, path := range prefixes {
		if gjson.Get(line, path+"role").Str != wire.RoleAssistant {
			continue
		}
		if model := p.state.Model; p.replacesModel {
			line = setText(setText(setText(line, path+"api", model.API), path+"provider", model.Provider), path+"model", model.ID)
		}
		if gjson.Get(line, path+"thinkingLevel").Exists() {
			line = setText(line, path+"thinkingLevel", p.state.Level)
		}
	}
	return line
}
