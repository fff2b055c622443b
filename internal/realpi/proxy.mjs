// pirig loads this extension, before any other, into a real pi that runs behind its proxy.
// It sends every model request to the loopback model, refuses connections to other machines, and
// replaces the execution of tools with the scenario's results. proxy_extension.go is the other side.
import { AgentSession } from "@earendil-works/pi-coding-agent";
import { appendFileSync, readFileSync } from "node:fs";
import net from "node:net";
import { setImmediate } from "node:timers/promises";
import { isRejected, registerCommands, waitForNextMillisecond } from "./common.mjs";

// A new session loads extensions again, so the state of the process is global.
const shared = (globalThis[Symbol.for("pirig.proxy")] ??= initialize(JSON.parse(process.env.PIRIG_PROXY)));
const { config, callProxy } = shared;

function initialize(config) {
  const state = { config, overrides: {}, calls: new Map(), executingCount: 0 };
  restrictNetwork(config);
  state.callProxy = connectToProxy(state);
  interceptSessions(state);
  return state;
}

function restrictNetwork({ port, token, pathSuffixes }) {
  const connect = net.Socket.prototype.connect;
  net.Socket.prototype.connect = function (...args) {
    const [first, second] = Array.isArray(args[0]) ? args[0] : args;
    const host = typeof first === "object" ? !first.path && first.host : typeof second === "string" && second;
    if (!host || /^(localhost|::1|127(\.\d+){3})$/.test(host)) return connect.apply(this, args);
    this.connecting = true;
    process.nextTick(() => this.destroy(new Error(`pirig: refused a connection to ${host}: real pi may only connect to loopback`)));
    return this;
  };
  const fetch = globalThis.fetch;
  globalThis.fetch = (input, init) => {
    const path = URL.parse(input.url ?? input)?.pathname;
    const isModelRequest = (init?.method ?? input.method)?.toUpperCase() === "POST" && pathSuffixes.some((suffix) => path?.endsWith(suffix));
    if (!isModelRequest) return fetch(input, init);
    const url = `http://127.0.0.1:${port}/${token}${path}`;
    return fetch(input.url ? new Request(url, input) : url, init);
  };
}

// Returns the function that sends a call to the proxy and resolves to its result.
function connectToProxy(state) {
  const socket = net.connect({ host: "127.0.0.1", port: state.config.port, noDelay: true });
  const pending = new Map();
  let lastId = 0;
  const callProxy = async (type, fields) => {
    await setImmediate(); // pi writes its pending records
    const id = ++lastId;
    socket.ref().write(JSON.stringify({ id, type, byteCount: process.stdout.bytesWritten, ...fields }) + "\n");
    return new Promise((resolve) => pending.set(id, resolve));
  };
  socket.write(`GET /${state.config.token}/extension HTTP/1.1\r\nHost: localhost\r\n\r\n`);
  socket.on("close", () => process.kill(process.pid, "SIGTERM")); // the proxy was killed
  socket.on("error", () => {}); // close follows
  readMessages(socket, async (message) => {
    if (message.type === "set_overrides") {
      state.overrides = message.overrides;
    } else if (message.type) {
      await state.requestHandlers[message.type](message.text);
      await callProxy("completed");
    } else {
      pending.get(message.id)(message);
      pending.delete(message.id);
      if (pending.size === 0) socket.unref();
    }
  });
  return callProxy;
}

// Unlike node:readline, this does not end a line at U+2028.
function readMessages(socket, handle) {
  let incomplete = "";
  socket.setEncoding("utf8").on("data", (chunk) => {
    const lines = chunk.split("\n");
    lines[0] = incomplete + lines[0];
    incomplete = lines.pop();
    for (const line of lines) handle(JSON.parse(line));
  });
}

