package realpi

import (
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// continuesOnce queues a message at the end of the first run, which starts a second.
const continuesOnce = `export default function (pi) {
  let done = false;
  pi.on("agent_end", () => {
    if (!done) pi.sendUserMessage("go on", { deliverAs: "followUp" });
    done = true;
  });
}`

// marksEnds lets one tool wait for the end of another, which fixes their order.
// The file for the nth call is call_n.done, whatever the format of the API's ids.
const marksEnds = `import { writeFileSync } from "node:fs";
export default function (pi) {
  const ids = [];
  pi.on("tool_execution_start", ({ toolCallId }) => void ids.push(toolCallId));
  pi.on("tool_execution_end", ({ toolCallId }) => writeFileSync("call_" + (ids.indexOf(toolCallId) + 1) + ".done", ""));
}`

// Conversations returns the conversations that golden/<version>/ holds. The caller may change the result.
//
// The client acts only where pi is waiting, so each gives the same records every time.
func Conversations() []Conversation {
	hello := seeded(Prompt("hello"), Idle())
	inText := func(steps ...Step) []Step {
		return seeded(append([]Step{Prompt("hello"), Await(wire.TextDelta, 1)}, steps...)...)
	}
	echo := func(dialog *scenario.Dialog) *scenario.Scenario {
		tool := bash("echo hi", "hi\n")
		tool.Dialog = dialog
		return script(replies{{Say: scenario.Deltas{"Running."}, Tools: []scenario.Tool{tool}}, answer()})
	}
	return []Conversation{
		{Name: "plain", Scenario: script(replies{answer()}), Steps: seeded(
			Prompt("hello"), Idle(),
			Call(wire.CmdGetSessionStats), Call(wire.CmdGetLastAssistantText), Call(wire.CmdGetMessages), Call(wire.CmdGetEntries),
		)},
		{Name: "tool", Scenario: echo(nil), Steps: seeded(Prompt("run echo hi"), Idle())},
		{Name: "tools-parallel", Options: Options{Extension: marksEnds}, Steps: seeded(Prompt("run three tools"), Idle()), Scenario: script(replies{
			uses(
				bash("until [ -e call_3.done ]; do sleep 0.01; done; echo last", "last\n"),
				scenario.Tool{Name: "read", Args: `{"path":"absent.txt"}`, IsError: true},
				bash("until [ -e call_2.done ]; do sleep 0.01; done", ""),
			),
			answer(),
		})},
		{Name: "unicode", Steps: hello, Scenario: script(replies{
			say("a\u2028b\u2029c ", "<tag> & ", "héllo 世界 ", wire.Text(wire.Unquote(`"\ud83d"`)), wire.Text(wire.Unquote(`"\ude00"`))),
		})},
		{Name: "length", Steps: hello, Scenario: script(replies{{Say: scenario.Deltas{"This answer is cut"}, Stop: scenario.StopLength}})},
		{Name: "retry-recovers", Steps: hello, Scenario: script(replies{overloaded(), overloaded(), answer()})},
		{Name: "retry-exhausted", Steps: hello, Scenario: script(replies{overloaded()})},
		{Name: "retry-after-partial-text", Steps: hello, Scenario: script(replies{{Say: scenario.Deltas{"Half an "}, Stop: scenario.StopCut}, answer()})},
		{Name: "abort-in-retry-wait", Scenario: slowRetry(script(replies{overloaded(), answer()})), Steps: seeded(
			Prompt("hello"), Await(wire.TypeRetryStart, 1), Sync(), Call(wire.CmdAbort), Idle(),
		)},
		{Name: "provider-error", Steps: hello, Scenario: script(replies{httpError(401, "Incorrect API key provided")})},
		{Name: "no-key", Steps: hello, Scenario: script(), Options: Options{NoModels: true}},
		{Name: "abort-in-text", Scenario: script(replies{held()}, replies{answer()}), Steps: inText(
			Call(wire.CmdAbort), Idle(), Prompt("again"), Idle(),
		)},
		{Name: "abort-in-tool", Scenario: script(replies{longTool(), answer()}), Steps: seeded(
			Prompt("run a long command"), Await(wire.TypeToolUpdate, 1), Call(wire.CmdAbort), Idle(),
		)},
		{Name: "prompt-while-busy", Scenario: script(replies{held()}), Steps: inText(Call(wire.CmdGetState), Prompt("me too"), Idle())},
		{Name: "steer", Scenario: script(replies{held()}, replies{answer()}), Steps: inText(message(wire.CmdSteer, "change course"), Idle())},
		{Name: "follow-up", Scenario: script(replies{held()}, replies{answer()}), Steps: inText(message(wire.CmdFollowUp, "and then this"), Idle())},
		{
			Name:     "overflow",
			Scenario: compactable(script(replies{say("One.")}, replies{say("Two.")}, replies{overflow(), answer()}), nil),
			Steps:    seeded(Prompt("one"), Idle(), Prompt("two"), Idle(), Prompt("three"), Idle()),
		},
		{
			Name:     "threshold-compaction",
			Scenario: compactable(script(replies{say("One.")}, replies{{Say: scenario.Deltas{"Two."}, Usage: &scenario.Usage{Input: 120_000, Output: 10}}}), nil),
			Steps:    seeded(Prompt("one"), Idle(), Prompt("two"), Idle()),
		},
		{
			Name:     "command-without-run",
			Scenario: withCommands(script(), scenario.Command{Name: "ping", Description: "Shows a notice", Notify: "pong"}),
			Steps:    seeded(Prompt("/ping"), Idle(), Call(wire.CmdGetState)),
		},
		{
			Name:     "command-that-starts-run",
			Scenario: withCommands(script(replies{answer()}), scenario.Command{Name: "greet", Description: "Sends a prompt", Prompt: "hello"}),
			Steps:    seeded(Prompt("/greet"), Await(wire.TypeAgentStart, 1), Idle()),
		},
		{Name: "dialog", Scenario: echo(&scenario.Dialog{Method: "confirm", Title: "Allow?", Message: "echo hi"}), Steps: seeded(
			Prompt("run echo hi"), Answer(`"confirmed":true`), Idle(),
		)},
		{Name: "extension-continues", Steps: hello, Scenario: script(replies{answer()}, replies{answer()}), Options: Options{Extension: continuesOnce}},
		{Name: "bad-commands", Scenario: script(), Steps: seeded(
			Send("not json"), AwaitResponses(), Send(""), AwaitResponses(), Call("nonsense"), Call(wire.CmdPrompt),
			Call(wire.CmdSetModel, `"provider":"lab"`, `"modelId":"absent"`), Call(wire.CmdSetThinkingLevel, `"level":"absurd"`),
			Call(wire.CmdCompact), Call(wire.CmdAbort), Call(wire.CmdGetState), Call(wire.CmdGetLastAssistantText), Send("null"), EndInput(),
		)},
		{Name: "settings", Scenario: script(), Steps: seeded(
			Call(wire.CmdSetThinkingLevel, `"level":"high"`), Call(wire.CmdGetAvailableThinkingLevels),
			Call(wire.CmdSetModel, `"provider":"lab"`, `"modelId":"basic"`), Call(wire.CmdSetSessionName, `"name":"demo"`),
			Call(wire.CmdBash, `"command":"echo hi"`), Call(wire.CmdClearQueue),
			Call(wire.CmdGetState), Call(wire.CmdNewSession), Call(wire.CmdGetState),
		)},
		{Name: "eof-in-turn", Scenario: script(replies{held()}), Steps: inText(EndInput())},
		{Name: "sigterm-in-turn", Scenario: script(replies{held()}), Steps: inText(Signal("SIGTERM"))},
	}
}
