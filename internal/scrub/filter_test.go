package scrub

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/pirig/pirig/internal/testutil/fixedseed"
	"github.com/pirig/pirig/transcript"
)

func TestTemplatesDoNotChangeTheOutput(t *testing.T) {
	const secret = "Zq8xW3vN5tR7yK1p"
	prefixes := []string{
		`{"type":"message_update","assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":`,
		`{"type":"message_update","assistantMessageEvent":{"type":"toolcall_delta","contentIndex":1,"delta":`,
		`{"type":"message_update","id":"` + secret + `","assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":`,
		`{"type":"message_update","delta":"abc","assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":`,
		`noise{"type":"message_update","assistantMessageEvent":{"type":"thinking_delta","contentIndex":2,"delta":`,
	}
	suffixes := []string{
		`"word "}}`, `"word "}}`, `"\n"}}`, `""}}`, `"` + secret + ` "}}`, `"` + secret[:8] + `"}}`, `"` + secret[8:] + `"}}`, `"\ud83d"}}`, `"\ude00"}}`,
		`" password=Hj4kL9mB2cX6 "}}`, `"a","b":"` + secret + `"}}`, `"` + secret + `\"}}`, `"}}`, `1}}`, "\"\xff\"}}", "\"a\"\r}}",
	}
	matchCount := 0
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for range rapid.IntRange(1, 4).Draw(t, "runCount") {
			prefix := rapid.SampledFrom(prefixes).Draw(t, "prefix")
			for _, suffix := range rapid.SliceOfN(rapid.SampledFrom(suffixes), 3, 12).Draw(t, "suffixes") {
				lines = append(lines, prefix+suffix)
			}
			if rapid.Bool().Draw(t, "endsMessage") {
				lines = append(lines, `{"type":"message_end","message":{"role":"assistant","stopReason":"stop"}}`)
			}
		}
		matchCount += compareWithGeneralPath(t, secret, lines).matchCount
	})
	if matchCount == 0 {
		t.Error("no line matched a template")
	}
}

func TestSharedSnapshotsDoNotChangeTheOutput(t *testing.T) {
	const secret = "Zq8xW3vN5tR7yK1p"
	padding := strings.Repeat("word ", minSharedLength/5+1)
	harmless := []string{"word ", `\"quoted\" `, `\n`, `\ud83d`, `\ude00`, "\xff", padding}
	secrets := []string{secret + " ", secret[:8], secret[8:], " password=Hj4kL9mB2cX6 ", " /home/ada/file "}
	snapshotFormats := []string{
		`{"text":"%s"}`, `{"text":"%s"}`, `{"thinking":"%s"}`, `{"arguments":{"text":"%s"}}`, `{"thinkingSignature":"%s"}`, `{"other":"%s"}`, `{"%s":"text"}`,
		`{"text":"%s","id":"` + secret + `"}`, `{"text":"%s` + secret + `"}`, `{"text":"%[1]s","textSignature":"%[1]s"}`, `{"text":"%s"}` + "\r",
		`{"text":"%s\q"}`, `{"text":"%s}`, `{"text":"%s\"}`, `{"text":"%s" 1}`,
	}
	segmentedCount := 0
	rapid.Check(t, func(t *rapid.T) {
		deltas := rapid.SliceOfN(rapid.SampledFrom(harmless), 1, 8).Draw(t, "deltas")
		deltas = slices.Insert(deltas, rapid.IntRange(0, len(deltas)).Draw(t, "secretIndex"), rapid.SliceOfN(rapid.SampledFrom(secrets), 0, 2).Draw(t, "secrets")...)
		var lines []string
		text := ""
		for _, delta := range append([]string{padding}, deltas...) {
			text += delta
			noise := rapid.SampledFrom([]string{"", "", "", `"noise`}).Draw(t, "noise")
			snapshot := fmt.Sprintf(rapid.SampledFrom(snapshotFormats).Draw(t, "snapshotFormat"), text)
			lines = append(lines, noise+`{"type":"message_update","assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":"`+delta+`"},"message":`+snapshot+`}`)
		}
		segmentedCount += compareWithGeneralPath(t, secret, lines).segmentedCount
	})
	if segmentedCount == 0 {
		t.Error("no line was written from its segments")
	}
}

// fastPathCounts says how many lines matched a template, and how many were written without being expanded.
type fastPathCounts struct{ matchCount, segmentedCount int }

// compareWithGeneralPath checks that templates and compression do not change the encoded entries for lines.
func compareWithGeneralPath(t *rapid.T, secret string, lines []string) (counts fastPathCounts) {
	scrubLines := func(usesGeneralPath, emitsRecords bool) string {
		var w Writer
		f := newFilter(New(Options{Env: []string{"MY_API_KEY=" + secret, "HOME=/home/ada"}}), w.appendEntry)
		f.usesGeneralPath = usesGeneralPath
		if emitsRecords {
			f.emitRecord = func(e transcript.Entry, segments []segment) {
				counts.segmentedCount += min(len(segments), 1)
				w.appendRecord(e, segments)
			}
		}
		for i, line := range lines {
			f.pushEntry(transcript.Entry{At: time.Duration(i) * time.Millisecond, Kind: transcript.Out, Data: line, End: transcript.Ending(i / 20 % 2)})
		}
		for _, pending := range f.queue {
			if pending.template != nil {
				counts.matchCount += len(pending.template.matches)
			}
		}
		f.flushAll()
		return string(w.buffer)
	}
	expected := scrubLines(true, false)
	for _, emitsRecords := range []bool{false, true} {
		if actual := scrubLines(false, emitsRecords); actual != expected {
			t.Fatalf("with emitsRecords=%t, the output is\n%s\nexpected\n%s", emitsRecords, actual, expected)
		}
	}
	return counts
}
