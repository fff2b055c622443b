package replay_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// forkTranscript has the shape of a fork of pi: its own commands and end-of-turn records, no agent_settled and no system message.
const forkTranscript = `{"pirig":1,"argv":["--mode","rpc"]}
{"ms":1,"out":{"type":"ready"}}
{"ms":2,"in":{"id":"req_0","type":"set_host_tools","tools":[]}}
{"ms":3,"out":{"id":"req_0","type":"response","command":"set_host_tools","success":true,"data":{"ownerId":"req_0"}}}
{"ms":4,"in":{"type":"notify_focus"}}
{"ms":5,"in":{"id":"7","type":"prompt","message":"hi"}}
{"ms":6,"out":{"id":"7","type":"response","command":"prompt","success":true}}
{"ms":7,"out":{"type":"agent_start","requestId":"7"}}
{"ms":7,"out":{"type":"turn_start"}}
{"ms":7,"out":{"type":"progress","request":{"id":"7"},"todo":{"id":"7"},"text":"7","ownerIds":["req_0"]}}
{"ms":7,"out":{"type":"message_start","message":{"role":"user","content":[{"type":"text","text":"hi"}]}}}
{"ms":7,"out":{"type":"message_end","message":{"role":"user","content":[{"type":"text","text":"hi"}]}}}
{"ms":8,"out":{"type":"message_start","message":{"role":"assistant","content":[],"provider":"lab","model":"basic"}}}
{"ms":8,"out":{"type":"message_update","assistantMessageEvent":{"type":"text_start","contentIndex":0}}}
{"ms":8,"out":{"type":"message_update","assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":"Hello."}}}
{"ms":8,"out":{"type":"message_update","assistantMessageEvent":{"type":"text_end","contentIndex":0,"content":"Hello."}}}
{"ms":8,"out":{"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":"Hello."}],"provider":"lab","model":"basic","stopReason":"stop"}}}
{"ms":8,"out":{"type":"turn_end"}}
{"ms":8,"out":{"type":"agent_end","messages":[{"role":"user","content":[{"type":"text","text":"hi"}]},{"role":"forkNote"}]}}
{"ms":9,"out":{"id":"7","type":"response","command":"prompt","success":false,"error":"late"}}
{"ms":9,"out":{"type":"prompt_result","id":"7"}}
{"ms":9,"out":{"type":"session_settled"}}
{"ms":10,"eof":true}
{"ms":11,"exit":0}
`

func TestARecordingOfAForkKeepsItsUnknownRecords(t *testing.T) {
	const setUp = `{"id":"a","type":"set_host_tools","tools":[]}` + "\n" + `{"type":"notify_focus"}`
	for name, test := range map[string]struct{ firstCommands, faults, ownerID string }{
		"in order":        {firstCommands: setUp, ownerID: "a"},
		"out of order":    {firstCommands: `{"type":"set_steering_mode","mode":"all"}`, ownerID: "req_0"},
		"rebuilt":         {firstCommands: setUp, faults: "retry:times=1", ownerID: "a"},
		"aborted mid-run": {firstCommands: setUp, faults: "hold", ownerID: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, "", "FIXTURE="+write(t, "fork.jsonl", forkTranscript), "FAULTS="+test.faults)
			p.until("ready")
			p.send(test.firstCommands, `{"id":"b","type":"prompt","message":"hi"}`)
			expect(t, "progress", p.until("progress").Raw,
				`{"type":"progress","request":{"id":"b"},"todo":{"id":"7"},"text":"7","ownerIds":["`+test.ownerID+`"]}`+"\n")
			if test.faults == "hold" {
				p.until(wire.TextDelta)
				p.send(wire.CmdAbort)
			}
			expect(t, "second response", p.until(wire.CmdPrompt).Get("[id,error]").Raw, `["b","late"]`)
			expect(t, "id of prompt_result", p.until("prompt_result").Get("id").Str, "b")
			p.until("session_settled")
			expect(t, "text", textOf(p.seen), "Hello.")
			p.end()
			if output := strings.Join(p.seen, ""); strings.Contains(output, wire.TypeAgentSettled) || strings.Contains(output, `"system"`) {
				t.Errorf("the output has a record that the recording lacks: %s", output)
			}
		})
	}
}

func TestAnUnknownCommandGetsItsRecordedResponseEveryTime(t *testing.T) {
	p := start(t, "", "FIXTURE="+write(t, "fork.jsonl", forkTranscript))
	for _, id := range []string{`"a"`, `2`} {
		p.send(`{"id":` + id + `,"type":"set_host_tools","tools":[]}`)
		expect(t, "response", p.until("set_host_tools").Get("[id,success,data.ownerId]").Raw, "["+id+",true,"+id+"]")
	}
	p.send(`{"type":"set_host_tools","tools":["other"]}`)
	expect(t, "error for other arguments", p.until("set_host_tools").Get("error").Str, "Unknown command: set_host_tools")
}

func TestAgentEndKeepsItsRecordedMessagesForAnotherPrompt(t *testing.T) {
	p := start(t, "", "FIXTURE="+write(t, "fork.jsonl", forkTranscript), "STRICT=0")
	p.send(`{"id":"b","type":"prompt","message":"other"}`)
	expect(t, "requestId", p.until(wire.TypeAgentStart).Get("requestId").Str, "b")
	expect(t, "messages", p.until(wire.TypeAgentEnd).Get("messages").Raw, `[{"role":"user","content":[{"type":"text","text":"other"}]},{"role":"forkNote"}]`)
}

func TestASecondInitialSystemMessageRevealsAReplacedSession(t *testing.T) {
	var withoutQueries strings.Builder
	for line := range strings.Lines(read(t, golden("probes/extension-replaces-session"))) {
		if gjson.Get(line, "in.type").Str != wire.CmdGetState && gjson.Get(line, "out.command").Str != wire.CmdGetState {
			withoutQueries.WriteString(line)
		}
	}
	p := start(t, "", "FIXTURE="+write(t, "replaced.jsonl", withoutQueries.String()))
	p.turn("one")
	firstID := p.call(wire.CmdGetState).Get("sessionId").Str
	p.send(prompt("/fresh"))
	p.until(wire.CmdPrompt)
	state := p.call(wire.CmdGetState)
	expect(t, "messageCount", state.Get("messageCount").Int(), 0)
	expect(t, "the session id is unchanged", state.Get("sessionId").Str == firstID, false)
}
