// Drives the fake with the RpcClient of an installed pi. Arguments: the shim's pi.js, and pi's own program.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

const [cliPath, program] = process.argv.slice(2);
const dist = program.slice(0, program.lastIndexOf("dist") + "dist".length);
const { RpcClient } = await import(pathToFileURL(`${dist}/modes/rpc/rpc-client.js`));

const client = new RpcClient({ cliPath, provider: "lab", model: "thinker" });
await client.start();
const nextDelta = () =>
  new Promise((resolve) => client.onEvent((e) => e.assistantMessageEvent?.type === "text_delta" && resolve()));

const events = await client.promptAndWait("list the files");
assert.equal(events.find((e) => e.type === "tool_execution_end").result.content[0].text, "notes.txt\n");
assert.equal(await client.getLastAssistantText(), "There is one file.");

for (const [act, stopReason] of [[() => client.abort(), "aborted"], [() => client.steer("go on"), "stop"]]) {
  const [delta, idle] = [nextDelta(), client.waitForIdle()];
  await client.prompt("wait");
  await delta;
  assert.equal((await client.getState()).isStreaming, true);
  await act();
  await idle;
  assert.equal((await client.getMessages()).at(-1).stopReason, stopReason);
}

await client.setThinkingLevel("high");
await client.setSessionName("named");
assert.equal((await client.setModel("lab", "basic")).id, "basic");
assert.equal((await client.getSessionStats()).userMessages, 4);
assert.match((await client.compact()).summary, /A summary/);
const { sessionFile } = await client.getState();
assert.equal((await client.fork((await client.getForkMessages())[1].entryId)).text, "wait");
await client.newSession();
assert.equal((await client.getState()).messageCount, 0);
await client.switchSession(sessionFile);
assert.equal((await client.getState()).sessionName, "named");
await client.stop();
