// Alternates a resume and the wait for the next breakpoint with a round trip to an echo server on a local socket
// and with the bare system calls of relay.mjs, and prints the medians.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposableSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createPi } from "../../npm/src/index.ts";
import { startClient } from "../../npm/test/client.ts";

const roundCount = Number(process.argv[2]);
const echoServer = `
  require("node:net").createServer((socket) => socket.pipe(socket)).listen(process.argv[1], () => console.log("listening"));
  process.stdin.resume().on("end", () => process.exit());`;

async function measureDuration(run) {
  const start = performance.now();
  await run();
  return performance.now() - start;
}

const formatMedian = (values) => values.toSorted((a, b) => a - b)[values.length >> 1].toFixed(4);

using directory = mkdtempDisposableSync(join(tmpdir(), "pirig-echo-"));
const socketPath = join(directory.path, "socket");
using server = spawn(process.execPath, ["-e", echoServer, socketPath]);
await once(server.stdout, "data");
const socket = connect(socketPath);
using relay = spawn(process.execPath, [join(import.meta.dirname, "relay.mjs"), join(directory.path, "journal")], { stdio: ["pipe", "pipe", "inherit", "pipe"] });
relay.stdio[3].resume();

async function runRelayRound() {
  for (const request of ["resume\n", "wait\n"]) {
    relay.stdin.write(request);
    await once(relay.stdout, "data");
  }
}

await runRelayRound();

await using pi = await createPi({ scenario: { turns: [{ replies: [{ say: Array(roundCount + 1).fill("word ") }] }] } });
for (let index = 0; index <= roundCount; index++) await pi.setBreakpoint(`delta-${index}`, `text_delta,nth=${index + 1}`);
const turn = startClient(pi.path).runTurn("hello");
await pi.waitForBreakpoint("delta-0");

const breakpointDurations = [];
const socketDurations = [];
const relayDurations = [];
for (let index = 0; index < roundCount; index++) {
  breakpointDurations.push(
    await measureDuration(async () => {
      await pi.resumeBreakpoint(`delta-${index}`);
      await pi.waitForBreakpoint(`delta-${index + 1}`);
    }),
  );
  socketDurations.push(
    await measureDuration(async () => {
      socket.write("ping\n");
      await once(socket, "data");
    }),
  );
  relayDurations.push(await measureDuration(runRelayRound));
}
await pi.resumeBreakpoint(`delta-${roundCount}`);
await turn;
socket.destroy();
console.log(`median breakpoint ${formatMedian(breakpointDurations)} ms, socket ${formatMedian(socketDurations)} ms, limit ${formatMedian(relayDurations)} ms`);
