package replay_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// roles returns the role of each message that has ended so far.
func (p *pi) roles() string {
	var roles []string
	for _, line := range p.seen {
		if wire.TypeOf(line) == wire.TypeMessageEnd {
			roles = append(roles, gjson.Get(line, "message.role").Str)
		}
	}
	return strings.Join(roles, " ")
}

func TestARecordingDeliversNoMessageThatTheClientDidNotSend(t *testing.T) {
	p := start(t, "", "FIXTURE="+golden("probes/queues"))
	p.turn("again")
	expect(t, "roles", p.roles(), "system user assistant")
}

func TestALenientPromptCanHaveTheAnswerToASteerThatWasNeverSent(t *testing.T) {
	p := start(t, "", "FIXTURE="+golden("steer"), "STRICT=0")
	p.send(prompt("hello"))
	p.until(wire.TextDelta)
	p.call(wire.CmdAbort)
	expect(t, "text", p.turn("next"), "Hello from pi.")
}

func TestAnAbortInOneWriteWithItsPromptComesTooEarlyAsInPi(t *testing.T) {
	p := start(t, "", "FIXTURE="+golden("plain"))
	p.send(prompt("hello"), wire.CmdAbort)
	expect(t, "first response", p.until(wire.TypeResponse).Get("command").Str, wire.CmdAbort)
	expect(t, "aborted", p.until(wire.TypeAgentSettled).Get("aborted").Bool(), false)
}

func TestTheUserMessageHasTheClientsImagesAndNotTheRecordedOnes(t *testing.T) {
	const types = `messages.#(role=="user").content.#.type`
	p := start(t, "", "FIXTURE="+golden("plain"), "STRICT=0")
	p.send(`{"type":"prompt","message":"hello","images":[{"type":"image","data":"AAAA","mimeType":"image/png"}]}`)
	expect(t, "added", p.until(wire.TypeAgentEnd).Get(types).Raw, `["text","image"]`)
	p = start(t, "", "FIXTURE="+golden("probes/queues"), "STRICT=0")
	p.send(prompt("look"))
	expect(t, "left out", p.until(wire.TypeAgentEnd).Get(types).Raw, `["text"]`)
}

func TestARecordedAbortOfAToolDoesNotShowWithoutAnAbort(t *testing.T) {
	p := start(t, "", "FIXTURE="+golden("abort-in-tool"))
	p.send(prompt("run a long command"))
	p.until(wire.TypeToolStart)
	p.send(`{"type":"steer","message":"go on"}`)
	expect(t, "result", p.until(wire.TypeToolEnd).Get("[isError,result.content.0.text]").Raw, `[false,"(no output)"]`)
}

func TestEachSessionHasOneSystemMessage(t *testing.T) {
	p := start(t, "", "FIXTURE="+golden("overflow"))
	p.turn("two")
	p.turn("one")
	expect(t, "out of order", p.roles(), "system user assistant user assistant")
	p = start(t, "", "FIXTURE="+golden("overflow"))
	p.turn("one")
	p.call(wire.CmdNewSession)
	p.turn("two")
	expect(t, "in a new session", p.roles(), "system user assistant system user assistant")
}

func TestTwoAbortsAreAnsweredInOrder(t *testing.T) {
	p := start(t, "", "FIXTURE="+golden("abort-in-text"), "FAULTS=length")
	p.send(prompt("hello"))
	p.until(wire.TextDelta)
	p.send(`{"id":1,"type":"abort"}`, `{"id":2,"type":"abort"}`)
	expect(t, "the hold outlasts the fault", p.until(wire.TypeAgentSettled).Get("aborted").Bool(), true)
	p = start(t, "", "FIXTURE="+golden("abort-in-text"))
	p.send(prompt("hello"))
	p.until(wire.TextDelta)
	p.send(`{"id":1,"type":"abort"}`, `{"id":2,"type":"abort"}`)
	expect(t, "ids", p.until(wire.CmdAbort).Get("id").Raw+p.until(wire.CmdAbort).Get("id").Raw, "12")
}

func TestADialogMismatchShowsBothResponses(t *testing.T) {
	p := start(t, "", "FIXTURE="+golden("dialog"))
	p.send(prompt("run echo hi"))
	p.send(`{"type":"extension_ui_response","id":` + p.until(wire.TypeUIRequest).Get("id").Raw + `,"confirmed":false}`)
	_, stderr := p.wait()
	contains(t, "stderr", stderr, `"confirmed":true}, but got`, `"confirmed":false}`)
}

