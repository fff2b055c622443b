package acp

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/internal/testutil/mcptest"
	"github.com/pirig/pirig/wire"
)

// onBoth lists the tests that real pi and the fake must both pass, playing talk.
var onBoth = map[string]func(*testing.T, *peer){
	"turns": testTurns, "dialogs": testDialogs, "steering": testSteering, "stored": testStored,
	"load in a turn": testLoadInATurn, "config": testConfig, "mcp": testMCP, "late steer": testLateSteer,
	"option kinds": testOptionKinds, "diffs": testDiffs, "tool call IDs": testToolCallIDs, "compact": testCompact,
}

func runOnBoth(t *testing.T, pi func(*testing.T, wire.Version) client.Options) {
	for _, version := range []wire.Version{wire.Oldest, wire.Newest} {
		for name, test := range onBoth {
			t.Run(version.String()+"/"+name, func(t *testing.T) {
				t.Parallel()
				p := serve(t, Options{Pi: pi(t, version)})
				p.piVersion = version
				test(t, p)
			})
		}
	}
}

func TestOnTheFake(t *testing.T) {
	runOnBoth(t, func(t *testing.T, v wire.Version) client.Options { return fakePi(t, "FAKEPI_VERSION="+v.String()) })
}

var hello = []string{"agent_thought Hm.", "agent_message Hi there.", "end_turn"}

func testTurns(t *testing.T, p *peer) {
	s := p.open("session/new", p.formatOpenParams()+`,"additionalDirectories":["/nowhere"]`)
	if actual := p.seen[1].Get(`params.update.availableCommands.#(name=="note").description`).Str; actual != "Shows a note." {
		t.Errorf("the commands are %s", p.seen[1])
	}
	p.expect("response", "available_commands_update")

	var costs []float64
	for range 2 {
		p.call("session/prompt", prompt(s, "hello"))
		usage := p.waitForMessage("params.update.sessionUpdate", "usage_update").Get("params.update")
		if costs = append(costs, usage.Get("cost.amount").Num); usage.Get("used").Int() != 110 || usage.Get("size").Int() != 128000 {
			t.Errorf("the usage is %s", usage)
		}
		p.expect(hello...)
	}
	if costs[0] == 0 || costs[1] != 2*costs[0] {
		t.Errorf("the costs %v are not a running total", costs)
	}
	p.turn(s, "tool", "agent_message Running.", "tool_call bash echo hi in_progress", "tool_call_update completed hi", "agent_message Done.", "end_turn")
	p.turn(s, "long", "agent_message And", "max_tokens")
	if e := p.fails("session/prompt", prompt(s, "refuse"), codeInternal, kindFailed); !strings.Contains(e.Get("message").Str, "Not today") {
		t.Errorf("the error is %s", e)
	}
	p.expect("error -32603")

	held := p.send("session/prompt", prompt(s, "hold"))
	p.waitForMessage("params.update.content.text", "Wait.")
	p.cancel(s)
	p.response(held)
	p.expect("agent_message Wait.", "cancelled")

	p.call("session/prompt", prompt(s, "/note"))
	p.waitForMessage("params.update.sessionUpdate", "available_commands_update")
	p.expect("notice Noted.", "config_option_update", "end_turn", "available_commands_update")
	p.call("session/close", s)
	p.fails("session/prompt", prompt(s, "hello"), codeInvalidParams, kindUnknownSession)
}

func testDialogs(t *testing.T, p *peer) {
	s := p.newSession()
	p.call("session/prompt", prompt(s, "ask"))
	request := p.waitForMessage("method", "session/request_permission").Get("params")
	if actual := request.Get(`[toolCall.title,toolCall.content.0.content.text,options.#.kind]`).Raw; actual != `["May I","It says hi.",["allow_once","reject_once"]]` {
		t.Errorf("the request is %s", request)
	}
	if summary := p.takeSummary(); !slices.Contains(summary, "tool_call_update completed hi") {
		t.Errorf("the tool did not run: %q", summary)
	}

	p.permit = func(gjson.Result) string { p.cancel(s); return "" }
	if r := p.call("session/prompt", prompt(s, "ask")); r.Get("stopReason").Str != "cancelled" {
		t.Errorf("with the dialog unanswered, a cancel gave %s", r)
	}
}

