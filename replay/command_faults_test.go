package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pirig/pirig/wire"
)

func TestNthCountsACommandOverTheProcessUnlessATurnIsGiven(t *testing.T) {
	// There are two queries before the first prompt, and two after each of two turns.
	for keys, expected := range map[string]string{
		"":                "x x x x . .",
		",nth=1":          "x . . . . .",
		",nth=5":          ". . . . x .",
		",nth=all":        "x x x x x x",
		",nth=2,turn=2":   ". . . . . x",
		",nth=1,turn=all": "x . . . x .",
	} {
		p := start(t, "", "FAULTS=fail-command:command=get_state"+keys)
		var outcomes []string
		for i := range 6 {
			if i == 2 || i == 4 {
				p.turn("hi")
			}
			p.send(wire.CmdGetState)
			outcomes = append(outcomes, map[bool]string{true: ".", false: "x"}[p.until(wire.CmdGetState).Get("success").Bool()])
		}
		expect(t, "failures with "+keys, strings.Join(outcomes, " "), expected)
	}
}

func TestASlowCommandIsOvertakenByLaterOnes(t *testing.T) {
	p := start(t, "", "FAULTS=slow-command:command=compact,delay=1h,nth=2")
	p.send(`{"id":1,"type":"compact"}`)
	expect(t, "id of the first response", p.until(wire.CmdCompact).Get("id").Int(), 1)
	p.send(`{"id":2,"type":"compact"}`, `{"id":3,"type":"compact"}`)
	expect(t, "id of the second response", p.until(wire.CmdCompact).Get("id").Int(), 3)
}

func TestDropAtACommandOmitsOnlyItsResponse(t *testing.T) {
	p := start(t, "", "FAULTS=drop:at=set_session_name")
	p.send(`{"id":1,"type":"set_session_name","name":"first"}`)
	expect(t, "sessionName", p.call(wire.CmdGetState).Get("sessionName").Str, "first")
	p.send(`{"id":2,"type":"set_session_name","name":"second"}`)
	p.until(wire.CmdSetSessionName)
	expect(t, "responses", strings.Count(strings.Join(p.seen, ""), `"command":"set_session_name"`), 1)
}

func TestACrashAtACommandFiresInAnyTurn(t *testing.T) {
	p := start(t, "", "FAULTS=crash:at=new_session,nth=2,code=7")
	p.call(wire.CmdNewSession)
	p.turn("one")
	p.turn("two")
	p.send(wire.CmdNewSession)
	status, _ := p.wait()
	expect(t, "status", status, 7)
	expect(t, "responses", strings.Count(strings.Join(p.seen, ""), `"new_session"`), 1)
}

func TestLateRejectFollowsTheAckAndKeepsTheTurn(t *testing.T) {
	p := start(t, "", "FIXTURE="+golden("tool"), "FAULTS=late-reject:message=late")
	p.send(`{"id":5,"type":"prompt","message":"run echo hi"}`)
	for _, expected := range []string{"[5,true]", `[5,false,"late"]`} {
		expect(t, "response", p.until(wire.CmdPrompt).Get("[id,success,error]").Raw, expected)
	}
	expect(t, "text of the repeated prompt", p.turn("run echo hi"), toolText)
}

func TestEmptyMessagesChangesOnlyAgentEnd(t *testing.T) {
	p := start(t, "", "FAULTS=empty-messages")
	p.send(prompt("hi"))
	expect(t, "messages", p.until(wire.TypeAgentEnd).Get("messages").Raw, "[]")
	expect(t, "messageCount", p.call(wire.CmdGetState).Get("messageCount").Int(), 3)
}

func TestAStartupDialogPrecedesEveryResponse(t *testing.T) {
	for keys, expected := range map[string]string{"": "[extension_ui_request]", ":timeout=1ms": "[extension_ui_request response]"} {
		stdout, _, status := run(t, `{"type":"get_state"}`+"\n", []string{"--mode", "rpc"}, "FAULTS=start-dialog"+keys)
		var types []string
		for line := range strings.Lines(stdout) {
			types = append(types, wire.TypeOf(line))
		}
		expect(t, "records", fmt.Sprint(types), expected)
		expect(t, "status", status, 0)
	}
}
