import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { createPi } from "../src/index.ts";
import { pausingScenario, runPrintMode, startClient } from "./client.ts";

test("a breakpoint pauses the turn until it is resumed", async () => {
  await using pi = await createPi({ scenario: pausingScenario });
  const client = startClient(pi.path);
  const turn = client.runTurn("list");
  await pi.waitForBreakpoint("listing");
  await pi.emitRecord({ type: "my_event" });
  await pi.resumeBreakpoint("listing");
  assert.match(await turn, /tool_execution_start.*my_event.*tool_execution_end.*Done\./);
});

test("a fault is injected at a breakpoint that the test has set", async () => {
  await using pi = await createPi();
  await pi.setBreakpoint("speaking", "text_delta,nth=2");
  const client = startClient(pi.path);
  client.sendCommand({ type: "prompt", message: "hello" });
  await pi.waitForBreakpoint("speaking");
  await pi.injectFault("crash:code=7");
  assert.deepEqual(await client.exit, [7, null]);
});

test("waitForCommand returns each command once", async () => {
  await using pi = await createPi();
  const first = pi.waitForCommand("get_state");
  const client = startClient(pi.path);
  client.sendCommand({ id: "1", type: "get_state" });
  client.sendCommand({ id: "2", type: "get_state" });
  assert.deepEqual(await first, { id: "1", type: "get_state" });
  assert.deepEqual(await pi.waitForCommand("get_state"), { id: "2", type: "get_state" });
});

test("setResponse changes a running process", async () => {
  await using pi = await createPi();
  const client = startClient(pi.path);
  await client.runTurn("hello");
  await pi.setResponse("get_state", { error: "not ready" });
  client.sendCommand({ type: "get_state" });
  assert.equal((await client.readUntil("response")).at(-1)?.error, "not ready");
});

test("turns are added in the order of the calls, and reach a process that blocks the event loop", async () => {
  await using pi = await createPi({ scenario: {} });
  await Promise.all(["one", "two", "three"].map((say) => pi.addTurn({ replies: [{ say }] })));
  await pi.addTurn({ when: /^GREET (?<name>\w+)/i, replies: [{ say: "Hello, ${name}." }] });
  assert.equal(runPrintMode(pi.path, "count").stdout, "one\n");
  assert.equal(runPrintMode(pi.path, "greet Ada").stdout, "Hello, Ada.\n");
});

test("commands and processes are complete directly after spawnSync, and after close", async () => {
  const pi = await createPi();
  const prompt = { type: "prompt", message: `\u2028\ud800${"x".repeat(2_000_000)}` }; // larger than any socket buffer
  const input = `not json\n${JSON.stringify(prompt)}\n`;
  const { pid } = spawnSync(pi.path, ["--mode", "rpc"], { input, env: { NAME: "value" }, cwd: import.meta.dirname, stdio: ["pipe", "ignore", "ignore"] });
  const assertObservations = () => {
    assert.deepEqual(pi.getCommands(), [{ type: "", line: "not json" }, prompt]);
    assert.deepEqual(pi.getCommands("prompt", "abort"), [prompt]);
    assert.deepEqual(pi.getProcesses(), [{ pid, argv: ["--mode", "rpc"], cwd: import.meta.dirname, env: { NAME: "value" } }]);
  };
  assertObservations();
  await pi.close();
  assertObservations();
});

test("a wait that times out lists the events", async () => {
  await using pi = await createPi({ waitTimeout: 1 });
  await assert.rejects(pi.waitForCommand("abort"), /timed out after 1ms waiting for the command "abort"; no pi process has started/);
});

test("close ends a pending wait, and later requests are rejected", async () => {
  const pi = await createPi();
  await Promise.all([assert.rejects(pi.waitForBreakpoint("never"), /closed/), pi.close()]);
  await assert.rejects(pi.injectFault("crash"), /injectFault: this pi is closed/);
});
