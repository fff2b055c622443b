package agent

import (
	"cmp"
	"path/filepath"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// declareSystemPrompt writes the first system message of a session, or one with the sections that have changed.
func (a *Agent) declareSystemPrompt() {
	if !a.state.Has(wire.SystemMessages) || a.Fixture.LacksSystemMessages {
		return
	}
	current := a.state.Session.GetSystemMessage()
	if current == "" && a.Fixture.SystemMessage != "" {
		a.emitMessage(a.Fixture.SystemMessage)
		return
	}
	changes := "{}"
	for _, section := range a.getSystemSections() {
		// A section that the scrubber emptied counts as unchanged, unless it names the model and that has changed.
		old := gjson.Get(string(current), "sections."+section.name)
		isScrubbed := old.Raw == `""` && (section.name != "model" || a.state.Model.Is(a.Fixture.Model.Provider, a.Fixture.Model.ID))
		if old.Str != section.text && !isScrubbed {
			changes, _ = sjson.SetRaw(changes, section.name, string(record.Encode(record.NullIfEmpty(section.text))))
		}
	}
	if changes == "{}" {
		return
	}
	message := record.SystemMessage{Role: wire.RoleSystem, Sections: wire.Raw(changes), Timestamp: a.state.Stamp.GetMillis()}
	if current == "" {
		message.ToolsAdded = declareDefaultTools()
	}
	a.emitMessage(record.Encode(message))
}

// A systemSection is one section of the system prompt. Its text is "" if it is absent.
type systemSection struct{ name, text string }

func (a *Agent) getSystemSections() []systemSection {
	model, modelText := a.state.Model, ""
	if a.state.Has(wire.SystemNamesModel) {
		name := model.ID + " (provider: "
		if model.Name != model.ID {
			name = model.Name + " (id: " + model.ID + ", provider: "
		}
		modelText = "You are powered by the model " + name + model.Provider + ")."
	}
	return []systemSection{
		{"preamble", cmp.Or(a.SystemPrompt, scenario.SystemPrompt)},
		{"addendum", wrapInTag("addendum", a.SystemAddendum)},
		{"model", wrapInTag("model", modelText)},
		{"cwd", wrapInTag("cwd", filepath.ToSlash(a.state.Session.Cwd))},
	}
}

// wrapInTag returns text between lines with an opening and a closing tag, or "" for no text.
func wrapInTag(tag, text string) string {
	if text == "" {
		return ""
	}
	return "<" + tag + ">\n" + text + "\n</" + tag + ">"
}

// declareDefaultTools returns pi's four default tools, with empty descriptions as in a scrubbed recording.
func declareDefaultTools() []wire.Raw {
	const text, number = `{"type":"string","description":""}`, `{"type":"number","description":""}`
	const edits = `{"type":"array","items":{"type":"object","required":["oldText","newText"],"properties":{"oldText":` + text + `,"newText":` + text + `}},"description":""}`
	declareTool := func(name, required, properties wire.Raw) wire.Raw {
		return `{"name":"` + name + `","description":"","parameters":{"type":"object","required":[` + required + `],"properties":{` + properties +
			`}},"constrainedSampling":{"type":"json_schema","strict":"prefer"}}`
	}
	return []wire.Raw{
		declareTool("read", `"path"`, `"path":`+text+`,"offset":`+number+`,"limit":`+number),
		declareTool("bash", `"command"`, `"command":`+text+`,"timeout":`+number),
		declareTool("edit", `"path","edits"`, `"path":`+text+`,"edits":`+edits),
		declareTool("write", `"path","content"`, `"path":`+text+`,"content":`+text),
	}
}
