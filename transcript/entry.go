package transcript

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/wire"
)

// This file parses single lines.

func parseHeader(line string) (Header, error) {
	if !wire.IsRecord(line) {
		return Header{}, ErrNoHeader
	}
	switch format := gjson.Get(line, "pirig"); {
	case format.Type != gjson.Number:
		return Header{}, ErrNoHeader
	case format.Num != Format:
		return Header{}, fmt.Errorf("the transcript has format %s and this pirig reads format %d: upgrade pirig", format.Raw, Format)
	}
	h := Header{Pi: gjson.Get(line, "pi").String(), Source: wire.StringAt(line, "source")}
	for _, arg := range gjson.Get(line, "argv").Array() {
		h.Argv = append(h.Argv, wire.Unquote(arg.Raw))
	}
	return h, nil
}

// maxMS is well within what a [time.Duration] holds.
const maxMS = 1 << 42

var keys = []string{"ms", "in", "out", "err", "eof", "signal", "exit", "note", "text", "eol", "base64"}

func parseEntry(line string, validator *recordValidator) (Entry, error) {
	if entry, ok := parseOutputRecord(line, validator); ok {
		return entry, nil
	}
	// The entry's own braces do not count against a record's depth.
	if err := wire.CheckDepth(line[1:]); err != nil {
		return Entry{}, err
	}
	if line[0] != '{' || !gjson.Valid(line) {
		return Entry{}, wire.ErrNotObject
	}
	var (
		e       Entry
		value   gjson.Result
		end     = LF
		encoded bool
	)
	for key, v := range gjson.Parse(line).All() {
		switch kind := Kind(key.Str); kind {
		case In, Out, Err, EOF, Signal, Exit, Note:
			if e.Kind != "" {
				return e, fmt.Errorf("the entry has both %q and %q", e.Kind, kind)
			}
			e.Kind, value = kind, v
		case "ms":
			if v.Type != gjson.Number || v.Num < 0 || v.Num > maxMS {
				return e, fmt.Errorf(`invalid "ms" %.40s: expected the number of milliseconds since the start`, v.Raw)
			}
			integerPart, fraction := math.Modf(v.Num)
			e.At = time.Duration(integerPart)*time.Millisecond + time.Duration(fraction*float64(time.Millisecond))
		case "text":
			e.Data = wire.Unquote(v.Raw)
		case "eol":
			i := slices.Index(endings, v.Str)
			if i < 0 || v.Type != gjson.String {
				return e, fmt.Errorf(`invalid "eol" %.40s: expected one of %q`, v.Raw, endings)
			}
			end = Ending(i)
		case "base64":
			encoded = v.Bool()
		default:
			return e, fmt.Errorf("unknown key %q; %s", kind, suggest.Hint(key.Str, keys))
		}
	}
	err := e.setValue(value, end, encoded)
	return e, err
}

func (e *Entry) setValue(v gjson.Result, end Ending, encoded bool) error {
	switch {
	case e.Kind == "":
		return errors.New(`the entry has none of "in", "out", "err", "eof", "signal", "exit" and "note"`)
	case e.Kind != Note && e.Data != "":
		return errors.New(`"text" is valid only in a "note" entry`)
	case e.Kind == EOF:
	case e.Kind == Exit && v.Type == gjson.Number:
		e.Code = int(v.Int())
	case e.Kind.isLine() && v.IsObject():
		e.Data, e.End = v.Raw, end
	case v.Type != gjson.String:
		return fmt.Errorf("invalid %q %.40s: expected %s", e.Kind, v.Raw, describeValueType(e.Kind))
	case e.Kind == Note:
		e.Topic = v.Str
	case encoded:
		data, err := base64.StdEncoding.DecodeString(v.Str)
		e.setBytes(string(data))
		return err
	default:
		e.setBytes(wire.Unquote(v.Raw))
	}
	return nil
}

// describeValueType returns the JSON types that are valid for an entry of this kind.
func describeValueType(kind Kind) string {
	switch {
	case kind == Exit:
		return "a number or a string"
	case kind.isLine():
		return "an object or a string"
	}
	return "a string"
}

func (e *Entry) setBytes(raw string) {
	if e.Data = raw; e.Kind.isLine() {
		*e = NewLine(e.Kind, e.At, raw)
	}
}

// parseOutputRecord parses a stdout record in the form that [AppendEntry] writes, which nearly
// every line has. It scans the record once; the general parser scans it twice.
func parseOutputRecord(line string, validator *recordValidator) (Entry, bool) {
	rest, hasTime := strings.CutPrefix(line, `{"ms":`)
	digits, rest, _ := strings.Cut(rest, ",")
	rest, isOutput := strings.CutPrefix(rest, `"out":`)
	if !hasTime || !isOutput || !strings.HasPrefix(rest, "{") || !strings.HasSuffix(rest, "}}") {
		return Entry{}, false
	}
	milliseconds, err := strconv.ParseUint(digits, 10, 32)
	record := rest[:len(rest)-1]
	return Entry{At: time.Duration(milliseconds) * time.Millisecond, Kind: Out, Data: record}, err == nil && validator.isRecord(record)
}
