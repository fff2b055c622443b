// A client that depends on pi's write boundaries, as many do. It prints what it observed in one turn.
// usage: node pacing.mjs COMMAND...
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";

const [command, ...args] = process.argv.slice(2);
const pi = spawn(command, args, { stdio: ["pipe", "pipe", "ignore"] });
const records = new EventEmitter();
const observed = [];
let text = "";
createInterface({ input: pi.stdout }).on("line", (line) => {
  const record = JSON.parse(line);
  if (record.assistantMessageEvent?.type === "text_delta") text += record.assistantMessageEvent.delta;
  records.emit(record.assistantMessageEvent?.type ?? record.type, record);
});
pi.on("exit", (status) => {
  console.log(`${observed.join(" ")}; text: ${text}; status: ${status}`);
  process.exit(0);
});
records.on("agent_settled", () => setImmediate(() => pi.stdin.end()));

pi.stdin.write('{"type":"prompt","message":"run echo hi"}\n');
// Each listener is added only after the previous record has been handled, so it misses a record in the same read.
for (const type of ["response", "text_delta", "tool_execution_start", "tool_execution_end", "text_delta", "agent_end"]) {
  await once(records, type);
  observed.push(type);
}
