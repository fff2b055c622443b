// A small adapter. It has the bugs that known.txt lists.
import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

// Lines end at LF alone. node:readline also ends them at U+2028, which pi writes raw.
async function* records(stream) {
  let open = "";
  for await (const chunk of stream.setEncoding("utf8")) {
    const lines = chunk.split("\n");
    lines[0] = open + lines[0];
    open = lines.pop();
    for (const line of lines) {
      try {
        yield JSON.parse(line) ?? {};
      } catch {} // not a record
    }
  }
}

export async function ask(prompt, pi = "pi") {
  const child = spawn(pi, ["--mode", "rpc"], { stdio: ["pipe", "pipe", "inherit"] });
  const send = (command) => child.stdin.write(JSON.stringify(command) + "\n");
  child.stdin.on("error", () => {}); // the end of stdout says that pi is gone
  send({ id: "1", type: "prompt", message: prompt });
  let last;
  try {
    for await (const record of records(child.stdout)) {
      if (record.id === "1" && record.success === false) throw new Error(record.error);
      if (record.type === "extension_ui_request") send({ type: "extension_ui_response", id: record.id, cancelled: true });
      if (record.type === "message_end" && record.message.role === "assistant") last = record.message;
      if (record.type !== "agent_settled") continue;
      if (last.stopReason === "error") throw new Error(last.errorMessage);
      return last.content.map((block) => block.text ?? "").join("");
    }
    throw new Error("pi ended in mid-turn");
  } finally {
    child.kill();
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(await ask(process.argv[2]));
