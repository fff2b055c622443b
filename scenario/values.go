package scenario

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// Deltas is text in the chunks in which it is streamed.
type Deltas []wire.Text

// Words splits text after each space.
func Words(text string) Deltas {
	deltas := make(Deltas, 0, strings.Count(text, " ")+1)
	for word := range strings.SplitAfterSeq(text, " ") {
		if word != "" {
			deltas = append(deltas, wire.Text(word))
		}
	}
	return deltas
}

// String joins the deltas.
func (d Deltas) String() string {
	var text []byte
	for _, delta := range d {
		text = wire.AppendText(text, string(delta))
	}
	return string(text)
}

// UnmarshalJSON takes a list of deltas, or a string for [Words].
func (d *Deltas) UnmarshalJSON(raw []byte) error {
	var text wire.Text
	if raw[0] != '[' {
		err := text.UnmarshalJSON(raw)
		*d = Words(string(text))
		return err
	}
	*d = make(Deltas, 0, bytes.Count(raw, []byte(`"`))/2) // a long list is not copied as it grows
	for item := range gjson.ParseBytes(raw).Values() {
		if item.Type == gjson.String {
			text = wire.Text(wire.Unquote(item.Raw))
		} else if err := text.UnmarshalJSON([]byte(item.Raw)); err != nil {
			return errors.New("must be a string or a list of strings")
		}
		*d = append(*d, text)
	}
	return nil
}

// An Object is a JSON object on one line, with its keys in the order written.
type Object string

// String returns the JSON, which for the zero Object is {}.
func (o Object) String() string {
	if o == "" {
		return "{}"
	}
	return string(o)
}

// MarshalJSON implements [encoding/json.Marshaler].
func (o Object) MarshalJSON() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (o *Object) UnmarshalJSON(raw []byte) error {
	if raw[0] != '{' {
		return errors.New("must be a mapping")
	}
	*o = Object(gjson.GetBytes(raw, "@ugly").Raw)
	return nil
}

// A Pattern is a regular expression. The zero Pattern is absent.
type Pattern struct{ re *regexp.Regexp }

// MustPattern compiles expr, and panics if it is not valid.
func MustPattern(expr string) Pattern { return Pattern{regexp.MustCompile(expr)} }

// IsZero reports whether the pattern is absent.
func (p Pattern) IsZero() bool { return p.re == nil }

// Match reports whether text contains a match. An absent pattern matches nothing.
func (p Pattern) Match(text string) bool { return p.re != nil && p.re.MatchString(text) }

// FindCaptures returns the text of each named group in the first match. It is "" for a group that took no part.
func (p Pattern) FindCaptures(text string) (captures map[string]string, matches bool) {
	if p.re == nil {
		return nil, false
	}
	groups := p.re.FindStringSubmatch(text)
	captures = map[string]string{}
	for i, group := range groups {
		if name := p.re.SubexpNames()[i]; name != "" {
			captures[name] = cmp.Or(captures[name], group)
		}
	}
	return captures, groups != nil
}

func (p Pattern) String() string {
	if p.re == nil {
		return ""
	}
	return p.re.String()
}

// MarshalJSON implements [encoding/json.Marshaler].
func (p Pattern) MarshalJSON() ([]byte, error) { return wire.AppendQuote(nil, p.String()), nil }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (p *Pattern) UnmarshalJSON(raw []byte) error {
	var expr wire.Text
	err := expr.UnmarshalJSON(raw)
	if err == nil && expr != "" {
		p.re, err = regexp.Compile(string(expr))
	}
	return err
}
