// Drives npm's pi-acp, which finds the fake as "pi" on PATH. Arguments: the shim's pi.js (unused), and pi-acp.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";

async function connect() {
  const child = spawn(process.execPath, [process.argv[3]], { stdio: ["pipe", "pipe", "inherit"] });
  const bus = new EventEmitter();
  const agent = { updates: [], bus, close: () => (child.stdin.end(), once(child, "exit")) };
  createInterface({ input: child.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    if (message.method !== "session/update") return bus.emit(message.id, message);
    agent.updates.push(message.params.update);
    bus.emit(message.params.update.content?.text ?? "update");
  });
  let id = 0;
  const send = (message) => child.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
  agent.notify = (method, params) => send({ method, params });
  agent.call = async (method, params) => {
    send({ id: ++id, method, params });
    const [{ result, error }] = await once(bus, id);
    assert.equal(error, undefined);
    return result;
  };
  agent.text = (kind) => agent.updates.filter((u) => u.sessionUpdate === kind).map((u) => u.content.text).join("");
  await agent.call("initialize", { protocolVersion: 1, clientCapabilities: {} });
  return agent;
}

const where = { cwd: process.cwd(), mcpServers: [] };
const first = await connect();
const { sessionId } = await first.call("session/new", where);
const prompt = (agent, text) => agent.call("session/prompt", { sessionId, prompt: [{ type: "text", text }] });

assert.equal((await prompt(first, "list the files")).stopReason, "end_turn");
assert.match(first.text("agent_message_chunk"), /There is one file\.$/);
assert.equal(first.text("agent_thought_chunk"), "A listing is wanted.");
assert.ok(first.updates.some((u) => u.sessionUpdate === "tool_call_update" && u.status === "completed"));

const [held, waiting] = [once(first.bus, "Waiting"), prompt(first, "wait")];
await held;
first.notify("session/cancel", { sessionId });
assert.equal((await waiting).stopReason, "cancelled");
await first.close();

const second = await connect();
const { sessions } = await second.call("session/list", { cwd: where.cwd });
assert.deepEqual(sessions.map((s) => s.sessionId), [sessionId]);
await second.call("session/load", { sessionId, ...where });
assert.match(second.text("user_message_chunk"), /list the files/);
assert.match(second.text("agent_message_chunk"), /There is one file\./);
assert.equal((await prompt(second, "and now?")).stopReason, "end_turn");
assert.match(second.text("agent_message_chunk"), /Fine\.$/);
await second.close();
