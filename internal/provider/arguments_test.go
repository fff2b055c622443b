package provider

import (
	"strings"
	"testing"

	"github.com/pirig/pirig/wire"
)

// The expected values are from pi 0.80.3 and 1.11.0.
func TestParseArgumentsFollowsTheVersion(t *testing.T) {
	for _, c := range []struct {
		text   string
		oldest wire.Raw
		cause  string // of the newest version's error; without one, both versions give the same arguments
	}{
		{`{"a": 1.50}`, `{"a":1.5}`, ""},
		{"{\"a\":\"\\q\n\"}", `{"a":"\\q\n"}`, ""},
		{` `, `{}`, ""},
		{`{"a":"b\u12`, `{"a":"b"}`, "Unterminated string in JSON at position 12 (line 1 column 13)"},
		{`{"a":[1,tr`, `{"a":[1,true]}`, "Unexpected end of JSON input"},
		{"{\n\"a\": 1,\n}", `{"a":1}`, "Expected double-quoted property name in JSON at position 10 (line 3 column 1)"},
		{`{"a":1e`, `{"a":1}`, "Exponent part is missing a number in JSON at position 7 (line 1 column 8)"},
		{`{a:1}`, `{}`, "Expected property name or '}' in JSON at position 1 (line 1 column 2)"},
		{`[1]`, `[1]`, "Tool arguments must be a JSON object"},
	} {
		if actual, failure := ParseArguments(c.text, wire.Oldest); actual != c.oldest || failure != "" {
			t.Errorf("%q on %s: expected %s, actual %s and error %q", c.text, wire.Oldest, c.oldest, actual, failure)
		}
		expected := c.oldest
		if c.cause != "" {
			expected = "{}"
		}
		actual, failure := ParseArguments(c.text, wire.Newest)
		if cause, _, _ := strings.Cut(failure, "\n\nReceived"); actual != expected || cause != c.cause {
			t.Errorf("%q on %s: expected %s and error %q, actual %s and %q", c.text, wire.Newest, expected, c.cause, actual, cause)
		}
	}
}
