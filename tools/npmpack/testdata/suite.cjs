// The tests that each runner runs against the installed package.
const assert = require("node:assert/strict");
const { spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const { rmSync } = require("node:fs");

module.exports = function defineTests(test, { createPi }) {
  test("a crash is injected at a breakpoint", async () => {
    const pi = await createPi({ scenario: { turns: [{ when: /HELLO/i, replies: [{ say: "Hello.", breakpoint: "answered" }] }] } });
    const child = spawn("pi", ["--mode", "rpc"], { env: { ...process.env, ...pi.env } });
    const exit = once(child, "exit");
    child.stdin.write('{"type":"prompt","message":"hello"}\n');
    await pi.waitForBreakpoint("answered");
    await pi.injectFault("crash:code=7");
    assert.equal((await exit)[0], 7);
    assert.equal(pi.getCommands("prompt")[0].message, "hello");
    await pi.close();
  });

  test("close rejects after a mismatch under spawnSync", async () => {
    const pi = await createPi({ scenario: { turns: [{ when: "expected", replies: [{ say: "Hello." }] }] } });
    assert.equal(spawnSync(process.execPath, [pi.script, "-p", "other"]).status, 3);
    await assert.rejects(pi.close(), (error) => {
      rmSync(error.timelines[0]);
      return /expected.*other.*pirig show/s.test(error.message);
    });
  });
};
