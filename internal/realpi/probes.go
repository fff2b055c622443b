package realpi

import (
	"slices"

	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// everyRequest has a command that makes each request that an extension can put to a
// client, a command that fails, and a model with every thinking level that pi may know.
const everyRequest = `export default function (pi) {
  pi.registerCommand("ui", {
    async handler(_args, { ui }) {
      await ui.select("Pick", ["a", "b"], { timeout: 60000 });
      await ui.input("Name", "a placeholder");
      await ui.editor("Edit", "a draft");
      ui.setStatus("key", "a status");
      ui.setWidget("key", ["a line"], { placement: "belowEditor" });
      ui.setTitle("a title");
      ui.setEditorText("some text");
      pi.appendEntry("note", { n: 1 });
      pi.sendMessage({ customType: "note", content: "a note", display: true });
    },
  });
  pi.registerCommand("fail", { handler() { throw new Error("it failed"); } });
  pi.registerProvider("unused", {
    baseUrl: "http://127.0.0.1:0/v1", apiKey: "none", api: "openai-completions",
    models: [{
      id: "deep", name: "deep", reasoning: true, thinkingLevelMap: { xhigh: "xhigh", max: "max" }, input: ["text"],
      contextWindow: 128000, maxTokens: 4096, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    }],
  });
}`

// sessionCommands has commands that replace the session, which pi reports with no event.
const sessionCommands = `export default function (pi) {
  pi.registerCommand("fresh", { handler: (_args, context) => context.newSession() });
  pi.registerCommand("undo", {
    handler: (_args, context) => context.fork(context.sessionManager.getEntries().findLast((entry) => entry.message?.role === "user").id),
  });
}`

const onePixel = `"images":[{"type":"image","mimeType":"image/png","data":"iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="}]`

// Probes returns the conversations that, with [Conversations], use every command and
// provoke every event. golden/<version>/probes/ holds them. The caller may change the result.
func Probes() []Conversation {
	afterTwoTurns := func(steps ...Step) []Step {
		return seeded(append([]Step{Prompt("one"), Idle(), Prompt("two"), Idle()}, steps...)...)
	}
	twoTurns := func(more ...replies) *scenario.Scenario {
		return script(append([]replies{{say("One.")}, {say("Two.")}}, more...)...)
	}
	anyNumber := func(s *scenario.Scenario) *scenario.Scenario {
		s.Turns[len(s.Turns)-1].Repeat = true
		return s
	}
	return append([]Conversation{
		{Name: "session-tree", Scenario: compactable(twoTurns(), nil), Steps: afterTwoTurns(
			Call(wire.CmdGetState), Call(wire.CmdGetTree), Call(wire.CmdGetForkMessages),
			CallWith(wire.CmdGetEntries, "since", wire.CmdGetForkMessages, "data.messages.1.entryId"),
			Call(wire.CmdExportHTML, `"outputPath":"session.html"`), Call(wire.CmdClone),
			CallWith(wire.CmdFork, "entryId", wire.CmdGetForkMessages, "data.messages.1.entryId"), Call(wire.CmdGetLastAssistantText),
			CallWith(wire.CmdSwitchSession, "sessionPath", wire.CmdGetState, "data.sessionFile"), Call(wire.CmdGetLastAssistantText),
			Call(wire.CmdCompact), Idle(), Call(wire.CmdGetMessages), Call(wire.CmdGetSessionStats), Signal("SIGHUP"),
		)},
		{Name: "modes-and-ui", Scenario: script(), Options: Options{Extension: everyRequest}, Steps: seeded(slices.Concat(
			[]Step{
				Call(wire.CmdSetSteeringMode, `"mode":"all"`), Call(wire.CmdSetFollowUpMode, `"mode":"all"`),
				Call(wire.CmdSetAutoCompaction, `"enabled":false`), Call(wire.CmdSetAutoRetry, `"enabled":false`), Call(wire.CmdGetState),
				Call(wire.CmdCycleModel), Call(wire.CmdCycleThinkingLevel),
				Call(wire.CmdSetModel, `"provider":"unused"`, `"modelId":"deep"`), Call(wire.CmdGetAvailableThinkingLevels),
				Call(wire.CmdSetThinkingLevel, `"level":"off"`),
			},
			slices.Repeat([]Step{Call(wire.CmdCycleThinkingLevel)}, len(wire.ThinkingLevels)+1),
			[]Step{
				Post(wire.CmdBash, `"command":"sleep 60"`), Sync(), Post(wire.CmdAbortBash), Idle(),
				Prompt("/ui"), Answer(`"value":"a"`), Answer(`"value":"a name"`), Answer(`"cancelled":true`), Idle(),
				Prompt("/fail"), Idle(), Call(wire.CmdGetEntries), Signal("SIGINT"),
			},
		)...)},
		{Name: "extension-replaces-session", Scenario: twoTurns(replies{say("Three.")}), Options: Options{Extension: sessionCommands}, Steps: afterTwoTurns(
			Prompt("/undo"), Idle(), Call(wire.CmdGetState), Call(wire.CmdGetMessages),
			Prompt("/fresh"), Idle(), Call(wire.CmdGetState), Prompt("three"), Idle(), Call(wire.CmdGetMessages),
		)},
		{Name: "queues", Scenario: anyNumber(script(replies{say("An image.")}, replies{held()}, replies{say("Done.")})), Steps: seeded(
			Post(wire.CmdPrompt, `"message":"look"`, onePixel), Idle(),
			Prompt("hello"), awaitHeldText(), Post(wire.CmdPrompt, `"message":"later"`, `"streamingBehavior":"followUp"`), Idle(),
			message(wire.CmdSteer, "while idle"), Prompt("again"), Idle(),
		)},
		{Name: "abort-with-queue", Scenario: anyNumber(script(replies{longTool()}, replies{say("Done.")})), Steps: seeded(
			Prompt("run a long command"), Await(wire.TypeToolUpdate, 1), message(wire.CmdFollowUp, "and then this"), Call(wire.CmdAbort), Idle(),
		)},
		{Name: "abort-retry-and-compaction", Scenario: slowRetry(compactable(twoTurns(replies{overloaded()}), new(held()))), Steps: afterTwoTurns(
			Prompt("three"), Await(wire.TypeRetryStart, 1), Sync(), Post(wire.CmdAbortRetry), Idle(),
			// The follow-up ends the hold of a compaction that the abort did not stop.
			Post(wire.CmdCompact), Await(wire.TypeCompactionStart, 1), Sync(), Call(wire.CmdAbort), Sync(), message(wire.CmdFollowUp, "later"), Idle(),
		)},
		{Name: "overflow-fails", Scenario: compactable(twoTurns(replies{overflow()}), new(overloaded())), Steps: afterTwoTurns(Prompt("three"), Idle())},
		{Name: "length-with-history", Steps: afterTwoTurns(Prompt("three"), Idle()), Scenario: compactable(twoTurns(
			replies{{Say: scenario.Deltas{"This answer is cut"}, Stop: scenario.StopLength}, say("Done.")},
		), nil)},
		{Name: "nested-calls", Steps: seeded(Prompt("hello"), Idle()), Scenario: script(replies{
			uses(scenario.Tool{Name: "outer", Updates: []wire.Text{"Almost."}, Result: "Done.", Calls: scenario.NestedCalls{
				bash("echo hi", "hi\n"),
				{Name: "inner", Result: "It failed.", IsError: true, Calls: scenario.NestedCalls{{Name: "absent", Result: "Tool absent not found", IsError: true}}},
			}}),
			say("Done."),
		})},
		{Name: "unknown-flag", Scenario: script(), Args: []string{"--mode", "rpc", "--no-such-flag"}, Steps: []Step{EndInput()}},
		{Name: "json-mode", Scenario: script(replies{answer()}), Args: []string{"--mode", "json", "-p", "hello"}, Steps: []Step{EndInput()}},
	}, APIProbes()...)
}

// APIProbes returns the part of [Probes] that covers the other APIs: one conversation
// for each, with every kind of response in which the APIs differ.
func APIProbes() (probes []Conversation) {
	for _, api := range scenario.APIs[1:] {
		call := scenario.Reply{RedactedThinking: true, Think: scenario.Deltas{"Hm."}, Say: scenario.Deltas{"Running."}, Tools: []scenario.Tool{bash("true", "")}}
		s := script(
			replies{call, {Say: scenario.Deltas{"Half an "}, Stop: scenario.StopCut}, overloaded(), say("Hello ", "there.")},
			replies{{Say: scenario.Deltas{"I will "}, Stop: scenario.StopRefusal}},
			replies{uses(scenario.Tool{Name: "bash", RawArgs: `{"command": "true`}), say("Done.")},
			replies{held()},
		)
		probes = append(probes, Conversation{Name: "api-" + api, Scenario: s.WithAPI(api), Steps: seeded(
			Prompt("one"), Idle(), Prompt("two"), Idle(), Prompt("three"), Idle(),
			Prompt("four"), awaitHeldText(), Call(wire.CmdAbort), Idle(),
		)})
	}
	return probes
}
