package realpi

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

func parse(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("s.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestModelPlaysTheScenario(t *testing.T) {
	shared := t.TempDir()
	server := httptest.NewServer(newModel(parse(t, `turns:
  - replies:
      - {think: [a], say: ["\ud83d", b], tools: [{name: x, args: {z: 1, a: 2}}, {name: y, id: mine}], usage: {input: 5, output: 2, cacheRead: 3}}
      - error: {status: 503, message: busy}
      - {say: c, stop: cut}
  - {when: special, replies: [{tools: [{name: x}], stop: length}]}
`), wire.Newest, shared))
	defer server.Close()

	const chat, summarise = scenario.SystemPrompt, "You write a summary."
	for i, c := range []struct{ prompt, system, expected string }{
		{"hello", chat, `200 {"reasoning_content":"a"} {"content":"\ud83d"} {"content":"b"} call_1 x {"z":1,"a":2} mine y {} tool_calls 8 2 3`},
		{"", chat, `503 busy`},
		{"", summarise, `200 {"content":"A summary."} stop 100 10 0`},
		{"", chat, `200 {"content":"c"}`},
		{"a special one", chat, `200 call_3 x {} length 100 10 0`},
		{"timeout 503", chat, `400 ` + NoTurnLeft},
	} {
		if c.prompt != "" {
			if err := writeJSON(filepath.Join(shared, promptFile), c.prompt); err != nil {
				t.Fatal(err)
			}
		}
		response, err := http.Post(server.URL+"/v1/chat/completions", "application/json", strings.NewReader(`{"messages":[{"role":"system","content":`+wire.Quote(c.system)+`}]}`))
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if response.Body.Close(); err != nil {
			t.Fatal(err)
		}
		actual := []string{fmt.Sprint(response.StatusCode)}
		for line := range strings.Lines(string(body)) {
			for _, path := range []string{
				"error.message", "choices.0.delta", "choices.0.delta.tool_calls.0.id", "choices.0.delta.tool_calls.0.function.name",
				"choices.0.delta.tool_calls.0.function.arguments", "choices.0.finish_reason",
				"usage.prompt_tokens", "usage.completion_tokens", "usage.prompt_tokens_details.cached_tokens",
			} {
				if v := gjson.Get(strings.TrimPrefix(line, "data: "), path); v.String() != "" && v.Raw != "{}" && !v.Get("tool_calls").Exists() {
					actual = append(actual, v.String())
				}
			}
		}
		if diff := cmp.Diff(c.expected, strings.Join(actual, " ")); diff != "" {
			t.Errorf("request %d: %s", i+1, diff)
		}
	}
}

func TestStartPassesNoKeyOnAndCloseLeavesNothing(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "not-for-pi")
	t.Setenv("SOME_NEW_PROVIDER", "not-for-pi")
	pi, err := Start(Program{Argv: []string{"pi"}}, new(scenario.Scenario), Options{})
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(fmt.Sprint(pi.Env), "not-for-pi") || !slices.Contains(pi.Env, "PI_OFFLINE=1") || !slices.Contains(pi.Env, "HOME="+pi.Home) {
		t.Errorf("the environment is %q", pi.Env)
	}
	if err := pi.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Dir(pi.Home)); err == nil {
		t.Error("the scratch directory is still there")
	}
}

func TestStartRefusesWhatRealPiCannotDo(t *testing.T) {
	for _, c := range []struct{ scenario, cwd, expected string }{
		{`faults: [split]`, "", `s.yaml: real pi cannot play "faults"`},
		{`responses: {abort: {error: "no"}}`, "", `s.yaml: real pi cannot play "responses"`},
		{`turns: []`, filepath.Join(t.TempDir(), "absent"), "is not an existing directory"},
	} {
		if _, err := Start(Program{}, parse(t, c.scenario), Options{Cwd: c.cwd}); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%s: actual %v, expected %s", c.scenario, err, c.expected)
		}
	}
}
