// Prints the nanoseconds that each of several sessions with one tool call takes on pi's in-process faux provider.
const [packages, path, rounds] = process.argv.slice(2);
const { createAgentSession, ModelRuntime, SessionManager } = await import(`${packages}pi-coding-agent/dist/index.js`);
const { fauxAssistantMessage, fauxProvider, fauxToolCall } = await import(`${packages}pi-ai/dist/providers/faux.js`);

const faux = fauxProvider();
const modelRuntime = await ModelRuntime.create();
modelRuntime.registerNativeProvider(faux.provider);
const durations = [];
for (let round = 0; round <= rounds; round++) {
  const start = process.hrtime.bigint();
  faux.setResponses([fauxAssistantMessage(fauxToolCall("read", { path }), { stopReason: "toolUse" }), fauxAssistantMessage("Done.")]);
  const { session } = await createAgentSession({ cwd: process.env.HOME, model: faux.getModel(), modelRuntime, sessionManager: SessionManager.inMemory() });
  await session.prompt("read");
  if (session.getLastAssistantText() !== "Done.") throw new Error(`unexpected messages: ${JSON.stringify(session.messages)}`);
  session.dispose();
  if (round > 0) durations.push(Number(process.hrtime.bigint() - start));
}
console.log(JSON.stringify(durations));
