import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempDisposableSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { createPi, PirigError } from "../src/index.ts";
import { findProgram } from "../src/programs.ts";
import { runPrintMode, startClient, toolScenario } from "./client.ts";

const recording = new URL("../../golden/1.11.0/tool.jsonl", import.meta.url);

/** Returns a validator for assert.rejects, which also removes the timelines of the error. */
function matchFailure(pattern: RegExp) {
  return ({ message, timelines }: PirigError) => {
    for (const path of timelines) rmSync(path);
    assert.match(message, pattern);
    return true;
  };
}

test("pi starts from path, from script and from the PATH of env", async () => {
  await using pi = await createPi({ scenario: toolScenario });
  const clients = [startClient(pi.path), startClient(process.execPath, [pi.script]), startClient("pi", [], pi.env)];
  for (const turn of await Promise.all(clients.map((client) => client.runTurn("list")))) assert.match(turn, /a\.txt.*There is one file\./);
});

test("the options reach the fake", async () => {
  using directory = mkdtempDisposableSync(join(tmpdir(), "work-"));
  const turns = [{ replies: [{ tools: [{ name: "write", args: { path: "a.txt", content: "text" } }] }, { say: "Written." }] }];
  await using pi = await createPi({ scenario: { turns }, version: "0.87.1", faults: ["retry"], applyEdits: true, seed: 1, pace: 0.1, strict: true });
  assert.equal(execFileSync(pi.path, ["--version"], { encoding: "utf8" }), "0.87.1\n");
  assert.match(execFileSync(pi.path, ["--mode", "json", "go"], { cwd: directory.path, encoding: "utf8" }), /auto_retry_start/);
  assert.equal(readFileSync(join(directory.path, "a.txt"), "utf8"), "text");
});

test("env overrides the fake's variables of the test's own environment", async (t) => {
  t.mock.property(process, "env", { ...process.env, FAKEPI_FAULTS: "start-fail" });
  await using pi = await createPi();
  assert.match(await startClient(pi.path, [], { ...process.env, ...pi.env }).runTurn("hello"), /You said: hello/);
});

test("env keeps npm from asking its registry for a newer pi", async () => {
  let requestCount = 0;
  await using registry = createServer((_request, response) => {
    requestCount++;
    response.writeHead(404).end();
  }).listen(0, "127.0.0.1");
  await once(registry, "listening");
  await using pi = await createPi();
  const args = ["view", "@earendil-works/pi-coding-agent", "--registry", `http://127.0.0.1:${(registry.address() as AddressInfo).port}`];
  await once(spawn("npm", args, { env: pi.env, stdio: "ignore" }), "exit");
  assert.equal(requestCount, 0);
  await once(spawn("npm", args, { env: { ...pi.env, npm_config_offline: "false" }, stdio: "ignore" }), "exit");
  assert.notEqual(requestCount, 0);
});

test("an invalid option is a type error, and createPi rejects it", async () => {
  // @ts-expect-error -- a misspelled fault
  await assert.rejects(createPi({ faults: ["rety"] }), /did you mean "retry"/);
  // @ts-expect-error -- a misspelled key of a fault
  await assert.rejects(createPi({ faults: ["crash:cod=7"] }), /did you mean "code"/);
  // @ts-expect-error -- a misspelled key of a scenario
  await assert.rejects(createPi({ scenario: { turns: [{ replies: [{ sya: "Hello." }] }] } }), /unknown key "sya"/);
  // @ts-expect-error -- a misspelled option
  await assert.rejects(createPi({ fault: ["retry"] }), /unknown option "fault"/);
  await assert.rejects(createPi({ fixture: "missing.yaml" }), /missing\.yaml/);
  await assert.rejects(createPi({ fixture: recording, scenario: {} }), /cannot be used together/);
});

test("a mismatch names both prompts and a scrubbed timeline", async () => {
  const secret = "k3Jx9QmZ7vT2pL8wN4rB6yH1";
  const pi = await createPi({ fixture: recording });
  const client = startClient(pi.path, [], { OPENAI_API_KEY: secret });
  client.sendCommand({ type: "prompt", message: `other ${secret}` });
  await client.exit;
  await assert.rejects(pi.close(), (error) => {
    assert.ok(error instanceof PirigError);
    const [timeline = ""] = error.timelines;
    assert.match(execFileSync(findProgram("pirig"), ["show", timeline], { encoding: "utf8" }), /other/);
    assert.ok(!(error.message + readFileSync(timeline, "utf8")).includes(secret));
    assert.ok(error.message.endsWith(`pirig show ${timeline}`));
    return matchFailure(/expected the prompt "run echo hi".* the prompt "other/)(error);
  });
  await pi.close();
});

test("close rejects on a fault that never fired", async () => {
  const started = await createPi({ faults: ["crash:turn=2"] });
  await startClient(started.path).runTurn("hello");
  await assert.rejects(started.close(), matchFailure(/the fault crash:turn=2 never fired/));
  const unstarted = await createPi({ faults: ["crash"] });
  await assert.rejects(unstarted.close(), /never fired/);
});

test("close rejects on an error that precedes the journal", async () => {
  const pi = await createPi({ faults: ["hold"] });
  assert.equal(runPrintMode(pi.path, "hello").status, 2);
  await assert.rejects(pi.close(), /--mode rpc/);
});

test("close kills a process that ignores SIGTERM, and removes the files", { timeout: 30_000 }, async (t) => {
  const pi = await createPi({ faults: ["ignore-term"] });
  const client = startClient(pi.path);
  await client.runTurn("hello");
  await pi.close();
  await client.exit;
  while (existsSync(pi.path)) await setTimeout(10, undefined, { signal: t.signal });
});

test("a write to path changes neither the installed program nor the next pi", async () => {
  const expectedSize = statSync(findProgram("fakepi")).size;
  await using damaged = await createPi();
  writeFileSync(damaged.path, "#!/bin/sh\n");
  await using pi = await createPi();
  assert.equal(statSync(findProgram("fakepi")).size, expectedSize);
  assert.equal(runPrintMode(pi.path, "hello").stdout, "You said: hello\n");
});

test("concurrent instances do not share commands", async () => {
  await Promise.all(
    ["a", "b", "c", "d"].map(async (message) => {
      await using pi = await createPi();
      await startClient(pi.path).runTurn(message);
      assert.deepEqual(pi.getCommands(), [{ type: "prompt", message }]);
    }),
  );
});
