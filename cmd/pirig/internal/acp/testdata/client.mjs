// Drives the ACP agent that its arguments name with the protocol's own TypeScript SDK, and prints what happens.
// The SDK is looked for in the working directory.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { Readable, Writable } from "node:stream";

const acp = createRequire(join(process.cwd(), "index.js"))("@agentclientprotocol/sdk");
const [cwd, command, ...args] = process.argv.slice(2);
const agent = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });

let text = "";
await acp
  .client({ name: "test" })
  .onNotification("session/update", ({ params: { update } }) => {
    if (update.sessionUpdate === "agent_message_chunk") text += update.content.text;
    if (update.status === "completed") {
      for (const item of update.content ?? []) if (item.type === "diff") console.log("diff:", basename(item.path));
    }
  })
  .onRequest("elicitation/create", ({ params }) => {
    console.log(`${params.mode}:`, params.message);
    return { action: "accept", content: { text: "Ada" } };
  })
  .onRequest("session/request_permission", ({ params }) => {
    console.log("asked:", params.toolCall.title);
    return { outcome: { outcome: "selected", optionId: params.options[0].optionId } };
  })
  .connectWith(acp.ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout)), async (peer) => {
    const { protocolVersion } = await peer.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: { elicitation: { form: {} } } });
    const { sessionId, configOptions } = await peer.request("session/new", { cwd, mcpServers: [] });
    console.log("version", protocolVersion, "with", configOptions[0].currentValue);
    for (const prompt of ["hello", "ask", "/name", "edit", "refuse"]) {
      const end = await peer.request("session/prompt", { sessionId, prompt: [{ type: "text", text: prompt }] }).catch((error) => error);
      console.log(`${prompt}: ${end.stopReason ?? end.code} [${text}]`);
      text = "";
    }
    await peer.request("session/close", { sessionId });
    const { sessions } = await peer.request("session/list", { cwd });
    await peer.request("session/load", { sessionId: sessions[0].sessionId, cwd, mcpServers: [] });
    console.log(`loaded: [${text}]`);
  });
agent.stdin.end();
console.log("exit", (await once(agent, "exit"))[0]);
