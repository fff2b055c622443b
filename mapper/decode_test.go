package mapper

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/pirig/pirig/internal/testutil/fixedseed"
	"github.com/pirig/pirig/wire"
)

func TestOnlyTerminalEscapesMayStandBeforeARecord(t *testing.T) {
	const record = `{"type":"agent_end"}`
	for front, expected := range map[string]error{
		"\x1b[2K\r": nil, "\x1b[?25l\x1b[1;32m": nil, "\x1b]0;a {title}\x07": nil, "\x1b]777;notify\x1b\\": nil, "\x1b(B": nil, "\uFEFF ": nil,
		"debug: ": ErrNotRecord, "\x1b[31mwarning\x1b[0m ": ErrNotRecord,
	} {
		r, err := new(Decoder).Decode([]byte(front + record))
		if !errors.Is(err, expected) || err == nil && string(r.Line) != record {
			t.Errorf("behind %q: actual %q, %v, expected %v", front, r.Line, err, expected)
		}
	}
}

func TestDepthIsLimited(t *testing.T) {
	for arrays, expected := range map[int]error{wire.MaxDepth - 1: nil, wire.MaxDepth: wire.ErrTooDeep} {
		line := `{"type":"x","a":` + strings.Repeat("[", arrays) + strings.Repeat("]", arrays) + "}"
		if _, err := new(Decoder).Decode([]byte(line)); !errors.Is(err, expected) {
			t.Errorf("%d arrays: actual %v, expected %v", arrays, err, expected)
		}
	}
}

func TestThePreviousDeltaDoesNotChangeHowALineIsDecoded(t *testing.T) {
	const prefix, suffix = `{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":`, `,"n":1}}`
	fragment := rapid.SampledFrom([]string{`"`, `"`, `"a"`, `é`, `\`, `\n`, `\ud83d`, `\u12`, "\x01", " ", `,"delta":`, `1`, `[`, `}`})
	fragments := rapid.Map(rapid.SliceOfN(fragment, 0, 3), func(parts []string) string { return strings.Join(parts, "") })
	anyLine := rapid.Custom(func(t *rapid.T) string {
		quote := rapid.SampledFrom([]string{`"`, `"`, ""}).Draw(t, "quote")
		return rapid.SampledFrom([]string{prefix, prefix, strings.Replace(prefix, "text", "thinking", 1), ""}).Draw(t, "prefix") +
			quote + fragments.Draw(t, "text") + quote + rapid.SampledFrom([]string{suffix, suffix, "}}", ""}).Draw(t, "suffix")
	})
	rapid.Check(t, func(t *rapid.T) {
		var decoder Decoder
		for _, line := range rapid.SliceOfN(anyLine, 20, 50).Draw(t, "lines") {
			expected, expectedErr := new(Decoder).Decode([]byte(line))
			actual, actualErr := decoder.Decode([]byte(line))
			if !errors.Is(actualErr, expectedErr) || !reflect.DeepEqual(actual, expected) {
				t.Fatalf("Decode(%q) = %+v, %v; expected %+v, %v", line, actual, actualErr, expected, expectedErr)
			}
		}
	})
}
