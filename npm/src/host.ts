// The connection to pirig-host, the Go program that creates, controls and removes the fakes of this process.
import { execFileSync, spawn } from "node:child_process";
import { tmpdir } from "node:os";
import { clearTimeout, setTimeout } from "node:timers";
import { PirigError } from "./error.ts";
import { findProgram } from "./programs.ts";

export interface HostRequest {
  method: string;
  pi?: string;
  args?: readonly string[];
  options?: object;
}

export interface HostResponse<Result> {
  result: Result;
  error?: string;
  timelines?: string[];
}

/** Returns the result of a response, or throws its error. */
export function unwrapResponse<Result>({ result, error, timelines }: HostResponse<Result>): Result {
  if (error !== undefined) throw new PirigError(error, timelines);
  return result;
}

// Jest loads this module again for each test file, so a host without users must exit before its worker does.
const idleTimeoutMs = 3000;

export class Host {
  static #current: Host | undefined;

  readonly #program = findProgram("pirig-host");
  // It is detached so that it survives a signal to the test's process group, and cleans up afterwards.
  readonly #child = spawn(this.#program, { cwd: tmpdir(), env: process.env, detached: true, windowsHide: true });
  readonly #pending = new Map<number, (response: HostResponse<unknown>) => void>();
  #lastId = 0;
  #userCount = 0;
  #idleTimer: NodeJS.Timeout | undefined;
  #exitMessage: string | undefined;

  /** Returns the running host, and starts one if necessary. Each call needs one call of {@link release}. */
  static acquire(): Host {
    const host = (Host.#current ??= new Host());
    clearTimeout(host.#idleTimer);
    host.#userCount++;
    return host;
  }

  private constructor() {
    const { stdin, stdout, stderr } = this.#child;
    let partialLine = "";
    let errorOutput = "";
    stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = partialLine + lines[0];
      partialLine = lines.pop() ?? "";
      for (const line of lines) {
        const response = JSON.parse(line) as HostResponse<unknown> & { id: number };
        this.#settleRequest(response.id, response);
      }
    });
    stderr.setEncoding("utf8").on("data", (chunk: string) => (errorOutput += chunk));
    stdin.on("error", () => {}); // the close event reports a host that has exited
    this.#child.on("error", (error) => (errorOutput += error.message));
    this.#child.on("close", (code, signal) => {
      this.#retire();
      this.#exitMessage = `pirig-host exited with ${signal ?? `status ${code}`}: ${errorOutput.trim()}`;
      for (const id of this.#pending.keys()) this.#settleRequest(id, { result: undefined, error: this.#exitMessage });
    });
  }

  release(): void {
    this.#userCount--;
    if (this.#userCount === 0) this.#idleTimer = setTimeout(() => this.#retire(), idleTimeoutMs).unref();
  }

  sendRequest<Result>(request: HostRequest): Promise<HostResponse<Result>> {
    if (this.#exitMessage !== undefined) return Promise.reject(new PirigError(this.#exitMessage));
    const { promise, resolve } = Promise.withResolvers<HostResponse<unknown>>();
    const id = ++this.#lastId;
    this.#pending.set(id, resolve);
    this.#updateReferences();
    this.#child.stdin.write(`${JSON.stringify({ id, ...request })}\n`);
    return promise as Promise<HostResponse<Result>>;
  }

  /** Sends a request to the host's socket through a child process, because Node cannot read a socket synchronously. */
  sendRequestSync<Result>(socket: string, request: HostRequest): HostResponse<Result> {
    const output = execFileSync(this.#program, [socket, JSON.stringify(request)], { encoding: "utf8", maxBuffer: Infinity, windowsHide: true });
    return JSON.parse(output) as HostResponse<Result>;
  }

  #settleRequest(id: number, response: HostResponse<unknown>): void {
    this.#pending.get(id)?.(response);
    this.#pending.delete(id);
    this.#updateReferences();
  }

  /** Lets the host keep the test process alive only while a request is pending. */
  #updateReferences(): void {
    const { stdout, stderr } = this.#child;
    for (const handle of [this.#child, stdout, stderr]) {
      if (this.#pending.size > 0) process.ref(handle);
      else process.unref(handle);
    }
  }

  #retire(): void {
    if (Host.#current === this) Host.#current = undefined;
    this.#child.stdin.end();
  }
}
