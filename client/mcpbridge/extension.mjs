// pirig's MCP bridge loads this extension into pi. It registers the tools that the
// bridge's config lists, and passes each call to the bridge over its socket.
// The messages are those of internal/bridgewire.
import { readFileSync, realpathSync } from "node:fs";
import { connect } from "node:net";
import { pathToFileURL } from "node:url";

const readConfig = () => JSON.parse(readFileSync(process.env.PI_MCP_BRIDGE_CONFIG, "utf8"));

// Sends one request. Replies are split on LF alone; readline would split on U+2028 too.
function sendRequest(path, request, onReply) {
  const socket = connect(path).setEncoding("utf8");
  let partial = "";
  socket.on("data", (chunk) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    try {
      for (const line of lines) onReply(JSON.parse(line));
    } catch (error) {
      socket.destroy(error); // thrown from here, it would end pi
    }
  });
  socket.write(JSON.stringify(request) + "\n");
  return socket;
}

// Returns the model's assistant message for a SamplingRequest.
async function requestModel({ model, modelRegistry }, { systemPrompt, messages, ...options }) {
  if (!model) throw new Error("pi has no model");
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
  const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost };
  const assistantFields = { api: model.api, provider: model.provider, model: model.id, usage, stopReason: "stop" };
  const context = {
    systemPrompt,
    messages: messages.map((message) => ({ ...message, ...(message.role === "assistant" && assistantFields), timestamp: Date.now() })),
  };
  options.maxTokens &&= Math.min(options.maxTokens, model.maxTokens);
  if (modelRegistry.streamSimple) return modelRegistry.streamSimple(model, context, options).result();
  // In older pi, the caller resolves the credentials and calls pi's own copy of pi-ai.
  const { ok, error, ...credentials } = await modelRegistry.getApiKeyAndHeaders(model);
  if (!ok) throw new Error(error);
  const { findPackageJSON } = await import("node:module");
  const manifest = findPackageJSON("@earendil-works/pi-ai", realpathSync(process.argv[1]));
  const { completeSimple } = await import(new URL("dist/compat.js", pathToFileURL(manifest)));
  return completeSimple(model, context, { ...credentials, ...options });
}

// Returns a SamplingResponse.
async function createSample(ctx, request) {
  try {
    const { provider, model, content, stopReason, errorMessage } = await requestModel(ctx, request);
    const text = content.map((block) => block.text ?? "").join("");
    return { model: `${provider}/${model}`, text: text.toWellFormed(), stopReason, error: errorMessage };
  } catch (error) {
    return { error: String(error) };
  }
}

export default function (pi) {
  let config = { revision: 0, tools: [] };
  let watcher;
  const failed = new Set(); // ids of calls

  function call(tool, id, args, signal, onUpdate) {
    return new Promise((resolve) => {
      let socket;
      let ended = false;
      const end = (result, isError) => {
        if (ended) return;
        ended = true;
        signal?.removeEventListener("abort", cancel);
        socket?.destroy(); // which cancels a call that is in progress
        if (isError) failed.add(id);
        resolve(result);
      };
      const fail = (why) => end({ content: [{ type: "text", text: `MCP tool error (${tool.label}): ${why}` }], details: {} }, true);
      const cancel = () => fail("the call was cancelled");
      if (signal?.aborted) return cancel();
      signal?.addEventListener("abort", cancel);
      socket = sendRequest(config.socket, { name: tool.name, arguments: args }, (reply) => {
        if (reply.update) onUpdate?.(reply.update);
        if (reply.result) end(reply.result, reply.isError);
        follow(reply);
      });
      socket.on("error", (error) => fail(error.message));
      socket.on("close", () => fail("the bridge closed the connection"));
    });
  }

  // Registers what is new or changed, and returns the tools of before by name.
  function register() {
    const before = new Map(config.tools.map((tool) => [tool.name, JSON.stringify(tool)]));
    config = readConfig();
    for (const tool of config.tools) {
      if (before.get(tool.name) === JSON.stringify(tool)) continue;
      pi.registerTool({ ...tool, execute: (id, args, signal, onUpdate) => call(tool, id, args, signal, onUpdate) });
    }
    return before;
  }

  // pi cannot unregister a tool, so one that is gone is made inactive.
  const withdrawn = new Set();
  function follow({ revision = 0 }) {
    if (revision <= config.revision) return;
    const before = register();
    const now = new Set(config.tools.map((tool) => tool.name));
    const active = pi.getActiveTools();
    const gone = (name) => before.has(name) && !now.has(name);
    const back = [...now].filter((name) => withdrawn.delete(name));
    for (const name of active.filter(gone)) withdrawn.add(name);
    pi.setActiveTools([...new Set([...active.filter((name) => !withdrawn.has(name)), ...back])]);
  }

  register();

  // Older pi ignores isError on a result that is returned; this works on all.
  pi.on("tool_result", ({ toolCallId }) => (failed.delete(toolCallId) ? { isError: true } : undefined));

  // One connection always waits for the next sampling request.
  let sampler;
  function connectSampler(ctx) {
    const controller = new AbortController();
    const socket = sendRequest(config.socket, { sampler: true }, async (request) => {
      connectSampler(ctx);
      socket.write(JSON.stringify(await createSample(ctx, { ...request, signal: controller.signal })) + "\n");
    }).unref();
    socket.on("close", () => controller.abort());
    socket.on("error", () => {}); // close follows
    sampler = socket;
  }

  function disconnect() {
    watcher?.destroy();
    sampler?.destroy();
  }

  pi.on("session_start", (_, ctx) => {
    disconnect();
    if (config.sampling) connectSampler(ctx);
    watcher = sendRequest(config.socket, {}, follow).unref();
    watcher.on("error", () => {}); // a call will report a bridge that is gone
  });
  pi.on("session_shutdown", disconnect);
}