// No extension event can supply a tool's result, so this uses the members of AgentSession that pi's SDK exports.
// If they change, the tool_call handler below blocks every call.
function interceptSessions(state) {
  const { bindExtensions, executeBash } = AgentSession.prototype;
  const intercepted = new WeakSet();
  const isNew = (object) => !intercepted.has(object) && intercepted.add(object);
  AgentSession.prototype.bindExtensions = function (...args) {
    if (isNew(this.settingsManager)) overrideSettings(this.settingsManager, state);
    if (isNew(this.agent)) {
      const { beforeToolCall } = this.agent;
      this.agent.beforeToolCall = (call, signal) => {
        const tool = call.context.tools.find(({ name }) => name === call.toolCall.name);
        if (isNew(tool)) interceptTool(tool, state);
        const callIndex = call.assistantMessage.content.filter(({ type }) => type === "toolCall").indexOf(call.toolCall);
        state.calls.set(call.toolCall.id, { callIndex });
        return beforeToolCall(call, signal);
      };
    }
    return bindExtensions.apply(this, args);
  };
  AgentSession.prototype.executeBash = function (command, onChunk, options) {
    const exec = async (_command, _cwd, { onData }) => {
      const { output, exitCode = 0 } = (await state.callProxy("bash")).result ?? {};
      if (output) onData(Buffer.from(output));
      return { exitCode };
    };
    return executeBash.call(this, command, onChunk, { ...options, operations: { exec } });
  };
}

function overrideSettings(manager, state) {
  const { getRetrySettings, getCompactionSettings } = manager;
  manager.getRetrySettings = (...args) => {
    const settings = getRetrySettings.apply(manager, args);
    const { retryDelayMs = settings.baseDelayMs, minRetries = 0 } = state.overrides;
    return { ...settings, baseDelayMs: retryDelayMs, maxRetries: Math.max(settings.maxRetries, minRetries) };
  };
  manager.getCompactionSettings = (...args) => ({
    ...getCompactionSettings.apply(manager, args),
    ...(state.overrides.compacts && { keepRecentTokens: 1, reserveTokens: state.contextWindow }),
  });
}

function interceptTool(tool, state) {
  const { execute } = tool;
  tool.execute = async (id, args, signal, onUpdate, ...rest) => {
    const call = state.calls.get(id);
    if (!call && state.executingCount > 0) return execute.call(tool, id, args, signal, onUpdate, ...rest); // an executed tool calls it
    if (!call.execute) for (const update of call.updates ?? []) onUpdate?.(update);
    const outcome = await Promise.race([state.callProxy("tool_end", { callIndex: call.callIndex }), waitForAbort(signal)]);
    if (outcome?.execute) {
      state.executingCount++;
      try {
        return await execute.call(tool, id, args, signal, onUpdate, ...rest);
      } finally {
        state.executingCount--;
      }
    }
    if (!outcome?.result) {
      await waitForAbort(signal);
      throw new Error(call.abortedText);
    }
    if (outcome.isError && !outcome.result.isError) throw new Error(outcome.result.content[0]?.text ?? "");
    return outcome.result;
  };
}

function waitForAbort(signal) {
  return new Promise((resolve) => (signal?.aborted ? resolve() : signal?.addEventListener("abort", () => resolve(), { once: true })));
}

function isServed(ctx, model) {
  return config.apis.includes(model.api) && model.baseUrl === config.baseUrl && ctx.modelRegistry.hasConfiguredAuth(model);
}

// Gives a provider the placeholder key and URL. Models of an API that the loopback model lacks get the first one that it has.
function enableProvider(pi, ctx, name) {
  const { apis, apiKey, baseUrl, providersFile } = config;
  const models = ctx.modelRegistry.getAll().filter(({ provider }) => provider === name);
  if (models.every((model) => isServed(ctx, model))) return;
  const convert = (model) => ({ ...model, baseUrl, ...(!apis.includes(model.api) && { api: apis[0], compat: undefined }) });
  pi.registerProvider(name, { baseUrl, apiKey, ...(models.some(({ api }) => !apis.includes(api)) && { models: models.map(convert) }) });
  appendFileSync(providersFile, name + "\n"); // a resumed session keeps its model only if that has a key at start-up
}

