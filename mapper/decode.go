package mapper

import (
	"bytes"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/sys/lazyregexp"
	"github.com/pirig/pirig/wire"
)

// ErrNotRecord is the error for a line that is not a JSON object with a type. Skip such a line.
var ErrNotRecord = errors.New("the line is not a record")

// A Record is one well-formed line of pi's output.
type Record struct {
	Type string
	// Line is the record's JSON. It shares memory with the line that was decoded.
	Line []byte

	update string // the type of a message_update's event
	delta  string // its text, if it is a text or thinking delta
}

// Text returns the string at a gjson path, or "".
func (r Record) Text(path string) string { return wire.Unquote(r.get(path).Raw) }

func (r Record) get(path string) gjson.Result { return gjson.GetBytes(r.Line, path) }

func (r Record) is(path string) bool { return r.get(path).Type == gjson.True }

// A Decoder makes records of lines. The zero value is ready to use.
type Decoder struct {
	// Consecutive deltas usually differ only in their text. prefix and
	// suffix are the bytes around that string in the last delta, whose type is update.
	prefix, suffix []byte
	update         string
}

// escapes matches what a terminal would not show at the front of a line: control
// sequences, control strings such as a window title, other escapes, blanks and a BOM.
var escapes = lazyregexp.New(`^(?:\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_].*?(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]|[\x00-\x20\x{FEFF}])*`)

// Decode checks a line, without its ending, and recovers a record that stands
// behind terminal escapes. The error is [ErrNotRecord] or [wire.ErrTooDeep].
func (d *Decoder) Decode(line []byte) (Record, error) {
	if len(line) > 0 && line[0] != '{' {
		line = line[len(escapes().Find(line)):]
	}
	if r, ok := d.decodeSimilarDelta(line); ok {
		return r, nil
	}
	if err := wire.CheckRecord(string(line)); errors.Is(err, wire.ErrNotObject) {
		return Record{}, ErrNotRecord
	} else if err != nil {
		return Record{}, err
	}
	r := Record{Line: line}
	r.Type = r.Text("type")
	switch r.Type {
	case "":
		return Record{}, ErrNotRecord
	case wire.TypeMessageUpdate:
		r.update = r.get("assistantMessageEvent.type").Str
	}
	if r.update != wire.TextDelta && r.update != wire.ThinkingDelta {
		return r, nil
	}
	if delta := r.get("assistantMessageEvent.delta"); delta.Type == gjson.String {
		r.delta = wire.Unquote(delta.Raw)
		d.prefix = append(d.prefix[:0], line[:delta.Index]...)
		d.suffix = append(d.suffix[:0], line[delta.Index+len(delta.Raw):]...)
		d.update = r.update
	}
	return r, nil
}

// decodeSimilarDelta decodes a line that differs from the last delta only in its text, by validating that string alone.
func (d *Decoder) decodeSimilarDelta(line []byte) (Record, bool) {
	text, hasPrefix := bytes.CutPrefix(line, d.prefix)
	text, hasSuffix := bytes.CutSuffix(text, d.suffix)
	isQuoted := len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"'
	if d.update == "" || !hasPrefix || !hasSuffix || !isQuoted || !gjson.ValidBytes(text) {
		return Record{}, false
	}
	return Record{Type: wire.TypeMessageUpdate, Line: line, update: d.update, delta: wire.Unquote(string(text))}, true
}

// Response returns the fields of a record of type [wire.TypeResponse].
func (r Record) Response() wire.Response {
	return wire.Response{
		ID: wire.Raw(r.get("id").Raw), Type: r.Type, Command: r.Text("command"),
		Success: r.is("success"), Data: wire.Raw(r.get("data").Raw), Error: r.Text("error"),
	}
}
