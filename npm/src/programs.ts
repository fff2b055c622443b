import { spawnSync } from "node:child_process";
import { dirname, join } from "node:path";
import packageRequire from "./require.cjs";

type ProgramName = "pirig" | "fakepi" | "pirig-host";

interface Manifest {
  version: string;
  optionalDependencies?: Record<string, string>;
}

/** Returns the path of a native program in the platform package, or throws an error that says what to install. */
export function findProgram(name: ProgramName): string {
  const packageName = `@pirig/${process.platform}-${process.arch}`;
  const { version, optionalDependencies } = packageRequire("../package.json") as Manifest;
  if (optionalDependencies && !(packageName in optionalDependencies)) {
    const supported = Object.keys(optionalDependencies).join(", ");
    throw new Error(`pirig has no programs for ${process.platform}-${process.arch}; its platform packages are ${supported}`);
  }
  const advice = `run "npm install --save-dev ${packageName}@${version}", or reinstall pirig without --omit=optional`;
  let manifestPath: string;
  try {
    manifestPath = packageRequire.resolve(`${packageName}/package.json`);
  } catch (cause) {
    throw new Error(`pirig needs the package ${packageName}, which is not installed: ${advice}`, { cause });
  }
  const installedVersion = (packageRequire(manifestPath) as Manifest).version;
  if (installedVersion !== version) {
    throw new Error(`pirig ${version} cannot use ${packageName} ${installedVersion}: ${advice}`);
  }
  return join(dirname(manifestPath), "bin", process.platform === "win32" ? `${name}.exe` : name);
}

/** Runs a native program with this process's arguments, and exits with its status. */
export function runProgram(name: ProgramName): never {
  try {
    const path = findProgram(name);
    const args = process.argv.slice(2);
    if (process.platform !== "win32") process.execve?.(path, [path, ...args]);
    process.on("SIGINT", () => {}); // the console also sends it to the program, which cleans up
    const { status, error } = spawnSync(path, args, { stdio: "inherit" });
    if (error) throw error;
    process.exit(status ?? 1);
  } catch (error) {
    console.error((error as Error).message);
    process.exit(2);
  }
}
