package conform

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/cmd/pirig/internal/render"
)

func formatUpdate(fields string) string {
	return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{` + fields + "}}}\n"
}

func formatChunk(text string) string {
	return formatUpdate(`"sessionUpdate":"agent_message_chunk","content":{"text":"` + text + `"}`)
}

func TestCompareResultsReportsEachChangeOfTheNormalizedOutput(t *testing.T) {
	const response = `{"jsonrpc":"2.0","id":1,"result":{}}` + "\n"
	pending := formatUpdate(`"sessionUpdate":"tool_call_update","status":"pending"`)
	commands := formatUpdate(`"sessionUpdate":"available_commands_update"`)
	for _, test := range []struct {
		name, before, after string
		expected            []string
	}{
		{"chunk boundaries", formatChunk("a") + pending + formatChunk("b"), formatChunk("ab") + pending, nil},
		{"position of the command list", commands + pending, pending + commands, nil},
		{
			"ids, times and versions",
			`{"id":"ac6915f8-5b2a-46e0-b672-42b4cca25029","at":"2027-01-07T22:21:17.523Z","durationMs":1,"pi":"v0.80.6"}`,
			`{"id":"4a132843-929a-4f73-bf83-20950142ba0a","at":"2027-01-07T22:22:09.528Z","durationMs":2,"pi":"v0.84.0"}`, nil,
		},
		{"count", pending + pending, "", []string{"count-changed:tool_call_update[pending] 2 0"}},
		{"text", formatChunk("a") + formatChunk("b"), formatChunk("a"), []string{"value-changed:agent_message_chunk.content.text ab a"}},
		{"turn of a text", formatChunk("a") + response + formatChunk("b"), formatChunk("ab") + response, []string{"count-changed:agent_message_chunk 2 1"}},
		{"field", `{"kind":"x","list":[{"n":1},{"n":2}]}`, `{"kind":"x","list":[{},{}]}`, []string{"value-changed:x.list[] (absent) {}", "value-changed:x.list[].n 1 (absent)"}},
		{"plain text", "a\n", "b\n", []string{"value-changed:stdout a b"}},
		{"order", pending + response, response + pending, []string{"order-changed:tool_call_update[pending] tool_call_update[pending] response response tool_call_update[pending]"}},
	} {
		before := Result{Verdict: Pass, output: normalizeOutput(test.before, strings.NewReplacer("0.80.6", "<version>"))}
		after := Result{Verdict: Pass, output: normalizeOutput(test.after, strings.NewReplacer("0.84.0", "<version>"))}
		var actual []string
		for _, d := range compareResults(before, after) {
			actual = append(actual, fmt.Sprint(d.ID(), " ", d.Before, " ", d.After))
		}
		if diff := cmp.Diff(test.expected, actual); diff != "" {
			t.Errorf("%s: -expected +actual:\n%s", test.name, diff)
		}
	}
}

func TestAComparisonFailsOnlyOnADifference(t *testing.T) {
	createRow := func(name string, oldProblem, newProblem Problem) (row []Result) {
		for _, problem := range []Problem{oldProblem, newProblem} {
			row = append(row, Result{Name: name, Problem: problem, Verdict: map[bool]Verdict{true: Pass, false: Fail}[problem == ""]})
		}
		return row
	}
	for _, oldProblem := range []Problem{Hung, ""} {
		report := &Report{Versions: []string{"old", "new"}, Cases: append(createRow(Plain, "", ""), createRow("crash", oldProblem, Hung)...), Comparison: new(Comparison)}
		report.count()
		for _, group := range groupDifferences(report) {
			report.Comparison.Differences = append(report.Comparison.Differences, mergeDifferences(group, 0))
		}
		var text, xml strings.Builder
		_ = report.WriteText(&text, render.Style{})
		_ = report.WriteJUnit(&xml)
		isRegression := oldProblem == ""
		actual := []bool{!report.OK(), strings.Contains(text.String(), "DIFF verdict-changed:crash"), strings.Contains(xml.String(), "<failure")}
		if !cmp.Equal(actual, []bool{isRegression, isRegression, isRegression}) {
			t.Errorf("old problem %q: actual %v\n%s", oldProblem, actual, &text)
		}
	}
}
