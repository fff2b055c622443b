package transcript

import (
	"encoding/base64"
	"strconv"
	"unicode/utf8"

	"github.com/pirig/pirig/internal/entryline"
	"github.com/pirig/pirig/wire"
)

// AppendHeader appends the first line of a transcript.
func AppendHeader(dst []byte, h Header) []byte {
	dst = append(dst, `{"pirig":`...)
	dst = strconv.AppendInt(dst, Format, 10)
	dst = wire.AppendQuote(append(dst, `,"pi":`...), h.Pi)
	dst = append(dst, `,"argv":[`...)
	for i, arg := range h.Argv {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = wire.AppendQuote(dst, arg)
	}
	dst = append(dst, ']')
	if h.Source != "" {
		dst = wire.AppendQuote(append(dst, `,"source":`...), h.Source)
	}
	return append(dst, "}\n"...)
}

// AppendEntry appends the line for e.
func AppendEntry(dst []byte, e Entry) []byte {
	dst = entryline.AppendPrefix(dst, e.At, string(e.Kind))
	switch {
	case e.Kind.isLine() && entryline.CanEmbed(e.Data) && wire.IsRecord(e.Data):
		dst = append(dst, e.Data...)
		if e.End != LF {
			dst = wire.AppendQuote(append(dst, `,"eol":`...), e.End.String())
		}
	case e.Kind == EOF:
		dst = append(dst, "true"...)
	case e.Kind == Exit && e.Data == "":
		dst = strconv.AppendInt(dst, int64(e.Code), 10)
	case e.Kind == Note:
		dst = wire.AppendQuote(append(wire.AppendQuote(dst, e.Topic), `,"text":`...), e.Data)
	case !utf8.ValidString(e.Data):
		dst = base64.StdEncoding.AppendEncode(append(dst, '"'), []byte(e.Raw()))
		dst = append(dst, `","base64":true`...)
	default:
		dst = wire.AppendQuote(dst, e.Raw())
	}
	return append(dst, entryline.Suffix...)
}

// Bytes returns the transcript as a file holds it.
func (t *Transcript) Bytes() []byte {
	data := AppendHeader(nil, t.Header)
	for _, e := range t.Entries {
		data = AppendEntry(data, e)
	}
	return data
}
