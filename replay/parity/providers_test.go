package parity

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// selectRecords returns the normalized records of t that contain one of the substrings.
func selectRecords(t *transcript.Transcript, substrings ...string) []string {
	selected := &transcript.Transcript{Header: t.Header}
	for _, entry := range t.Entries {
		if slices.ContainsFunc(substrings, func(s string) bool { return strings.Contains(entry.Data, s) }) {
			selected.Entries = append(selected.Entries, entry)
		}
	}
	return records(selected)
}

const (
	assistantEndPrefix = `{"type":"message_end","message":{"role":"assistant"`
	updatePrefix       = `{"type":"message_update"`
)

// roundingNoise matches a cost such as 0.00015000000000000001. A rebuilt message keeps the cost that the recorded version computed.
var roundingNoise = regexp.MustCompile(`(0\.\d+?)0{10,}\d\b`)

func TestARebuiltRecordingKeepsItsProvidersShape(t *testing.T) {
	for _, c := range realpi.APIProbes() {
		for _, versions := range [][2]wire.Version{{wire.Oldest, wire.Newest}, {wire.Newest, wire.Oldest}} {
			recorded, simulated := versions[0], versions[1]
			t.Run(fmt.Sprintf("%s/%s-as-%s", c.Name, recorded, simulated), func(t *testing.T) {
				t.Parallel()
				// The first response has every kind of block, and no error text, which would depend on the version.
				selectFirstResponse := func(t *transcript.Transcript) []string {
					lines := selectRecords(t, assistantEndPrefix, updatePrefix)
					for i := range lines {
						lines[i] = roundingNoise.ReplaceAllString(lines[i], "$1")
					}
					return lines[:slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, assistantEndPrefix) })+1]
				}
				expected := selectFirstResponse(must(transcript.ReadFile(goldenPath(simulated, c.Name))))
				actual := selectFirstResponse(play(t, simulated, goldenPath(recorded, c.Name), nil, c.Steps))
				if diff := difference(expected, actual); diff != "" || len(expected) == 0 {
					t.Error(len(expected), "records expected:", diff)
				}
			})
		}
	}
}

func TestRetryPartialEndsTheTextAsTheProviderDoes(t *testing.T) {
	for _, c := range realpi.APIProbes() {
		// The probe's own truncated response is the reference.
		reference := must(transcript.ReadFile(goldenPath(wire.Newest, c.Name)))
		describeFirstFailure := func(t *transcript.Transcript) string {
			lines := records(t)
			i := slices.IndexFunc(lines, func(line string) bool {
				return strings.HasPrefix(line, assistantEndPrefix) && strings.Contains(line, "errorMessage")
			})
			message, _, _ := strings.Cut(gjson.Get(lines[i], "message.errorMessage").Str, " after receiving")
			return wire.KindOf(lines[i-1]) + ", " + message + ", " + gjson.Get(lines[i], "message.usage.totalTokens").Raw
		}
		for _, fixture := range []string{scenarioFile(t, c.Scenario), reference.Path} {
			played := play(t, wire.Newest, fixture, nil, []realpi.Step{realpi.Prompt("one"), realpi.Idle()}, replay.EnvFaults+"=retry-partial")
			if expected, actual := describeFirstFailure(reference), describeFirstFailure(played); expected != actual {
				t.Errorf("%s from %s: expected %q, actual %q", c.Name, fixture, expected, actual)
			}
		}
	}
}

func TestARecordedRetryStaysARetry(t *testing.T) {
	c, _ := realpi.Lookup("retry-after-partial-text")
	recording := string(must(transcript.ReadFile(goldenPath(wire.Newest, c.Name))).Bytes())
	recording = strings.ReplaceAll(recording, "Stream ended without finish_reason", "read ECONNRESET") // which the oldest pi does not retry
	played := play(t, wire.Oldest, writeFixture(t, "recording.jsonl", []byte(recording)), nil, c.Steps)
	if ends := selectRecords(played, wire.TypeRetryEnd); len(ends) != 1 || !gjson.Get(ends[0], "success").Bool() {
		t.Errorf("expected one successful retry, actual %q", ends)
	}
}

func TestNestedCallsMatchRealPi(t *testing.T) {
	c, _ := realpi.Lookup("nested-calls")
	eachGolden(t, []realpi.Conversation{c}, func(t *testing.T, v wire.Version, c realpi.Conversation) {
		selectToolRecords := func(t *transcript.Transcript) []string {
			return selectRecords(t, `{"type":"tool_execution_`, `{"type":"message_end","message":{"role":"toolResult"`)
		}
		expected := selectToolRecords(must(transcript.ReadFile(goldenPath(v, c.Name))))
		if v.Has(wire.NestedCalls) != strings.Contains(strings.Join(expected, ""), "parentToolCallId") {
			t.Fatalf("wire.NestedCalls disagrees with the recording of %s", v)
		}
		// The fault makes the fake rebuild the turn.
		for _, fixture := range []string{scenarioFile(t, c.Scenario), goldenPath(wire.Newest, c.Name)} {
			if diff := difference(expected, selectToolRecords(play(t, v, fixture, nil, c.Steps, replay.EnvFaults+"=retry"))); diff != "" {
				t.Errorf("from %s: %s", fixture, diff)
			}
		}
	})
}

func TestABuiltInProviderImpliesItsAPI(t *testing.T) {
	fixture := scenarioFile(t, &scenario.Scenario{Turns: []scenario.Turn{scenario.Echo("hi")}})
	played := play(t, wire.Newest, fixture, []string{"--mode", "rpc", "--model", "anthropic/small"}, []realpi.Step{realpi.Prompt("hi"), realpi.Idle()})
	const expected = `["anthropic-messages","end_turn"]`
	if actual := gjson.Get(selectRecords(played, assistantEndPrefix)[0], "message.[api,rawStopReason]").Raw; actual != expected {
		t.Errorf("expected %s, actual %s", expected, actual)
	}
}
