package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/normalize"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A Timeline is a transcript with its deltas and partial results folded.
type Timeline struct {
	Path    string   `json:"path"`
	Pi      string   `json:"pi"`
	Argv    []string `json:"argv"`
	Source  string   `json:"source,omitzero"`
	Entries int      `json:"entries"`
	Turns   int      `json:"turns"`
	Rows    []Row    `json:"rows"`
}

// A Row is one entry, or several that belong together.
type Row struct {
	Ms    int64           `json:"ms"`
	Took  int64           `json:"took,omitzero"` // milliseconds, until its last entry or since what it answers
	Line  int             `json:"line"`
	Turn  int             `json:"turn"` // how many prompts have started a turn so far
	Kind  transcript.Kind `json:"kind"`
	Class string          `json:"class,omitzero"`
	Title string          `json:"title"`
	Text  string          `json:"text,omitzero"`
	Count int             `json:"count,omitzero"` // of the deltas or partial results folded in
	// Record is the start of its first record, if it has one.
	Record string `json:"record,omitzero"`
}

// The values of [Row.Class].
const (
	classPrompt = "prompt"
	classText   = "text"
	classTool   = "tool"
	classFault  = "fault"
	classError  = "error"
)

// maxRecord is how much of a record a row keeps.
const maxRecord = 16 << 10

type timelineBuilder struct {
	Timeline
	texts   map[int][]byte   // of the rows that deltas fold into
	open    map[string]int   // those rows, by what they follow
	started map[string]int64 // when each command and tool call began
	prompts map[string]int   // the rows of prompts that await their ack, by id
}

// NewTimeline folds a transcript.
func NewTimeline(t *transcript.Transcript) *Timeline {
	f := &timelineBuilder{
		Path: t.Path, Pi: t.Pi, Argv: t.Argv, Source: t.Source, Entries: len(t.Entries),
		texts: map[int][]byte{}, open: map[string]int{}, started: map[string]int64{}, prompts: map[string]int{},
	}
	// A journal's notes are written ahead of an open message.
	entries := slices.Clone(t.Entries)
	if t.Source == transcript.SourceFake {
		slices.SortStableFunc(entries, func(a, b transcript.Entry) int { return cmp.Compare(a.At, b.At) })
	}
	for _, e := range entries {
		f.add(e)
	}
	for i := range f.Rows {
		row := &f.Rows[i]
		if text, ok := f.texts[i]; ok {
			row.Text = string(text)
		}
		if row.Class == classPrompt {
			f.Turns++
		}
		row.Turn = f.Turns
	}
	return &f.Timeline
}

func (f *timelineBuilder) add(e transcript.Entry) {
	row := Row{Ms: e.At.Milliseconds(), Line: e.Line, Kind: e.Kind, Title: string(e.Kind), Text: e.Data}
	switch e.Kind {
	case transcript.In, transcript.Out:
		_, record := wire.CutRecord(e.Data)
		if row.Title = "not JSON"; record == "" {
			break
		}
		row.Title, row.Text, row.Record = title(record), "", record[:min(len(record), maxRecord)]
		if e.Kind == transcript.In {
			f.command(&row, record)
		} else if folded := f.record(&row, record); folded {
			return
		}
	case transcript.Err:
		row.Title = "stderr"
	case transcript.EOF:
		row.Title = "end of stdin"
	case transcript.Exit:
		if row.Text = cmp.Or(e.Data, strconv.Itoa(e.Code)); row.Text != "0" {
			row.Class = classError
		}
	case transcript.Note:
		row.Title = e.Topic
		row.Class = map[string]string{transcript.NoteFault: classFault, transcript.NoteMismatch: classError, transcript.NoteUnfired: classError}[e.Topic]
	}
	f.Rows = append(f.Rows, row)
}

func (f *timelineBuilder) command(row *Row, line string) {
	id := normalize.GetCanonicalID(line)
	f.started["command "+id] = row.Ms
	if row.Text = wire.StringAt(line, "message"); row.Text == "" {
		row.Text = rest(line, "type", "id")
	}
	if row.Title == wire.CmdPrompt {
		row.Class, f.prompts[id] = classPrompt, len(f.Rows)
	}
}

