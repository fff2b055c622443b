// The system calls that a resume and the wait for the next breakpoint require, without parsing or state.
// The test sends "resume" and "wait" to this process, as to pirig-host. Its child stands for pi, with file descriptor 3 as pi's stdout.
// The argument is the path of pi's journal.
import { spawn } from "node:child_process";

const piScript = `
  const journal = fs.openSync(process.argv[1], "w");
  const writes = [[1, "response"], [journal, "record"], [journal, "note"], [1, "note"], [3, "record"], [1, "breakpoint"]];
  process.stdin.on("data", () => writes.forEach(([descriptor, line]) => fs.writeSync(descriptor, line + "\\n")));`;
const pi = spawn(process.execPath, ["-e", piScript, process.argv[2]], { stdio: ["pipe", "pipe", "inherit", 3] });

// A wait ends when both its request and pi's event have arrived.
let arrivalCount = 0;
function countArrival() {
  arrivalCount++;
  if (arrivalCount % 2 === 0) process.stdout.write("reached\n");
}

pi.stdout.on("data", (events) => events.includes("breakpoint") && countArrival());
process.stdin.on("end", () => pi.stdin.end());
process.stdin.on("data", (request) => {
  if (String(request) === "wait\n") return countArrival();
  pi.stdin.write(request);
  process.stdout.write("resumed\n");
});
