package wire_test

import (
	"testing"

	"github.com/pirig/pirig/wire"
)

func TestKindOfFindsTheTypeWhereverItStands(t *testing.T) {
	for line, expected := range map[string]string{
		`{"type":"agent_start"}`:                         wire.TypeAgentStart,
		`{"type":"agent\u005fend"}`:                      wire.TypeAgentEnd,
		`{"data":{"type":"inner"}, "type" : "response"}`: wire.TypeResponse,
		`{"data":{"type":"inner"}}`:                      "",
		`{"type":7}`:                                     "",
		`banner`:                                         "",
		`{"type":"message_update","assistantMessageEvent":{"type":"text_delta"}}`: wire.TextDelta,
	} {
		if actual := wire.KindOf(line); actual != expected {
			t.Errorf("%s: actual %q, expected %q", line, actual, expected)
		}
	}
}

func TestARecordIsOneValidObject(t *testing.T) {
	for line, expected := range map[string]bool{`{}`: true, ` {"a":"\ud83d"} `: true, `{}{}`: false, `{"a":`: false, `null`: false, `[]`: false, ``: false} {
		if wire.IsRecord(line) != expected {
			t.Errorf("IsRecord(%q) is %t", line, !expected)
		}
	}
}

func TestARecordIsRecoveredFromBehindNoise(t *testing.T) {
	for line, expected := range map[string]string{`{ }`: `{ }`, "\x1b]0;{x}\a" + `{"a":1}`: `{"a":1}`, `{"a":{"b":1}`: "", `see {"a":1} here`: "", "": ""} {
		if noise, record := wire.CutRecord(line); record != expected || noise+record != line {
			t.Errorf("%q: actual %q and %q", line, noise, record)
		}
	}
}

func TestParseVersion(t *testing.T) {
	for text, expected := range map[string]string{
		"1.11.0": "1.11.0", "v0.80.3": "0.80.3", "2.0.0-rc.1+b": "2.0.0",
		"": "", "1.11": "", "1.2.3.4": "", "latest": "", "1.-2.3": "", "1..3": "",
	} {
		if v, err := wire.ParseVersion(text); (err != nil) != (expected == "") || err == nil && v.String() != expected {
			t.Errorf("%q: actual %v, %v; expected %q", text, v, err, expected)
		}
	}
}

func TestAFeatureHoldsFromSinceAndBeforeUntil(t *testing.T) {
	f := wire.Feature{Since: wire.Version{Minor: 9, Patch: 1}, Until: wire.Version{Major: 1}}
	for v, expected := range map[wire.Version]bool{{Minor: 9}: false, f.Since: true, {Minor: 10}: true, f.Until: false} {
		if v.Has(f) != expected {
			t.Errorf("%s: Has is %t", v, !expected)
		}
	}
	if wire.Oldest.Knows(wire.CmdClearQueue) || !wire.Newest.Knows(wire.CmdClearQueue) || wire.Newest.Knows("dance") {
		t.Error("Knows does not follow the table of commands")
	}
}
