// An MCP server on the official TypeScript SDK, whose tools send requests to the client.
// Its argument is the directory in which the SDK is installed.
import { createRequire } from "node:module";
import { join } from "node:path";

const require = createRequire(join(process.argv[2], "index.js"));
const { McpServer } = require("@modelcontextprotocol/server");
const { StdioServerTransport } = require("@modelcontextprotocol/server/stdio");

const mcp = new McpServer({ name: "sdk", version: "1" }, { capabilities: { logging: {} } });
const { server } = mcp;
const addTool = (name, run) => mcp.registerTool(name, {}, async () => ({ content: [{ type: "text", text: JSON.stringify(await run()) }] }));

addTool("capabilities", async () => {
  await server.sendLoggingMessage({ level: "info", logger: "db", data: "ready\u001b[2J" });
  const { sampling, elicitation } = server.getClientCapabilities();
  return { sampling, elicitation };
});

addTool("elicit", async () => {
  const properties = { size: { type: "integer", minimum: 1 }, tags: { type: "array", items: { type: "string", enum: ["a", "b"] } } };
  const form = await server.elicitInput({ message: "Configure", requestedSchema: { type: "object", properties, required: ["size"] } });
  const url = await server.elicitInput({ mode: "url", message: "Log in", url: "http://localhost/login", elicitationId: "1" });
  await server.createElicitationCompletionNotifier("1")();
  return [form, url];
});

addTool("sample", async () => {
  const request = { messages: [{ role: "user", content: { type: "text", text: "Say something." } }], maxTokens: 20 };
  return server.createMessage(request).then(
    ({ model, content }) => [model, content.text],
    (error) => error.code,
  );
});

console.log("A banner on stdout");
await mcp.connect(new StdioServerTransport());
