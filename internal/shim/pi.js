#!/usr/bin/env node
// Starts the pi of this shim, for clients that run "node <path of pi>".
// It works both as CommonJS and as a module.
Promise.all([import("node:child_process"), import("node:fs"), import("node:path")]).then(([{ spawn }, fs, path]) => {
  const windows = process.platform === "win32";
  const pi = path.join(path.dirname(fs.realpathSync(process.argv[1])), windows ? "libexec/pi.exe" : "pi");
  const args = process.argv.slice(2);
  if (process.execve && !windows) process.execve(pi, [pi, ...args], process.env);

  const child = spawn(pi, args, { stdio: "inherit" });
  for (const signal of ["SIGTERM", "SIGHUP", "SIGINT"]) process.on(signal, () => child.kill(signal));
  child.on("exit", (code, signal) => {
    if (!signal) process.exit(code);
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  });
});