func testSteering(_ *testing.T, p *peer) {
	s := p.newSession()
	if r := p.call(methodSteering, prompt(s, "steer")); r.Raw != `{"outcome":"promptRequired","reason":"noRunningTurn"}` {
		p.t.Errorf("with no turn: %s", r)
	}
	p.call(methodTurnQuery, s)
	p.expect("promptRequired", "interrupted")
	p.turn(s, "hello", hello...)

	held := p.send("session/prompt", prompt(s, "hold"))
	p.waitForMessage("params.update.content.text", "Wait.")
	p.call(methodTurnQuery, s)
	p.call(methodTurnQuery, s)
	p.expect("agent_message Wait.", "running", "running")
	p.call(methodSteering, prompt(s, "steer"))
	p.response(held)
	p.waitForMessage("method", methodTurnEnded)
	p.call(methodTurnQuery, s)
	summary := p.takeSummary()
	slices.Sort(summary) // two responses and a notification race
	if expected := []string{methodTurnEnded + " end_turn", "agent_message Steered.", "completed", "end_turn", "injected"}; !slices.Equal(summary, expected) {
		p.t.Errorf("actual %q, expected %q", summary, expected)
	}
}

// testLateSteer steers a command that starts no run, so that pi queues a message which nothing takes.
func testLateSteer(t *testing.T, p *peer) {
	s := p.newSession()
	p.turn(s, "hello", hello...)
	p.permit = func(gjson.Result) string { return "" }
	command := p.send("session/prompt", prompt(s, "/sure"))
	dialog := p.waitForMessage("method", "session/request_permission")
	steer := p.send(methodSteering, prompt(s, "steer"))
	p.call("session/set_config_option", s+`,"configId":"thinkingLevel","value":"low"`) // by now, pi is likely to have the steer
	p.write(`{"jsonrpc":"2.0","id":%s,"result":{"outcome":{"outcome":"cancelled"}}}`, dialog.Get("id").Raw)
	if p.response(command); p.response(steer).Get("result.outcome").Str != "promptRequired" {
		t.Errorf("the steer gave %s", p.response(steer))
	}
	p.waitForMessage("params.update.sessionUpdate", "available_commands_update")
	p.seen = nil
	p.turn(s, "hello", hello...)
}

func testStored(t *testing.T, p *peer) {
	s := p.newSession()
	if again := p.open("session/resume", s+","+p.formatOpenParams()); again != s {
		t.Errorf("an empty session was resumed as %s", again)
	}
	p.call("session/prompt", prompt(s, "tool"))
	p.call("session/prompt", prompt(s, "flaky"))
	p.call("session/close", s)
	listed := p.call("session/list", `"cwd":`+wire.Quote(p.cwd)).Get("sessions")
	if actual, expected := listed.Get("#.[sessionId,cwd,title]").Raw, fmt.Sprintf(`[[%s,%s,"tool"]]`, s[len(`"sessionId":`):], wire.Quote(p.cwd)); actual != expected {
		t.Errorf("the list is %s, expected %s", actual, expected)
	}
	elsewhere := `"cwd":` + wire.Quote(t.TempDir()) + `,"mcpServers":[]`
	p.fails("session/load", s+","+elsewhere, codeInvalidParams, kindCwd)

	history := []string{
		"user_message tool", "agent_message Running.", "tool_call bash echo hi in_progress", "tool_call_update completed hi", "agent_message Done.",
		"user_message flaky", "agent_message Whole.",
	}
	opened := []string{"response", "available_commands_update"}
	p.open("session/load", s+","+p.formatOpenParams())
	p.expect(slices.Concat(history, opened)...)

	forked := p.open("session/fork", s+","+elsewhere)
	if p.expect(opened...); forked == s {
		t.Error("the fork has the id of its source")
	}
	p.turn(forked, "hello", hello...)
	p.open("session/load", forked+","+elsewhere)
	p.expect(slices.Concat(history, []string{"user_message hello"}, hello[:2], opened)...)
	p.open("session/load", s+","+p.formatOpenParams())
	p.call(methodTurnQuery, s)
	p.expect(slices.Concat(history, opened, []string{"completed"})...)
	if all := p.call("session/list", "").Get("sessions.#").Int(); all != 2 {
		t.Errorf("%d sessions are listed", all)
	}
}

func testLoadInATurn(_ *testing.T, p *peer) {
	s := p.newSession()
	held := p.send("session/prompt", prompt(s, "hold"))
	p.waitForMessage("params.update.content.text", "Wait.")
	p.fails("session/load", s+","+p.formatOpenParams()+`,"_meta":{"systemPrompt":"new"}`, codeInvalidParams, kindBusy)
	p.call("session/load", s+","+p.formatOpenParams())
	p.call(methodTurnQuery, s)
	p.expect("agent_message Wait.", "error -32602", "user_message hold", "response", "running")
	p.call("session/close", s)
	if r := p.response(held); r.Get("result.stopReason").Str != "cancelled" {
		p.t.Errorf("closing ended the turn with %s", r)
	}
	p.waitForMessage("params.stopReason", "cancelled")
}

