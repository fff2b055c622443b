package compat

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

func baseline(t testing.TB, version string) *Observation {
	t.Helper()
	o, err := Baseline(version)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func ids(r *Report) []string {
	var list []string
	for _, f := range r.Findings {
		list = append(list, f.ID())
	}
	return list
}

func TestAVersionDoesNotDifferFromItself(t *testing.T) {
	for _, v := range wire.Golden {
		if r := Compare(baseline(t, v.String()), baseline(t, v.String())); len(r.Findings) > 0 || len(r.Conversations) != len(conversations()) {
			t.Errorf("%s: %q in %d conversations", v, ids(r), len(r.Conversations))
		}
	}
}

func TestTheKnownChangesBetweenReleasesAreFound(t *testing.T) {
	for _, c := range []struct {
		old, new string
		expected []string
	}{
		{"0.80.3", "0.80.6", []string{"last-record-added:agent_settled", "enum-added:*thinking_level_changed.level=max"}},
		{"0.80.6", "0.84.0", []string{
			"command-added:get_available_thinking_levels", "record-added:summarization_retry_*", "record-added:bash_execution_update",
			"field-removed:assistantMessageEvent.partial, message_update.message", "stop-reason-changed:stopReason aborted -> error",
		}},
		{"0.84.0", "0.87.1", []string{
			"field-added:message_update.usage", "field-added:assistantMessageEvent[toolcall_start].id", "field-added:assistantMessageEvent[toolcall_start].toolName",
			"command-added:clear_queue", "record-added:message[system]", "record-extra:entry_appended", "runs-changed:abort-with-queue",
			"value-changed:response[get_session_stats].data.totalMessages, response[get_state].data.messageCount",
		}},
		{"0.87.1", "1.11.0", []string{
			"field-added:response[follow_up,prompt,steer].data.disposition", "field-added:agent_settled.aborted",
			"stop-reason-changed:stopReason error -> aborted", "enum-added:*commands[].name=mcp*",
		}},
		{"1.11.0", "0.80.3", []string{"record-removed:agent_settled", "command-removed:clear_queue"}},
	} {
		r := Compare(baseline(t, c.old), baseline(t, c.new))
		for _, expected := range c.expected {
			s := selector(t, expected)
			if n := len(slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return !s.Covers(f) })); n != 1 {
				t.Errorf("%s to %s: %d findings are %s, expected 1, in %q", c.old, c.new, n, expected, ids(r))
			}
		}
	}
}

// An edit changes one run.
type edit func(*Run)

// replace edits each line of stdout. A line that becomes empty is dropped, and one with an LF is split.
func replace(pattern, with string) edit {
	re := regexp.MustCompile(pattern)
	return func(r *Run) {
		var edited []transcript.Entry
		for _, e := range r.Transcript.Entries {
			if e.Kind != transcript.Out {
				edited = append(edited, e)
				continue
			}
			for line := range strings.Lines(re.ReplaceAllString(e.Data, with)) {
				edited = append(edited, transcript.NewLine(e.Kind, 0, line))
			}
		}
		r.Transcript.Entries = edited
	}
}

func in(conversation string, e edit) edit {
	return func(r *Run) {
		if r.Name == conversation {
			e(r)
		}
	}
}

// swap exchanges each record of one type with the record after it.
func swap(typ string) edit {
	return func(r *Run) {
		list := slices.DeleteFunc(r.Transcript.Entries, func(e transcript.Entry) bool { return strings.Contains(e.Data, "pirig-probe") })
		for i := 0; i < len(list)-1; i++ {
			if list[i].Kind == transcript.Out && wire.TypeOf(list[i].Data) == typ {
				list[i], list[i+1] = list[i+1], list[i]
				i++
			}
		}
		r.Transcript.Entries = list
	}
}

// failAt ends a run before its first record of a type.
func failAt(typ string, cause error) edit {
	return func(r *Run) {
		if i := slices.IndexFunc(r.Transcript.Entries, func(e transcript.Entry) bool { return wire.TypeOf(e.Data) == typ }); i >= 0 {
			r.Transcript.Entries = append(r.Transcript.Entries[:i], transcript.Entry{Kind: transcript.Exit, Code: 9})
			r.Err = &realpi.StepError{Step: "await idle", Err: cause}
		}
	}
}

func edited(t *testing.T, e edit) *Observation {
	o := baseline(t, "1.11.0")
	for i := range o.Runs {
		e(&o.Runs[i])
	}
	return o
}

