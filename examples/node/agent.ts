// Starts pi-acp on a fake pi, and talks to it as an editor does. To test another ACP adapter, change adapterScript.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposableSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { createPi, type Pi } from "pirig";

/** Returns the version of the pi under test, which PIRIG_PI may select. */
async function getPiVersion() {
  await using pi = await createPi();
  return execFileSync(pi.path, ["--version"], { encoding: "utf8" });
}

/** pi-acp 0.0.34 needs pi 0.81, and 0.0.33 needs 0.80.4, so pi 0.80 is tested with pi-acp 0.0.24. */
export const isLegacyAdapter = (await getPiVersion()).startsWith("0.80.");
const adapterScript = createRequire(import.meta.url).resolve(`${isLegacyAdapter ? "pi-acp-legacy" : "pi-acp"}/dist/index.js`);

/** Opens a session in a new directory. The editor answers each permission request with the option of the kind `permission`. */
export async function startAgent(pi: Pi, permission: acp.PermissionOptionKind = "allow_once") {
  await using resources = new AsyncDisposableStack();
  const cwd = resources.use(mkdtempDisposableSync(join(tmpdir(), "project-"))).path;
  const env = { ...process.env, ...pi.env, OPENAI_API_KEY: "placeholder" }; // pi-acp 0.0.24 starts pi only if some key is set
  const child = spawn(process.execPath, [adapterScript], { env, stdio: ["pipe", "pipe", "inherit"] });
  const exit = once(child, "exit");
  resources.defer(async () => {
    child.kill();
    await exit;
  });

  const updates: acp.SessionUpdate[] = [];
  const sessionStarted = Promise.withResolvers<void>();
  const { agent } = acp
    .client({ name: "test" })
    .onNotification(acp.methods.client.session.update, ({ params }) => {
      updates.push(params.update);
      if (params.update.sessionUpdate === "available_commands_update") sessionStarted.resolve();
    })
    .onRequest(acp.methods.client.session.requestPermission, ({ params }) => {
      const { optionId } = params.options.find((option) => option.kind === permission)!;
      return { outcome: { outcome: "selected", optionId } };
    })
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>));
  await agent.request(acp.methods.agent.initialize, { protocolVersion: acp.PROTOCOL_VERSION });
  const { sessionId } = await agent.request(acp.methods.agent.session.new, { cwd, mcpServers: [] });
  // pi-acp sends more queries after its response, and dies of EPIPE if pi has crashed by then.
  await sessionStarted.promise;

  const ownedResources = resources.move();
  return {
    cwd,
    updates,
    sendPrompt: (text: string, ...attachments: acp.ContentBlock[]) =>
      agent.request(acp.methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }, ...attachments] }),
    cancelTurn: () => agent.notify(acp.methods.agent.session.cancel, { sessionId }),
    loadSession: () => agent.request(acp.methods.agent.session.load, { sessionId, cwd, mcpServers: [] }),
    /** Returns all the text that the editor has shown as the agent's. */
    getText: () =>
      updates.map((update) => (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text" ? update.content.text : "")).join(""),
    /** Returns the last update of a tool call. */
    getToolCall: () => updates.findLast((update) => update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update"),
    [Symbol.asyncDispose]: () => ownedResources.disposeAsync(),
  };
}
