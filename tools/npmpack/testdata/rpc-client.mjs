// Steers a turn through pi's own RpcClient. The argument is the script of an installed pi.
import assert from "node:assert/strict";
import { findPackageJSON } from "node:module";
import { pathToFileURL } from "node:url";
import { createPi } from "pirig";

const { RpcClient } = await import(new URL("dist/modes/rpc/rpc-client.js", pathToFileURL(findPackageJSON(pathToFileURL(process.argv[2])))));
const turns = [
  { when: "list", replies: [{ tools: [{ name: "bash", args: { command: "ls" }, breakpoint: "listing" }] }, { say: "Listed." }] },
  { when: "stop", replies: [{ say: "Stopped." }] },
];
await using pi = await createPi({ scenario: { turns } });
const client = new RpcClient({ cliPath: pi.script, env: pi.env });
await client.start();
const turn = client.promptAndWait("list the files");
await pi.waitForBreakpoint("listing");
await client.steer("stop");
await pi.resumeBreakpoint("listing");
await turn;
assert.equal(await client.getLastAssistantText(), "Stopped.");
await client.stop();
