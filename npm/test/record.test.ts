import assert from "node:assert/strict";
import { mkdtempDisposableSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { createPi, type PiOptions } from "../src/index.ts";
import { startClient } from "./client.ts";

test("recordMode records a directory once, replays it, and replaces it", async (t) => {
  using directory = mkdtempDisposableSync(join(tmpdir(), "fixtures-"));
  const fixture = join(directory.path, "chat");

  /** Runs one turn, with a fake that says `answer` as the pi to record. It leaves the process running. */
  async function runTurn(answer: string, recordMode: PiOptions["recordMode"], override = ""): Promise<string> {
    await using source = await createPi({ scenario: { turns: [{ replies: [{ say: answer }] }] } });
    t.mock.property(process, "env", { ...process.env, AGENTPROTO_PI_BIN: source.path, PIRIG_RECORD: override });
    await using pi = await createPi({ fixture, recordMode });
    t.mock.restoreAll();
    const turn = await startClient(pi.path).runTurn("hello");
    await pi.close();
    assert.deepEqual(pi.getCommands(), [{ type: "prompt", message: "hello" }]);
    assert.deepEqual(readdirSync(fixture), ["1.jsonl"]);
    return turn;
  }

  assert.match(await runTurn("first", "once"), /"first"/);
  assert.match(await runTurn("second", "once"), /"first"/);
  assert.match(await runTurn("third", "none", "1"), /"third"/);
  assert.match(await runTurn("fourth", "replace", "0"), /"third"/);
});

test("recordMode needs a directory", async () => {
  await assert.rejects(createPi({ scenario: {}, recordMode: "once" }), /recordMode "once" needs a directory as the fixture/);
});