func TestTheProcessCanDieInTextMode(t *testing.T) {
	stdout, stderr, status := run(t, "", []string{"-p", "hi"}, "FAULTS=crash:code=7")
	expect(t, "outcome", stdout+stderr, "Error: pi crashed\n")
	expect(t, "status", status, 7)
}

func TestASummaryHasThePriceOfTheRequestedModel(t *testing.T) {
	p := start(t, "", "FIXTURE="+write(t, "s.yaml", "settings: {compaction: {keepRecentTokens: 1}}\nsummary: {say: Short., hold: true}\nturns: [{replies: [{say: Hello.}]}]"))
	p.turn("hi")
	p.send("compact")
	p.until("compaction_start")
	p.send(`{"type":"set_model","provider":"lab","modelId":"basic"}`, `{"type":"follow_up","message":"go on"}`)
	expect(t, "the free model's price", p.until("set_model").Get("data.cost.input").Raw, "0")
	expect(t, "the cost", p.until("compaction_end").Get("result.usage.cost.total").Raw, "0.00045")
}

// Before 0.86.1 a queued message goes on after an abort, so a second command can wait for the same end.
func TestCommandsThatWaitForOneRunEndInPisOrder(t *testing.T) {
	for _, c := range []struct{ version, first, second, earlier, later string }{
		{"0.84.0", "abort", "compact", `"compaction_start"`, `"command":"abort"`},
		{"0.84.0", "new_session", "abort", `"command":"abort"`, `"command":"new_session"`},
		{"0.80.6", "abort", "new_session", `"command":"new_session"`, `"command":"abort"`},
	} {
		p := start(t, "", "VERSION="+c.version, "FIXTURE="+write(t, "s.yaml",
			"turns: [{repeat: true, replies: [{tools: [{name: bash, hold: true}]}]}]"))
		p.send(prompt("hi"))
		p.until("tool_execution_start")
		p.send(`{"type":"follow_up","message":"more"}`, c.first)
		p.until("tool_execution_start")
		p.send(c.second)
		p.until(wire.TypeResponse)
		p.until(wire.TypeResponse)
		all := strings.Join(p.seen, "")
		if earlier, later := strings.Index(all, c.earlier), strings.Index(all, c.later); earlier < 0 || later < earlier {
			t.Errorf("%s, %s and %s: %s is at %d and %s at %d", c.version, c.first, c.second, c.earlier, earlier, c.later, later)
		}
	}
}

func TestBashDuringTheCompactionBeforeARunIsStoredBeforeThePrompt(t *testing.T) {
	p := start(t, "", "FIXTURE="+write(t, "s.yaml", "settings: {compaction: {keepRecentTokens: 1, enabled: false}}\nsummary: {say: Short., hold: true}\n"+
		"turns: [{replies: [{say: Full., usage: {input: 120000}}]}, {repeat: true, replies: [{say: Fine.}]}]"))
	p.turn("one")
	p.send(`{"type":"set_auto_compaction","enabled":true}`)
	p.send(prompt("two"))
	p.until("compaction_start")
	p.send(`{"type":"bash","command":"true"}`, `{"type":"follow_up","message":"three"}`)
	p.until(wire.TypeAgentSettled)
	expect(t, "roles", p.call("get_messages").Get("messages.#.role").Raw,
		`["system","compactionSummary","assistant","bashExecution","user","assistant","user","assistant"]`)
}

func TestTheOldestPiRespondsToAnAbortBeforeTheCompactionThatFollowsACancelledRetry(t *testing.T) {
	p := start(t, "", "VERSION=0.80.3", "FIXTURE="+write(t, "s.yaml", `settings: {retry: {baseDelayMs: 3600000}, compaction: {keepRecentTokens: 1, enabled: false}}
turns: [{replies: [{say: Full., usage: {input: 120000}}]}, {replies: [{error: {status: 503, message: overloaded}}]}]`))
	p.send(prompt("one"))
	p.until(wire.TypeAgentEnd)
	p.send(prompt("two"))
	p.until(wire.TypeRetryStart)
	p.send(`{"type":"set_auto_compaction","enabled":true}`, wire.CmdAbort)
	p.until(wire.TypeCompactionStart)
	expect(t, "the record before compaction_start", gjson.Get(p.seen[len(p.seen)-2], "command").Str, wire.CmdAbort)
}
