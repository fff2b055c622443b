// A minimal client of pi's RPC mode, for the tests and the benchmark.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

export interface PiRecord {
  type: string;
  [field: string]: unknown;
}

export const toolScenario = {
  turns: [{ replies: [{ tools: [{ name: "bash", args: { command: "ls" }, result: "a.txt\n" }] }, { say: "There is one file." }] }],
};

export const pausingScenario = {
  turns: [{ replies: [{ tools: [{ name: "bash", args: { command: "ls" }, breakpoint: "listing" }] }, { say: "Done." }] }],
};

export function startClient(program: string, args: string[] = [], env: NodeJS.ProcessEnv = {}) {
  const child = spawn(program, [...args, "--mode", "rpc"], { env, stdio: ["pipe", "pipe", "ignore"] });
  const exit = once(child, "exit") as Promise<[code: number | null, signal: string | null]>;
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  child.stdin.on("error", () => {});
  const sendCommand = (command: object) => void child.stdin.write(`${JSON.stringify(command)}\n`);

  /** Returns the records up to and including the next one of this type. */
  async function readUntil(type: string): Promise<PiRecord[]> {
    const records: PiRecord[] = [];
    while (records.at(-1)?.type !== type) {
      const line = await lines.next();
      if (line.done) throw new Error(`pi exited before ${type}`);
      records.push(JSON.parse(line.value) as PiRecord);
    }
    return records;
  }

  /** Sends a prompt, and returns the JSON of its turn's records. */
  async function runTurn(message: string): Promise<string> {
    sendCommand({ type: "prompt", message });
    return JSON.stringify(await readUntil("agent_settled"));
  }

  return { child, exit, sendCommand, readUntil, runTurn };
}

/** Runs `pi -p prompt` while blocking the event loop. */
export function runPrintMode(program: string, prompt: string) {
  return spawnSync(program, ["-p", prompt], { env: {}, encoding: "utf8" });
}
