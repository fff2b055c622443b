package replay_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

func startScenario(t *testing.T, text string, settings ...string) *pi {
	t.Helper()
	return start(t, "", append(settings, "FIXTURE="+write(t, "scenario.yaml", text))...)
}

func TestCapturedTextIsData(t *testing.T) {
	p := startScenario(t, `turns:
  - when: '(?s)^put (?P<text>.*?)(?: in (?P<path>\w+))?$'
    repeat: true
    replies:
      - tools:
          - {name: note, args: {"${text}": ["<${text}>", 1.5]}, result: "${text}"}
          - {name: raw, rawArgs: '{"text":"${text}"}'}
      - say: '${path}|${text}|${HOME} ${1} $text $${path}'`)
	for _, text := range []string{"plain", "\"}, \"x\": \\ $1 ${path}\n\u2028", wire.Unquote(`"\ud83d"`)} {
		p.send(prompt("put " + text + " in box"))
		expect(t, "arguments", p.until(wire.TypeToolStart).Get("args").Raw, `{"${text}":[`+wire.Quote("<"+text+">")+`,1.5]}`)
		expect(t, "raw arguments", p.until(wire.TypeToolStart).Get("args").Raw, `{"text":`+wire.Quote(text)+"}")
		expect(t, "result", wire.StringAt(p.until(wire.TypeToolEnd).Raw, "result.content.0.text"), text)
		expect(t, "text", wire.StringAt(p.until(wire.TextEnd).Raw, "assistantMessageEvent.content"), "box|"+text+"|${HOME} ${1} $text $box")
		p.until(wire.TypeAgentSettled)
	}
	expect(t, "text with a group that took no part", p.turn("put a"), "|a|${HOME} ${1} $text $")
}

func TestEmitWritesRecordsAfterTheReplyWithoutChangingState(t *testing.T) {
	p := startScenario(t, `turns: [{replies: [{say: Hi., emit: [{type: my_event, n: 1.50}, {type: message_end, message: {role: user}}]}]}]`)
	p.send(prompt("go"))
	expect(t, "record", p.until("my_event").Raw, `{"type":"my_event","n":1.50}`+"\n")
	expect(t, "previous record", gjson.Get(p.seen[len(p.seen)-2], "[type,message.role]").Raw, `["message_end","assistant"]`)
	p.until(wire.TypeAgentSettled)
	expect(t, "user messages", p.call(wire.CmdGetSessionStats).Get("userMessages").Int(), 1)
}

func TestRejectedReplacesTheResultUnlessTheDialogIsAccepted(t *testing.T) {
	for _, c := range []struct{ dialog, response, expected string }{
		{"method: confirm, rejected: {result: Blocked}", `"confirmed":true`, `["ran",false]`},
		{"method: confirm, rejected: {result: Blocked}", `"confirmed":false`, `["Blocked",true]`},
		{"method: input, rejected: {result: Skipped, isError: false}", `"cancelled":true`, `["Skipped",false]`},
		{"method: input, rejected: {}", `"value":""`, `["ran",false]`},
		{"method: select, timeout: 1, rejected: {}", "", `["Tool execution was blocked",true]`},
		{"method: confirm", `"confirmed":false`, `["ran",false]`},
	} {
		p := startScenario(t, "turns: [{replies: [{tools: [{name: note, result: ran, dialog: {"+c.dialog+"}}]}, {}]}]")
		p.send(prompt("go"))
		if id := p.until(wire.TypeUIRequest).Get("id").Raw; c.response != "" {
			p.send(`{"type":"extension_ui_response","id":` + id + "," + c.response + "}")
		}
		expect(t, c.dialog+" with "+c.response, p.until(wire.TypeToolEnd).Get("[result.content.0.text,isError]").Raw, c.expected)
	}
}

func TestResponseListsAreUsedInOrderAfterMatchingEntries(t *testing.T) {
	p := startScenario(t, `responses:
  get_state:
    - {error: not ready}
    - {merge: {sessionName: fixed, sessionId: null, model: {name: patched}}}
  new_session: {merge: {extra: 1}}
  bash:
    - {data: {output: other}}
    - {when: {command: 'echo (?P<text>.+)'}, merge: {output: "${text}\n"}}
  set_auto_retry: {when: {enabled: "false"}}
  get_messages: {delay: 1h}
  get_tree: {delay: 1ms}`, "STRICT=1")
	p.send(wire.CmdGetMessages, wire.CmdGetState)
	expect(t, "first response", p.until(wire.TypeResponse).Get("error").Str, "not ready")
	for range 2 {
		expect(t, "patched state", p.call(wire.CmdGetState).Get("[sessionName,sessionId,model.name,model.id]").Raw, `["fixed","patched","thinker"]`)
	}
	expect(t, "delayed data", p.call(wire.CmdGetTree).Exists(), true)
	expect(t, "new_session", p.call(wire.CmdNewSession).Raw, `{"cancelled":false,"extra":1}`)
	for command, expected := range map[string]string{`echo "a"`: "\"a\"\n", "ls": "other", "echo b": "b\n"} {
		p.send(`{"type":"bash","command":` + wire.Quote(command) + "}")
		expect(t, "output of "+command, p.until(wire.CmdBash).Get("data.output").Str, expected)
	}
	p.send(`{"type":"set_auto_retry","enabled":false}`)
	p.until(wire.CmdSetAutoRetry)
	p.send(`{"type":"set_auto_retry","enabled":true}`)
	status, stderr := p.wait()
	expect(t, "status after a command that no entry matches", status, replay.ExitMismatch)
	contains(t, "stderr", stderr, `"enabled":true`)
}