// record describes one of pi's records in row, or reports that it was folded into an earlier one.
func (f *timelineBuilder) record(row *Row, line string) (folded bool) {
	field := func(path string) gjson.Result { return gjson.Get(line, path) }
	switch typ := wire.TypeOf(line); typ {
	case wire.TypeResponse:
		f.response(row, line)
	case wire.TypeMessageStart:
		if field("message.role").Str == wire.RoleAssistant {
			clear(f.open)
		}
		return true // its end holds the same and more
	case wire.TypeMessageUpdate:
		event := field("assistantMessageEvent").Raw
		block, phase, _ := strings.Cut(wire.TypeOf(event), "_")
		if row.Title = block; block == "text" {
			row.Class = classText
		}
		if phase != "delta" {
			return phase == "start" || phase == "end"
		}
		return f.fold(row, block+gjson.Get(event, "contentIndex").Raw, wire.StringAt(event, "delta"))
	case wire.TypeBashUpdate:
		return f.fold(row, "bash"+normalize.GetCanonicalID(line), wire.StringAt(line, "delta"))
	case wire.TypeMessageEnd:
		f.message(row, field("message"))
	case wire.TypeToolStart:
		f.started["tool "+field("toolCallId").Str] = row.Ms
		row.Class, row.Title, row.Text = classTool, "tool "+field("toolName").Str, field("args").Raw
	case wire.TypeToolUpdate:
		row.Title = "partial " + field("toolName").Str
		key := "tool" + field("toolCallId").Str
		if i, ok := f.open[key]; ok {
			f.texts[i] = f.texts[i][:0] // each holds all that came before
		}
		return f.fold(row, key, textOf(field("partialResult.content")))
	case wire.TypeToolEnd:
		row.Class, row.Title, row.Text = classTool, "result "+field("toolName").Str, textOf(field("result.content"))
		if f.since(row, "tool "+field("toolCallId").Str); field("isError").Bool() {
			row.Class = classError
		}
	case wire.TypeRetryStart, wire.TypeCompactionStart, wire.TypeExtensionError:
		row.Class, row.Text = classFault, rest(line, "type")
	default:
		row.Text = rest(line, "type", "message", "messages", "toolResults")
		if typ == wire.TypeUIRequest {
			row.Text = rest(line, "type", "id")
		}
	}
	return false
}

func (f *timelineBuilder) fold(row *Row, key, delta string) (folded bool) {
	i, folded := f.open[key]
	if !folded {
		i, f.open[key] = len(f.Rows), len(f.Rows)
	} else {
		f.Rows[i].Took, row = row.Ms-f.Rows[i].Ms, &f.Rows[i]
	}
	row.Count++
	f.texts[i] = wire.AppendText(f.texts[i], delta)
	return folded
}

func (f *timelineBuilder) since(row *Row, key string) {
	if start, ok := f.started[key]; ok {
		row.Took = row.Ms - start
		delete(f.started, key)
	}
}

func (f *timelineBuilder) response(row *Row, line string) {
	id := normalize.GetCanonicalID(line)
	f.since(row, "command "+id)
	delete(f.open, "bash"+id)
	if row.Text = gjson.Get(line, "data").Raw; !gjson.Get(line, "success").Bool() {
		row.Class, row.Text = classError, wire.StringAt(line, "error")
	}
	row.Text = row.Text[:min(len(row.Text), maxRecord)]
	if i, ok := f.prompts[id]; ok && gjson.Get(line, "command").Str == wire.CmdPrompt {
		if delete(f.prompts, id); row.Class == classError || gjson.Get(line, "data.disposition").Str == "queued" {
			f.Rows[i].Class = "" // it started no turn
		}
	}
}

func (f *timelineBuilder) message(row *Row, message gjson.Result) {
	row.Title = message.Get("role").Str + " message"
	if message.Get("role").Str != wire.RoleAssistant {
		row.Text = textOf(message.Get("content"))
		return
	}
	row.Text = fmt.Sprintf("%s, %d tokens", message.Get("stopReason").Str, message.Get("usage.totalTokens").Int())
	if failure := message.Get("errorMessage"); failure.Exists() {
		row.Class, row.Text = classError, message.Get("stopReason").Str+": "+failure.String()
	}
}

// textOf joins the content of a message or a tool's result.
func textOf(content gjson.Result) string {
	var parts []string
	for _, part := range content.Array() {
		if part.IsObject() {
			parts = append(parts, cmp.Or(part.Get("text").Str, "["+part.Get("type").Str+"]"))
		} else {
			parts = append(parts, part.String())
		}
	}
	return strings.Join(parts, "\n")
}

// rest lists the fields of a record other than those named.
func rest(line string, except ...string) string {
	var parts []string
	for key, value := range gjson.Parse(line).All() {
		if !slices.Contains(except, key.Str) {
			parts = append(parts, key.Str+"="+value.Raw[:min(len(value.Raw), maxRecord)])
		}
	}
	return strings.Join(parts, " ")
}
