package wire_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/pirig/pirig/wire"
)

// units draws a JavaScript string, rich in surrogates and in what needs escaping.
var units = rapid.SliceOf(rapid.OneOf(
	rapid.Uint16(), rapid.Uint16Range(0xD800, 0xDBFF), rapid.Uint16Range(0xDC00, 0xDFFF),
	rapid.SampledFrom([]uint16{'"', '\\', '\n', 'u', '<', 0x2028, 0xFFFD})))

func encodeUnits(units []uint16) string {
	var b strings.Builder
	for _, u := range units {
		fmt.Fprintf(&b, `\u%04X`, u)
	}
	return `"` + b.String() + `"`
}

func TestAnyJavaScriptStringSurvivesQuoting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u := units.Draw(t, "units")
		text := wire.Unquote(encodeUnits(u))
		quoted := wire.Quote(text)
		if actual := wire.Unquote(quoted); actual != text || wire.Units(text) != len(u) {
			t.Fatalf("%q of %d units came back as %q", text, wire.Units(text), actual)
		}
		var std string
		if err := json.Unmarshal([]byte(quoted), &std); err != nil || std != string(utf16.Decode(u)) {
			t.Fatalf("encoding/json reads %s as %q, %v", quoted, std, err)
		}
	})
}

func TestDeltasCutAnywhereJoinToTheCompleteText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u := units.Draw(t, "units")
		cut := rapid.IntRange(0, len(u)).Draw(t, "cut")
		actual := wire.AppendText([]byte(wire.Unquote(encodeUnits(u[:cut]))), wire.Unquote(encodeUnits(u[cut:])))
		if expected := wire.Unquote(encodeUnits(u)); string(actual) != expected {
			t.Fatalf("actual %q, expected %q", actual, expected)
		}
	})
}

func TestQuoteSpellsAsJSONStringifyDoes(t *testing.T) {
	for raw, expected := range map[string]string{
		`"\u2028\u003c\u0026\/\u007f"`: "\"\u2028<&/\x7f\"",
		`"\uD83D\uDE00 \uDE00\uD83D"`:  `"😀 \ude00\ud83d"`,
		`"\u0008\u000C\u000b\u001B"`:   `"\b\f\u000b\u001b"`,
		"\"\xff\"":                     "\"\uFFFD\"",
		`12`:                           `""`,
	} {
		if actual := wire.Quote(wire.Unquote(raw)); actual != expected {
			t.Errorf("%s: actual %s, expected %s", raw, actual, expected)
		}
	}
}

func TestOnlyAHighSurrogateAtTheEndIsCutOff(t *testing.T) {
	for raw, expected := range map[string]string{`"a\ud83d"`: `"\ud83d"`, `"a\ude00"`: `""`, `"😀"`: `""`, `"\ud83da"`: `""`, `"한"`: `""`} {
		text := wire.Unquote(raw)
		if rest, high := wire.CutHighSurrogate(text); wire.Quote(high) != expected || rest+high != text {
			t.Errorf("%s: actual %q and %q", raw, rest, high)
		}
	}
}

func TestRawAndTextKeepTheirSpellingThroughMarshal(t *testing.T) {
	const line = `{"raw":{"b":1.50,"a":"\u0041\ud83d","b":1E2},"text":"<` + "\u2028" + `\ud83d"}`
	var v struct {
		Raw    wire.Raw  `json:"raw"`
		Absent wire.Raw  `json:"absent,omitzero"`
		Text   wire.Text `json:"text"`
	}
	if err := wire.Unmarshal([]byte(line), &v); err != nil {
		t.Fatal(err)
	}
	if actual, err := wire.Marshal(v); string(actual) != line {
		t.Errorf("actual %s, %v", actual, err)
	}
}