function registerStub(pi, name) {
  const execute = () => Promise.reject(new Error(`pirig: pi has no tool ${name} to execute`));
  pi.registerTool({ name, label: name, description: "A tool of the scenario.", parameters: { type: "object", properties: {} }, execute });
}

export default async function (pi) {
  const { commands = [], needsHistory } = await callProxy("load");
  for (const name of new Set(readFileSync(config.providersFile, "utf8").split("\n").filter(Boolean))) {
    pi.registerProvider(name, { baseUrl: config.baseUrl, apiKey: config.apiKey });
  }
  registerCommands(pi, commands);
  const enableSelected = (_event, ctx) => {
    if (ctx.model && !isServed(ctx, ctx.model)) enableProvider(pi, ctx, ctx.model.provider); // listing the models takes milliseconds
  };
  pi.on("model_select", enableSelected);

  pi.on("session_start", async (event, ctx) => {
    enableSelected(event, ctx);
    shared.requestHandlers = {
      ping() {},
      enable_provider: (name) => enableProvider(pi, ctx, name),
      send_message: (text) => void pi.sendUserMessage(text),
    };
    const history = needsHistory ? ctx.sessionManager.getBranch().flatMap(({ message }) => message ?? []) : [];
    const commandNames = pi.getCommands().filter(({ source }) => source === "extension").map(({ name }) => name);
    await callProxy("session", { history, commandNames });
  });

  // A before_agent_start handler can return only one message.
  let messages = [];
  let messageHandlerCount = 0;
  pi.on("before_agent_start", async ({ prompt }) => {
    ({ messages = [] } = await callProxy("run", { text: prompt }));
  });
  pi.on("input", async (event, ctx) => {
    enableSelected(event, ctx);
    const { isHandled, toolNames = [], maxMessageCount = 0 } = await callProxy("input", { text: event.source === "extension" ? "" : event.text });
    for (; messageHandlerCount < maxMessageCount; messageHandlerCount++) {
      const index = messageHandlerCount;
      pi.on("before_agent_start", () => messages[index] && { message: { content: "", display: true, ...messages[index] } });
    }
    const isInactiveByDefault = (name) => ["grep", "find", "ls"].includes(name) && !pi.getActiveTools().includes(name);
    for (const name of toolNames) {
      if (isInactiveByDefault(name)) pi.setActiveTools([...pi.getActiveTools(), name]);
      else if (!pi.getAllTools().some((tool) => tool.name === name)) registerStub(pi, name);
    }
    if (isHandled) return { action: "handled" };
  });

  let userTexts = [];
  pi.on("message_end", ({ message: { role, content } }) => {
    if (role === "user") userTexts.push(typeof content === "string" ? content : content.map((part) => part.text ?? "").join(""));
  });
  pi.on("context", async (_event, ctx) => {
    shared.calls.clear();
    shared.contextWindow = ctx.model.contextWindow;
    ({ overrides: shared.overrides } = await callProxy("request", { userTexts: userTexts.splice(0), model: ctx.model }));
  });
  pi.on("agent_end", async () => {
    const { followUp } = await callProxy("run_end");
    if (followUp) pi.sendUserMessage(followUp, { deliverAs: "followUp" });
    if (followUp) await callProxy("queued");
  });
  pi.on("session_compact", () => {
    shared.overrides = { ...shared.overrides, compacts: false };
    waitForNextMillisecond();
  });

  pi.on("tool_call", async ({ toolCallId }, ctx) => {
    const call = shared.calls.get(toolCallId);
    if (!call && shared.executingCount > 0) return;
    if (!call) return { block: true, reason: "pirig: cannot intercept the tools of this version of pi, so the call was blocked" };
    Object.assign(call, await callProxy("tool_start", { callIndex: call.callIndex }));
    if (await isRejected(ctx.ui, call.dialog)) return { block: true, reason: call.dialog.rejected.result };
  });
}
