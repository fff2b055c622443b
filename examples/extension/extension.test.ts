// Run it with "npm install pirig && node --test".
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { createPi, type Scenario, type Tool } from "pirig";

// One pi serves every test of this file.
const pi = await createPi({ realPi: "1.12.0", extensions: [new URL("extension.ts", import.meta.url)] });
after(() => pi.close());

function createToolScenario(tool: Tool): Scenario {
  return { turns: [{ replies: [{ tools: [tool] }, { say: "Done." }] }] };
}

const deletion = createToolScenario({ name: "bash", args: { command: "rm -rf build" }, result: "deleted" }); // not executed

test("the model receives the tool and its result", async () => {
  await pi.reset(createToolScenario({ name: "count_words", args: { text: "one two three" }, execute: true }));
  await pi.runPrompt("count the words");
  const [first, second] = pi.getModelRequests();
  assert.ok(first?.tools.some(({ name }) => name === "count_words"));
  assert.equal(second?.messages.at(-1)?.text, "3 words");
});

test("the guard blocks a declined command", async () => {
  await pi.reset(deletion);
  const events = await pi.runPrompt("clean up", [false]);
  const result = events.find(({ kind }) => kind === "tool-result");
  assert.partialDeepStrictEqual(result, { isError: true, result: { content: [{ text: "The user declined." }] } });
});

test("the command turns the guard off", async () => {
  await pi.reset(deletion);
  assert.partialDeepStrictEqual(await pi.runPrompt("/guard", ["off"]), [{ record: { method: "notify", message: "The guard is off." } }]);
  assert.partialDeepStrictEqual(await pi.runPrompt("clean up"), [{ kind: "tool-result", isError: false }]);
});