func TestContinueOnResumeSkipsTheTurnsOfTheSession(t *testing.T) {
	const turns = `turns:
  - replies: [{tools: [{name: note}]}, {say: one}]
  - replies: [{tools: [{name: note}]}, {say: two}]
  - replies: [{say: three}]`
	home := "HOME=" + t.TempDir()
	continuing := "FIXTURE=" + write(t, "continue.yaml", turns+"\ncontinueOnResume: true")
	first := start(t, "", home, continuing)
	expect(t, "first process", first.turn("a"), "one")
	sessionFile := first.call(wire.CmdGetState).Get("sessionFile").Str
	first.end()

	second := start(t, "--session "+sessionFile, home, continuing)
	expect(t, "with --session", second.turn("b"), "two")
	contains(t, "records", strings.Join(second.seen, ""), `"toolCallId":"call_2"`)
	second.end()

	third := start(t, "", home, continuing)
	third.send(`{"type":"switch_session","sessionPath":` + wire.Quote(sessionFile) + "}")
	third.until(wire.CmdSwitchSession)
	expect(t, "after switch_session", third.turn("c"), "three")
	third.end()

	expect(t, "new session", start(t, "", home, continuing).turn("a"), "one")
	expect(t, "without the option", start(t, "--session "+sessionFile, home, "FIXTURE="+write(t, "restart.yaml", turns)).turn("d"), "one")
}

func TestCustomMessagesAreWrittenAndSaved(t *testing.T) {
	p := startScenario(t, `commands: [{name: status, messages: [{customType: status, content: ready, details: {n: 1}}]}]
turns: [{when: 'find (?P<word>\w+)', messages: [{customType: context, content: "about ${word}", display: false}], replies: [{say: Found.}]}]`)
	p.send(prompt("/status"))
	p.until(wire.CmdPrompt)
	p.turn("find x")
	expect(t, "custom messages", p.call(wire.CmdGetMessages).Get(`messages.#(role=="custom")#.[customType,content,display,details]`).Raw,
		`[["status","ready",true,{"n":1}],["context","about x",false]]`)
}

func TestSkillIsListedAndExpanded(t *testing.T) {
	path := write(t, "SKILL.md", "---\nname: review\ndescription: >\n  Reviews\n  code\n---\nRead the diff.\n")
	p := start(t, "--skill "+filepath.Dir(path))
	expect(t, "command", p.call(wire.CmdGetCommands).Get(`commands.#(source=="skill").[name,description]`).Raw, `["skill:review","Reviews code\n"]`)
	contains(t, "echo", p.turn("/skill:review a.go"), `<skill name="review"`, "Read the diff.\n</skill>\n\na.go")
}

func TestTurnFaultsApplyOnlyWhenTheTurnIsSelected(t *testing.T) {
	p := startScenario(t, `turns:
  - {when: flaky, repeat: true, faults: ["retry:times=4"], replies: [{say: Recovered.}]}
  - {when: denied, faults: [provider-error], replies: [{say: Allowed.}]}
  - {when: unused, faults: [crash], replies: [{}]}
  - {when: hold, repeat: true, replies: [{say: a b, hold: true}]}
  - {when: die, faults: ["crash:at=text_delta,nth=2,code=7"], replies: [{say: c d e}]}
  - {when: plain, replies: [{say: Plain.}]}`)
	countRetries := func() int { return strings.Count(strings.Join(p.seen, ""), wire.TypeRetryStart) }
	expect(t, "first text", p.turn("flaky"), "Recovered.")
	expect(t, "text without faults", p.turn("plain"), "Plain.")
	expect(t, "retries", countRetries(), 4)
	expect(t, "text of the failure", p.turn("denied"), "")
	expect(t, "text when the client repeats the prompt", p.turn("denied"), "Allowed.")

	sendFollowUp := func(text string) {
		p.send(prompt("hold"))
		p.until(wire.TextDelta)
		p.send(`{"type":"follow_up","message":"` + text + `"}`)
	}
	sendFollowUp("flaky")
	p.until(wire.TypeAgentSettled)
	expect(t, "retries with the follow-up", countRetries(), 8)
	start := len(p.seen)
	sendFollowUp("die")
	status, stderr := p.wait()
	expect(t, "status with stderr "+stderr, status, 7)
	expect(t, "text before the crash", textOf(p.seen[start:]), "a bc d ")
	expect(t, "reports an unfired fault", strings.Contains(stderr, "never fired"), false)
}

func TestInvalidTurnFaultsAreRejectedAtStart(t *testing.T) {
	for specification, expected := range map[string]string{"rerty": `did you mean "retry"`, "retry:turn=2": `cannot have the key "turn"`, "start-fail": "top-level"} {
		status, stderr := startScenario(t, "turns:\n  - {faults: ['"+specification+"'], replies: [{}]}").end()
		expect(t, "status for "+specification, status, replay.ExitBadSetting)
		contains(t, "stderr", stderr, "scenario.yaml:2", expected)
	}
}

func TestNoDeltasPutsTheTextInTextEnd(t *testing.T) {
	for _, api := range scenario.APIs {
		p := startScenario(t, "models: [{id: m, api: "+api+"}]\nturns: [{replies: [{say: Two words., noDeltas: true}]}]")
		p.send(prompt("go"))
		expect(t, "text_end on "+api, p.until(wire.TextEnd).Get("assistantMessageEvent.content").Str, "Two words.")
		expect(t, "message on "+api, p.until(wire.TypeMessageEnd).Get("message.content.0.text").Str, "Two words.")
		expect(t, "text of the deltas on "+api, textOf(p.seen), "")
	}
}
