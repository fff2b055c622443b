import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposableSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

// A test that leaves a frozen pi running. That pi shares stderr with it, and is in a process group of its own.
const script = `
  import { spawn } from "node:child_process";
  import { createPi } from ${JSON.stringify(import.meta.resolve("../src/index.ts"))};
  const pi = await createPi({ faults: ["freeze:at=prompt"] });
  const child = spawn(pi.path, ["--mode", "rpc"], { detached: true, stdio: ["pipe", "ignore", "inherit"] });
  child.stdin.write('{"type":"prompt","message":"hello"}\\n');
  await pi.waitForCommand("prompt");
  child.unref();
  console.log("started");
  process.stdin.resume();
`;

for (const exitReason of ["exits without close", "is killed with its process group"]) {
  test(`nothing remains after a test that ${exitReason}`, { timeout: 30_000 }, async (t) => {
    using directory = mkdtempDisposableSync(join(tmpdir(), "tmp-"));
    const child = spawn(process.execPath, ["--input-type=module", "--eval", script], { env: { TMPDIR: directory.path }, detached: true });
    child.stderr.resume();
    await once(child.stdout, "data");
    assert.notDeepEqual(readdirSync(directory.path), []);
    if (exitReason === "exits without close") child.stdin.end();
    else process.kill(-child.pid!, "SIGKILL");
    await once(child, "close"); // stderr closes when pi has exited
    while (readdirSync(directory.path).length > 0) await setTimeout(10, undefined, { signal: t.signal });
  });
}
