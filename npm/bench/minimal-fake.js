// The smallest useful fake pi in Node: it answers each prompt with one text turn.
import { createInterface } from "node:readline";

const writeRecord = (record) => process.stdout.write(`${JSON.stringify(record)}\n`);

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, type } = JSON.parse(line);
  writeRecord({ id, type: "response", command: type, success: true });
  writeRecord({ type: "agent_start" });
  writeRecord({ type: "message_end", message: { role: "assistant", content: [{ type: "text", text: "There is one file." }] } });
  writeRecord({ type: "agent_end", messages: [] });
  writeRecord({ type: "agent_settled" });
});