func testConfig(t *testing.T, p *peer) {
	s := p.newSession()
	set := func(option, value string) string { return fmt.Sprintf(`%s,"configId":%q,"value":%q`, s, option, value) }
	const thinker = `[["lab/thinker",["lab/thinker","lab/basic"]],[%q,["off","minimal","low","medium","high"]]]`
	for _, c := range [][3]string{
		{"thinkingLevel", "low", fmt.Sprintf(thinker, "low")},
		{"thinkingLevel", "max", fmt.Sprintf(thinker, "high")},
		{"model", "lab/basic", `[["lab/basic",["lab/thinker","lab/basic"]],["off",["off"]]]`},
		{"thinkingLevel", "high", `[["lab/basic",["lab/thinker","lab/basic"]],["off",["off"]]]`},
	} {
		options := p.call("session/set_config_option", set(c[0], c[1])).Get("configOptions")
		if actual := options.Get("#.[currentValue,options.#.value]").Raw; actual != c[2] {
			t.Errorf("%s=%s gave %s, expected %s", c[0], c[1], actual, c[2])
		}
		if actual := options.Get("1._meta").Raw; actual != `{"@automatalabs/agentprism":{"recognizedValues":["off","minimal","low","medium","high","xhigh","max"]}}` {
			t.Errorf("the levels' _meta is %s", actual)
		}
	}
	p.fails("session/set_config_option", set("model", "lab/none"), codeInvalidParams, kindModel)
	p.fails("session/set_config_option", set("thinkingLevel", "deep"), codeInvalidParams, kindConfigValue)
	p.fails("session/set_config_option", set("colour", "red"), codeInvalidParams, kindConfigValue)
	p.fails("session/set_config_option", s+`,"configId":"model","type":"boolean","value":true`, codeInvalidParams, kindConfigValue)
}

// acpServer returns a server as ACP describes it.
func acpServer(s mcpbridge.Server) string {
	pairs := func(values map[string]string) string {
		var list []string
		for name, value := range values {
			list = append(list, fmt.Sprintf(`{"name":%q,"value":%q}`, name, value))
		}
		return "[" + strings.Join(list, ",") + "]"
	}
	if s.Command != "" {
		return fmt.Sprintf(`{"name":%q,"command":%s,"args":[],"env":%s}`, s.Name, wire.Quote(s.Command), pairs(s.Env))
	}
	return fmt.Sprintf(`{"type":%q,"name":%q,"url":%q,"headers":%s}`, s.Transport, s.Name, s.URL, pairs(s.Headers))
}

func testMCP(t *testing.T, p *peer) {
	for _, transport := range mcptest.Transports {
		servers := acpServer(mcptest.Serve(t, transport)) + "," + acpServer(mcpbridge.Server{Name: "down", Command: "pirig-no-such-program"})
		s := p.open("session/new", `"cwd":`+wire.Quote(p.cwd)+`,"mcpServers":[`+servers+`]`)
		if summary := p.takeSummary(); len(summary) != 3 || !strings.HasPrefix(summary[1], "notice MCP server down: ") {
			t.Errorf("the opening gave %q", summary)
		}
		p.turn(s, "mcp", "tool_call mcp__echo__echo in_progress", "tool_call_update completed ping", "agent_message Done.", "end_turn")
		p.call("session/close", s)
	}
}

func TestASystemPromptReachesPiInFilesThatAreRemoved(t *testing.T) {
	pi, temp := fakePi(t), t.TempDir()
	p := serve(t, Options{Pi: pi})
	t.Setenv("TMPDIR", temp)
	s := p.open("session/new", p.formatOpenParams()+`,"_meta":{"systemPrompt":{"replace":"Be brief.","append":"Be kind."}}`)
	p.call("session/prompt", prompt(s, "hello"))
	p.call("session/close", s)
	stored, _ := os.ReadFile(newPiHome(Options{Pi: pi}, "").listSessionFiles(true)[0].Path)
	if !strings.Contains(string(stored), `"preamble":"Be brief.","addendum":"<addendum>\nBe kind.`) {
		t.Errorf("pi stored %.1000s", stored)
	}
	if remaining, err := os.ReadDir(temp); err != nil || len(remaining) > 0 {
		t.Errorf("left behind: %v, %v", remaining, err)
	}
}

func testNoModel(t *testing.T, pi client.Options) {
	p := serve(t, Options{Pi: pi})
	s := p.newSession()
	p.fails("session/set_config_option", s+`,"configId":"thinkingLevel","value":"low"`, codeInvalidParams, kindModel)
	p.fails("session/set_config_option", s+`,"configId":"model","value":"a/b"`, codeInvalidParams, kindModel)
	if e := p.fails("session/prompt", prompt(s, "hello"), codeAuthRequired, kindAuth); !strings.HasPrefix(e.Get("message").Str, "No API key found") {
		t.Errorf("the error is %s", e)
	}
}

func TestWithNoKeyTheClientGetsAnAuthError(t *testing.T) {
	fixture, err := filepath.Abs("../../../../golden/" + wire.Newest.String() + "/no-key.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	testNoModel(t, fakePi(t, "FAKEPI_FIXTURE="+fixture))
}
