package scenario_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

const sample = `# a comment
turns:
  - when: list .* files
    replies:
      - think: Let me look.
        say: ["\ud83d", "\ude00 \\ud83d", '\ud83d', 42]
        tools:
          - &call {name: bash, args: {z: 1.50, a: [1e3, 007, "x\u2028"]}, result: "hi\n"}
  - repeat: True
    replies:
      - error: {status: 503, message: overloaded}
      - say: |
          two lines
          of text
        tools: [*call]
faults: [split]
`

func sampleScenario() *scenario.Scenario {
	call := scenario.Tool{Name: "bash", Args: "{\"z\":1.50,\"a\":[1e3,\"007\",\"x\u2028\"]}", Result: "hi\n"}
	return &scenario.Scenario{Path: "s.yaml", Faults: []string{"split"}, Turns: []scenario.Turn{
		{Line: 3, When: scenario.MustPattern("list .* files"), Replies: []scenario.Reply{{
			Think: scenario.Deltas{"Let ", "me ", "look."},
			Say:   scenario.Deltas{wire.Text(wire.Unquote(`"\ud83d"`)), wire.Text(wire.Unquote(`"\ude00 \\ud83d"`)), `\ud83d`, "42"},
			Tools: []scenario.Tool{call},
		}}},
		{Line: 9, Repeat: true, Replies: []scenario.Reply{
			{Error: &scenario.Error{Status: 503, Message: "overloaded"}},
			{Say: scenario.Deltas{"two ", "lines\nof ", "text\n"}, Tools: []scenario.Tool{call}},
		}},
	}}
}

var byExpression = cmp.Transformer("expr", scenario.Pattern.String)

func TestYAMLKeepsOrderSpellingAndSurrogates(t *testing.T) {
	for name, text := range map[string]string{"LF": sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "CR": strings.ReplaceAll(sample, "\n", "\r")} {
		actual, err := scenario.Parse("s.yaml", text)
		if err != nil {
			t.Fatal(name, err)
		}
		if diff := cmp.Diff(sampleScenario(), actual, byExpression); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", name, diff)
		}
	}
}

func TestJSONRoundTrips(t *testing.T) {
	expected := sampleScenario()
	data, err := expected.JSON()
	if err != nil {
		t.Fatal(err)
	}
	actual, err := scenario.Parse("s.yaml", string(data))
	if err != nil {
		t.Fatal(err)
	}
	expected.Turns[0].Line, expected.Turns[1].Line = 1, 1
	if diff := cmp.Diff(expected, actual, byExpression); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	const head = "turns:\n  - replies:\n"
	for _, c := range [][2]string{
		{head + "      - sya: hi", `s:3: unknown key "sya"; did you mean "say"?`},
		{"turns:\n\t- replies: []", "s:2: a tab cannot start a key or a value; indent with spaces"},
		{"```yaml\nturns: []\n```", "s:1: '`' is a reserved character; put the value in quotes, or remove the line if it is a Markdown code fence"},
		{"\n\ntruns: []", `s:3: unknown key "truns"; did you mean "turns"?`},
		{head + "      - say: hi\n        hold: maybe", "s:4: turns.0.replies.0.hold: must be true or false"},
		{head + "      - say: {a: b}", "s:3: turns.0.replies.0.say: must be a string"},
		{head + "      - say: a\n      - stop: lenght", `s:4: unknown stop "lenght"; did you mean "length"?`},
		{head + "      - {say: a, error: {status: 500}}", `s:3: an HTTP "error" comes before any output`},
		{head + "      - tools: [{name: x, args: 3}]", "s:3: turns.0.replies.0.tools.0.args: must be a mapping"},
		{"turns:\n  - when: (\n    replies: [{}]", "s:2: turns.0.when: error parsing regexp"},
		{"turns:\n  - when: a", `s:2: a turn needs at least one entry in "replies"`},
		{"responses:\n  get_stat: {}", `s:2: unknown command "get_stat"; did you mean "get_state"?`},
		{"pirig: 2\nnovel: 1", "s:1: the scenario has format 2"},
		{"turns: [\n", "s:1: "},
		{"turns: *gone", "s:1: no anchor &gone"},
		{"responses:\n  bash:\n    - {}\n    - {mrege: {}}", `s:4: unknown key "mrege"; did you mean "merge"?`},
		{"responses:\n  bash: {delay: 5}", "s:2: responses.bash.delay: must be a duration"},
		{"responses:\n  bash: {merge: {}, data: {}}", `s:2: a response with "merge" cannot have "data"`},
		{"responses:\n  bash: []", "s:2: a list of responses needs at least one entry"},
		{"turns:\n  - {messages: [{content: a}], replies: [{}]}", `s:2: a message needs a "customType"`},
		{"turns:\n  - {faults: ['crash:code=${code}'], replies: [{}]}", `s:2: captures are not substituted in "faults"`},
		{"turns: []\n---\nturns: []", "s:3: the file must be one YAML document"},
		{head + "      - say: caf\xe9", "s:3: byte 0xE9 is not valid UTF-8"},
		{"{\"turns\":[\n{\"replies\":[{\"say\":\"\xed\xa0\xbd\"}]}]}", "s:2: byte 0xED is not valid UTF-8"},
		{head + "      - say: a: b", "s:3: a list or a mapping cannot start on the line of its key"},
		{head + "      - say: a\n     - say: b", "s:4: expected a key or a list item"},
		{head + "      - say: [a,\n          [b]}", `s:4: expected "]" for the "[" on line 3, found `},
		{head + "      - say: \"a", "s:3: could not find end character"},
		{head + "      - say: a\n        say: b", `s:4: "say": duplicate`},
		{head + "      - tools: [{name: x, args: {a: 1, a: 2}}]", `s:3: "a": duplicate`},
		{head + "      - say: !!str a", "s:3: the tag !!str is not supported"},
		{head + "      - <<: {say: a}", "s:3: merge keys (<<) are not supported"},
		{head + "      - &a say: b", "s:3: the anchor &a is on a key"},
		{"", `s:1: a scenario is a mapping`},
		{"turns: " + strings.Repeat("[", 1e5), "s:1: JSON is nested too deeply"},
	} {
		if _, err := scenario.Parse("s", c[0]); err == nil || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%.60q\n  actual: %v\nexpected: %s", c[0], err, c[1])
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(`{"models":[{"id":"m"}],"settings":{"retry":{"maxRetries":1}},"turns":[{"replies":[{"say":"a b"}]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := scenario.Parse("s", text)
		if err != nil {
			return
		}
		data, err := s.JSON()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := scenario.Parse("s", string(data)); err != nil {
			t.Fatalf("%s does not parse again: %v", data, err)
		}
	})
}
