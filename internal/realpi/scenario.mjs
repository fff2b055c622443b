// pirig loads this extension into a real pi that plays a scenario. It provides the
// scenario's commands and dialogs, and tells the scripted model what a request does
// not show. Both sides use files in this directory, written synchronously, so that a
// request never overtakes the news of what led to it. See model.go.
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isRejected, registerCommands, waitForNextMillisecond } from "./common.mjs";

const file = (name) => new URL(name, import.meta.url);
const read = (name) => JSON.parse(readFileSync(file(name), "utf8"));

const ANSWERED = /"type":"response","command":"(prompt|steer|follow_up)"/;
const REQUEST_BEGINS = /^\{"type":"(turn_start|compaction_start)"/;
const CHUNK_SHOWN = /^\{"type":"(message_start","message":\{"role":"assistant|message_update)"/;

// No extension event follows the writing of a record, so watch the output itself.
function watchOutput() {
  const watched = Symbol.for("pirig.watched");
  if (process.stdout[watched]) return; // a new session loads extensions again
  process.stdout[watched] = true;
  rmSync(file("shown"), { force: true }); // an earlier process's
  const write = process.stdout._write;
  process.stdout._writev = null; // every record then passes through _write
  process.stdout._write = function (chunk, ...rest) {
    const head = String(chunk.slice(0, 1024));
    if (REQUEST_BEGINS.test(head)) {
      rmSync(file("acted"), { force: true });
      writeFileSync(file("shown"), "");
    } else if (CHUNK_SHOWN.test(head)) {
      appendFileSync(file("shown"), ".");
    } else if (ANSWERED.test(head)) {
      writeFileSync(file("acted"), "");
    }
    return write.call(this, chunk, ...rest);
  };
}

// Registers a tool that makes the nested calls that the scenario gives it. findCall returns the scenario's entry for an id.
function registerCaller(pi, name, findCall) {
  pi.registerTool({
    name, label: name, description: "Calls other tools.", parameters: { type: "object", properties: {} },
    async execute(toolCallId, _args, signal, onUpdate, ctx) {
      const { calls = [], updates = [], result = "", details, isError } = findCall(toolCallId);
      for (const call of calls) {
        if (!signal?.aborted) await ctx.executeTool?.(call.name, call.args ?? {}, { signal });
      }
      if (signal?.aborted) throw new Error("Operation aborted");
      for (const text of updates) onUpdate?.({ content: [{ type: "text", text }], details: {} });
      if (isError) throw new Error(result);
      return { content: [{ type: "text", text: result }], details };
    },
  });
}

// Adds the custom messages of the turn that a prompt selects. A handler can return only one.
function addTurnMessages(pi, { url, maxCount }) {
  for (let index = 0; index < maxCount; index++) {
    pi.on("before_agent_start", async ({ prompt }) => {
      const response = await fetch(url, { method: "POST", body: JSON.stringify(prompt) });
      const message = (await response.json())[index];
      if (message) return { message: { content: "", display: true, ...message } };
    });
  }
}

export default function (pi) {
  watchOutput();
  if (existsSync(file("messages.json"))) addTurnMessages(pi, read("messages.json"));

  let callIds = []; // of the last assistant message, in the order of calls.json; pi generates the ids of some APIs
  pi.on("message_end", ({ message: { role, content } }) => {
    if (role === "assistant") callIds = content.filter((block) => block.type === "toolCall").map((block) => block.id);
    if (role !== "user") return;
    const text = typeof content === "string" ? content : content.map((part) => part.text ?? "").join("");
    writeFileSync(file("prompt.json"), JSON.stringify(text));
  });

  // The id of a nested call is "<parent id>/<n>".
  const findCall = (id) => {
    if (callIds.includes(id)) return read("calls.json")[callIds.indexOf(id)];
    const [, parentId, number] = /^(.*)\/(\d+)$/s.exec(id) ?? [];
    return number && findCall(parentId)?.calls?.[number - 1];
  };
  for (const name of read("callers.json")) registerCaller(pi, name, findCall);

  pi.on("tool_call", async ({ toolCallId }, ctx) => {
    const dialog = findCall(toolCallId)?.dialog;
    if (await isRejected(ctx.ui, dialog)) return { block: true, reason: dialog.rejected.result };
  });

  pi.on("session_compact", waitForNextMillisecond);
  registerCommands(pi, read("commands.json"));
}
