// Compares createPi, one tool turn and close with one turn of a minimal Node fake. The two alternate,
// so that load affects both. It exits with status 1 if the ratio of the medians exceeds one third.
import assert from "node:assert/strict";
import { join } from "node:path";
import { createPi } from "../src/index.ts";
import { startClient, toolScenario } from "../test/client.ts";

const roundCount = Number(process.argv[2] ?? 100);
const maxRatio = 1 / 3;
// A variable such as NODE_EXTRA_CA_CERTS would slow the start of the Node fake.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("NODE_")));

async function runProcess(program: string, args: string[], childEnv: NodeJS.ProcessEnv): Promise<void> {
  const client = startClient(program, args, childEnv);
  assert.match(await client.runTurn("list the files"), /There is one file/);
  client.child.stdin.end();
  await client.exit;
}

async function runPirig(): Promise<void> {
  await using pi = await createPi({ scenario: toolScenario });
  await runProcess(pi.path, [], { ...env, ...pi.env });
}

function runNodeFake(): Promise<void> {
  return runProcess(process.execPath, [join(import.meta.dirname, "minimal-fake.js")], env);
}

async function measureDuration(run: () => Promise<void>): Promise<number> {
  const start = performance.now();
  await run();
  return performance.now() - start;
}

const computeMedian = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
const computeMean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

function printRow(name: string, pirigMs: number, nodeMs: number): void {
  console.log(`${name.padEnd(7)} pirig ${pirigMs.toFixed(1)} ms, Node fake ${nodeMs.toFixed(1)} ms, ratio ${(pirigMs / nodeMs).toFixed(3)}`);
}

const pirigDurations: number[] = [];
const nodeDurations: number[] = [];
for (let round = 0; round < roundCount; round++) {
  pirigDurations.push(await measureDuration(runPirig));
  nodeDurations.push(await measureDuration(runNodeFake));
}
printRow("first", pirigDurations[0] ?? NaN, nodeDurations[0] ?? NaN); // it includes the start of pirig-host
printRow("mean", computeMean(pirigDurations), computeMean(nodeDurations));
printRow("median", computeMedian(pirigDurations), computeMedian(nodeDurations));
process.exitCode = computeMedian(pirigDurations) / computeMedian(nodeDurations) <= maxRatio ? 0 : 1;
