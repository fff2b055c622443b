package normalize

import (
	"encoding/json/jsontext"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/sys/lazyregexp"
	"github.com/pirig/pirig/wire"
)

var stringPattern = lazyregexp.New(`"(?:[^"\\]+|\\.)*"`)

// CanonicalizeJSON sorts the keys of a JSON value and encodes its strings and numbers in one form.
func CanonicalizeJSON(text string) string {
	if strings.Contains(text, `\u`) || strings.Contains(text, `\/`) {
		// Format would do this too, but makes all lone surrogates alike.
		text = stringPattern().ReplaceAllStringFunc(text, func(s string) string { return wire.Quote(wire.Unquote(s)) })
	}
	v := jsontext.Value(text)
	if err := v.Format(jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true),
		jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return text
	}
	return string(v)
}

// GetCanonicalID returns the id of a command or record in a form that does not depend on its JSON encoding.
func GetCanonicalID(line string) string {
	return gjson.Get(CanonicalizeJSON(`[`+gjson.Get(line, "id").Raw+`]`), "0").String()
}
