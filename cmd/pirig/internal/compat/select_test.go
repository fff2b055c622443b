package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

func selector(t *testing.T, text string) Selector {
	t.Helper()
	s, err := ParseSelector(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func ignoreFile(t *testing.T, text string) ([]Selector, error) {
	path := filepath.Join(t.TempDir(), "known.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadIgnoreFile(path)
}

func TestIgnoreFileLinesMayEndInCR(t *testing.T) {
	selectors, err := ignoreFile(t, "# known\rfield-removed\r*_update\r")
	if len(selectors) != 2 {
		t.Errorf("expected 2 selectors, actual %d, error %v", len(selectors), err)
	}
}

func TestAnIgnoreFileLeavesOutWhatItCoversWholly(t *testing.T) {
	selectors, err := ignoreFile(t, "\ufeff# known\r\nfield-removed\r\n\r\nstop-reason-changed: stopReason aborted -> error # ours copes\r\n"+
		"stop-reason-changed:stopReason length -> error\r\n*_update\r\nfield-added:compaction_end.result.usage\r\n")
	if err != nil {
		t.Fatal(err)
	}
	r := Compare(baseline(t, "0.80.6"), baseline(t, "0.84.0"))
	if !r.Fails(Breaking) {
		t.Fatal("there is nothing to ignore")
	}
	r.Ignore(selectors)
	if r.Fails(Breaking) || !r.Fails(Behaviour) || r.Fails("never") || r.Ignored != 4 {
		t.Errorf("%d ignored, leaving %q", r.Ignored, ids(r))
	}
	// That finding has a second location.
	if diff := cmp.Diff([]string{"field-added:compaction_end.result.usage"}, r.UnusedIgnores); diff != "" {
		t.Error(diff)
	}
}

func TestLinesOfAnIgnoreFileCoverAFindingBetweenThem(t *testing.T) {
	const one, other = "field-removed:message_update.message\n", "field-removed:assistantMessageEvent.partial\n"
	for text, expected := range map[string]int{one: 0, other: 0, one + other: 1} {
		selectors, err := ignoreFile(t, text)
		if err != nil {
			t.Fatal(err)
		}
		r := Compare(baseline(t, "0.80.6"), baseline(t, "0.84.0"))
		if r.Ignore(selectors); r.Ignored != expected || len(r.UnusedIgnores) != 1-expected {
			t.Errorf("%q: %d ignored, and %q unused", text, r.Ignored, r.UnusedIgnores)
		}
	}
}

func TestAMisspeltRuleIsAnError(t *testing.T) {
	_, err := ignoreFile(t, "\nfield-remved:x\n")
	if expected := `known.txt:2: unknown rule "field-remved"; did you mean "field-removed"?`; err == nil || !strings.HasSuffix(err.Error(), expected) {
		t.Errorf("actual %v, expected %s", err, expected)
	}
}

func TestUsesKeepsTheFindingsAboutRecordsInUse(t *testing.T) {
	usage, err := ReadUsage([]string{"../../../../golden/1.11.0/command-without-run.jsonl", "../../../../golden/0.80.3/settings.jsonl"})
	if err != nil {
		t.Fatal(err)
	}
	r := Compare(baseline(t, "1.11.0"), baseline(t, "0.80.3"))
	r.Limit(usage)
	for id, expected := range map[string]bool{
		"field-removed:response[follow_up,prompt,steer].data.disposition": true,
		"command-removed:clear_queue":                                     true,
		"stderr-changed:stderr":                                           true,
		"record-removed:agent_settled":                                    false,
		"field-removed:message_update.usage":                              false,
	} {
		if slices.Contains(ids(r), id) != expected {
			t.Errorf("%s: expected kept = %t, in %q", id, expected, ids(r))
		}
	}
	if _, err := ReadUsage([]string{t.TempDir()}); err == nil {
		t.Error("an empty directory was taken, which hides every finding")
	}
}

func TestUsesCallsAFieldBreakingOnlyIfTheAdapterReadsIt(t *testing.T) {
	usage := &Usage{kinds: map[string]bool{}, readFields: map[string]bool{}}
	usage.addTranscript(&transcript.Transcript{Entries: []transcript.Entry{
		{Kind: transcript.In, Data: `{"type":"set_session_name","name":"mine"}`},
		{Kind: transcript.Out, Data: `{"type":"response","command":"get_state","success":true,"data":{"sessionFile":"a.jsonl","sessionName":"mine","sessionId":"a"}}`},
		{Kind: transcript.In, Data: `{"type":"switch_session","sessionPath":"a.jsonl"}`},
		{Kind: transcript.In, Data: `{"type":"set_session_name","name":"mine"}`},
	}})
	for field, expected := range map[string]Severity{"sessionFile": Breaking, "sessionName": Behaviour, "sessionId": Behaviour} {
		report := &Report{Findings: []Finding{
			{Rule: fieldRemoved.ID, Severity: Breaking, Locations: []string{"response[get_state].data." + field}, kinds: []string{"response[get_state]"}},
			{Rule: commandRemoved.ID, Severity: Breaking, kinds: []string{"response[get_state]"}},
		}}
		report.Limit(usage)
		if actual := report.Findings; actual[0].Severity != expected || actual[1].Severity != Breaking {
			t.Errorf("%s: expected %s, actual %+v", field, expected, actual)
		}
	}
}

func TestBisectFindsTheReleaseInEitherDirection(t *testing.T) {
	for _, c := range []struct{ old, new, finding, expected string }{
		{"0.80.3", "1.11.0", "agent_settled", "0.80.3 0.80.6"},
		{"0.80.3", "1.11.0", "field-removed:assistantMessageEvent.partial", "0.80.6 0.84.0"},
		{"0.80.3", "1.11.0", "runs-changed:abort-with-queue", "0.84.0 0.87.1"},
		{"0.80.3", "1.11.0", "disposition", "0.87.1 1.11.0"},
		{"1.11.0", "0.80.3", "command-removed:clear_queue", "0.87.1 0.84.0"},
		{"0.80.3", "1.11.0", "exit-changed", "no finding between 0.80.3 and 1.11.0"},
	} {
		t.Run(c.finding, func(t *testing.T) {
			t.Parallel()
			r, err := Bisect(selector(t, c.finding), baseline(t, c.old), baseline(t, c.new), wire.Golden, Baseline)
			actual := fmt.Sprint(err)
			if err == nil {
				actual = r.Bisection.Last + " " + r.Bisection.First
			}
			if !strings.HasPrefix(actual, c.expected) {
				t.Errorf("actual %s, expected %s", actual, c.expected)
			}
		})
	}
}