func TestOneChangeInAnUnseenReleaseIsOneFinding(t *testing.T) {
	before := baseline(t, "1.11.0")
	for _, c := range []struct {
		expected string
		edit     edit
	}{
		{"probe-hung:before tool_execution_end", failAt(wire.TypeToolEnd, realpi.ErrHung)},
		{"probe-crashed:before compaction_end", failAt(wire.TypeCompactionEnd, realpi.ErrExited)},
		{"not-json:stdout", replace(`^\{"type":"agent_start"\}`, "Welcome!\n$0")},
		{"command-removed:clone", replace(`"command":"clone".*`, `"command":"clone","success":false,"error":"Unknown command: clone"}`)},
		{"command-fails:get_entries", in("plain", replace(`"command":"get_entries".*`, `"command":"get_entries","success":false,"error":"no"}`))},
		{"command-succeeds:prompt", in("prompt-while-busy", replace(`"success":false.*`, `"success":true,"data":{"disposition":"queued"}}`))},
		{"record-removed:turn_start", replace(`^\{"type":"turn_start"\}`, "")},
		{"record-removed:assistantMessageEvent[text_end]", replace(`^.*"type":"text_end".*`, "")},
		{"record-missing:turn_end", in("provider-error", replace(`^\{"type":"turn_end".*`, ""))},
		{"record-extra:turn_start", in("tool", replace(`^\{"type":"tool_execution_start"`, "{\"type\":\"turn_start\"}\n$0"))},
		{"record-added:beat_end, beat_start", replace(`^\{"type":"turn_start"\}`, "{\"type\":\"beat_start\"}\n$0\n{\"type\":\"beat_end\"}")},
		{"field-removed:usage.totalTokens", replace(`"totalTokens":\d+,`, "")},
		{"field-missing:agent_end.willRetry", in("plain", replace(`,"willRetry":false`, ""))},
		{"field-extra:compaction_end.errorMessage", in("overflow", replace(`^\{"type":"compaction_end",`, `$0"errorMessage":"a b",`))},
		{"field-retyped:message.timestamp", replace(`"timestamp":(\d+)`, `"timestamp":"$1"`)},
		{"field-added:message[user].lang", replace(`"role":"user"`, `$0,"lang":"en"`)},
		{"stop-reason-changed:stopReason length -> maxTokens", replace(`"stopReason":"length"`, `"stopReason":"maxTokens"`)},
		{"last-record-changed:agent_settled -> agent_end", in("provider-error", replace(`^\{"type":"agent_settled".*`, ""))},
		{"last-record-changed:agent_settled -> agent_end", in("tool", swap(wire.TypeAgentEnd))},
		{"last-record-added:done", replace(`^\{"type":"agent_settled".*`, "$0\n{\"type\":\"done\"}")},
		{"runs-changed:tool", in("tool", replace(`^\{"type":"agent_settled"`, "{\"type\":\"agent_start\"}\n$0"))},
		{"order-changed:turn_start before agent_start", swap(wire.TypeAgentStart)},
		{"value-changed:auto_retry_start.maxAttempts", replace(`"maxAttempts":3,"delayMs":60000`, `"maxAttempts":5,"delayMs":60000`)},
		{"exit-changed:exit 143 -> exit 0", in("sigterm-in-turn", func(r *Run) { r.Transcript.Entries[len(r.Transcript.Entries)-1].Code = 0 })},
		{"stderr-changed:stderr", func(r *Run) {
			r.Transcript.Entries = append(r.Transcript.Entries, transcript.Entry{Kind: transcript.Err, Data: "a warning"})
		}},
	} {
		t.Run(c.expected, func(t *testing.T) {
			t.Parallel()
			if diff := cmp.Diff([]string{c.expected}, ids(Compare(before, edited(t, c.edit)))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestANumberThatMovesWithTheMessageCountsByChanceIsAFindingOfItsOwn(t *testing.T) {
	raiseMaxAttempts := replace(`("type":"auto_retry_start".*"maxAttempts":)3`, "${1}4")
	actual := ids(Compare(baseline(t, "0.84.0"), edited(t, func(r *Run) {
		if !strings.HasPrefix(r.Name, "api-") { // there, the errorMessage of the same record differs between the versions
			raiseMaxAttempts(r)
		}
	})))
	if !slices.Contains(actual, "value-changed:auto_retry_start.maxAttempts") {
		t.Errorf("actual %q", actual)
	}
}

func TestAFindingHasAnExampleAndItsConversation(t *testing.T) {
	actual := Compare(baseline(t, "1.11.0"), edited(t, in("overflow", replace(`"reason":"overflow"`, `"reason":"full"`)))).Findings
	expected := []Finding{{
		Rule: "enum-added", Severity: Additive, Subject: "compaction_end.reason=full, compaction_start.reason=full", Message: "a new value",
		Before: "manual, overflow, threshold", After: `"full"`, Conversation: "overflow", Conversations: []string{"overflow"},
		Locations: []string{"compaction_end.reason=full", "compaction_start.reason=full"}, kinds: []string{"compaction_end", "compaction_start"},
	}}
	if diff := cmp.Diff(expected, actual, cmp.AllowUnexported(Finding{})); diff != "" {
		t.Error(diff)
	}
}

func TestWhatFailedOnTheOldPiIsListedAndNotCompared(t *testing.T) {
	r := Compare(edited(t, in("tool", failAt(wire.TypeToolEnd, realpi.ErrHung))), baseline(t, "1.11.0"))
	if len(r.Findings) > 0 || len(r.NotCompared) != 1 || !strings.HasPrefix(r.NotCompared[0], "tool, on 1.11.0") {
		t.Errorf("findings %q, not compared %q", ids(r), r.NotCompared)
	}
}

func BenchmarkCompare(b *testing.B) {
	before, after := baseline(b, "0.80.3"), baseline(b, "1.11.0")
	for b.Loop() {
		Compare(before, after)
	}
}
