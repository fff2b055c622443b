// Package js reproduces the behavior of pi's JavaScript runtime where clients can observe it.
package js

import (
	"cmp"
	"encoding/json/jsontext"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// Reencode returns valid JSON as it is after JSON.parse and JSON.stringify: 1.50 becomes 1.5.
func Reencode(value string) wire.Raw {
	v := jsontext.Value(value)
	err := v.Format(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true),
		jsontext.CanonicalizeRawFloats(true), jsontext.CanonicalizeRawInts(true))
	if err != nil {
		return wire.Raw(value)
	}
	return wire.Raw(v)
}

// FormatValue returns a value as a template literal formats it.
func FormatValue(v gjson.Result) string {
	switch {
	case !v.Exists():
		return "undefined"
	case v.Type == gjson.String:
		return wire.Unquote(v.Raw)
	case v.IsObject():
		return "[object Object]"
	case v.IsArray():
		items := make([]string, len(v.Array()))
		for i, item := range v.Array() {
			if item.Type != gjson.Null {
				items[i] = FormatValue(item)
			}
		}
		return strings.Join(items, ",")
	}
	return string(Reencode(v.Raw))
}

// RequireString returns the TypeError that calling method on variable throws, or nil if value is a string.
func RequireString(value gjson.Result, variable, method string) error {
	switch value.Type {
	case gjson.String:
		return nil
	case gjson.Null:
		return Error("Cannot read properties of " + cmp.Or(value.Raw, "undefined") + " (reading '" + method + "')")
	}
	return Error(variable + "." + method + " is not a function")
}

// An Error is an error whose message is exactly pi's.
type Error string

func (e Error) Error() string { return string(e) }
