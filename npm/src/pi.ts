import { PirigError } from "./error.ts";
import type { CommandResponse, CommandType, Fault, Position, Scenario, Turn } from "./generated.ts";
import { Host, unwrapResponse } from "./host.ts";
import { encodeOptions, encodeScenario, type PiOptions } from "./options.ts";
import { type DialogResponse, type ModelRequest, skipIfUnsupported, type TurnEvent } from "./real-pi.ts";

/** A line that pi has read. One that is not a JSON object has the type `""`, and its text in `line`. */
export interface Command {
  type: string;
  id?: string;
  [field: string]: unknown;
}

/** A pi process that the code under test has started. */
export interface PiProcess {
  pid: number;
  /** pi's arguments, without the program. */
  argv: string[];
  cwd: string;
  env: Record<string, string>;
}

/** One of pi's command types, or any other string, such as a command of a fork. */
type AnyCommandType = CommandType | (string & {});

interface Instance {
  directory: string;
  socket: string;
  path: string;
  script: string;
  env: Record<string, string>;
}

interface Observations {
  commands: string[];
  processes: PiProcess[];
}

function parseCommand(line: string): Command {
  try {
    if (line.trimStart().startsWith("{")) return JSON.parse(line) as Command;
  } catch {
    // It is returned as text.
  }
  return { type: "", line };
}

/** The pi of one test. It can be started any number of times. */
export class Pi implements AsyncDisposable {
  /** The native executable. It needs no environment. */
  readonly path: string;
  /** A launcher for clients that run `node PATH`. */
  readonly script: string;
  /** The variables to add to the environment of an adapter: this pi first on PATH, a scratch home, and no update checks. */
  readonly env: Readonly<Record<string, string>>;

  readonly #host: Host;
  readonly #instance: Instance;
  #skip: PiOptions["skip"];
  #lastChange: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;
  #finalObservations: Observations | undefined;

  /** @internal Use {@link createPi}. */
  constructor(host: Host, instance: Instance, skip: PiOptions["skip"]) {
    this.#host = host;
    this.#instance = instance;
    this.#skip = skip;
    this.path = instance.path;
    this.script = instance.script;
    this.env = instance.env;
  }

  /** Sets a breakpoint in every process, at a position such as `"text_delta,nth=2"`. `close` rejects if it is never reached. */
  setBreakpoint(name: string, position: Position | `${Position},${"nth" | "turn"}=${string}`): Promise<void> {
    return this.#sendChange("setBreakpoint", name, position);
  }

  /** Waits until pi pauses at the breakpoint. While paused, pi serves commands, and an abort resumes it. */
  waitForBreakpoint(name: string): Promise<void> {
    return this.#sendRequest("waitForBreakpoint", name);
  }

  /** Lets pi continue from the breakpoint. */
  resumeBreakpoint(name: string): Promise<void> {
    return this.#sendChange("resumeBreakpoint", name);
  }

  /** Injects a fault now, or into the next process if none is running. */
  injectFault(fault: Fault): Promise<void> {
    return this.#sendChange("injectFault", fault);
  }

  /** Makes pi write a record to stdout now. */
  emitRecord(record: object): Promise<void> {
    return this.#sendChange("emitRecord", JSON.stringify(record));
  }

  /** Appends a turn to the fixture of every process. */
  addTurn(turn: Turn): Promise<void> {
    return this.#sendChange("addTurn", encodeScenario(turn));
  }

  /** Sets the response to a command in every process, as a scenario's `responses` does. */
  setResponse(command: AnyCommandType, response: CommandResponse | readonly CommandResponse[]): Promise<void> {
    return this.#sendChange("setResponse", command, encodeScenario(response));
  }

  /** Returns the first command of this type that it has not returned before, and waits for it if necessary. */
  async waitForCommand(type: AnyCommandType): Promise<Command> {
    return parseCommand(await this.#sendRequest<string>("waitForCommand", type));
  }

  /** Returns every command that pi has read so far, or only those of the given types. It also works after `close`. */
  getCommands(...types: AnyCommandType[]): Command[] {
    const commands = this.#getObservations().commands.map(parseCommand);
    return commands.filter((command) => types.length === 0 || types.includes(command.type));
  }

  /** Returns the processes in the order in which they started. It also works after `close`. */
  getProcesses(): PiProcess[] {
    return this.#getObservations().processes;
  }

  /** Drives pi for a test that has no adapter, and returns the turn's events. Each dialog gets the next response. It rejects if their numbers differ. */
  runPrompt(text: string, responses: readonly DialogResponse[] = []): Promise<TurnEvent[]> {
    return this.#lastChange.then(() => this.#sendRequest<TurnEvent[]>("runPrompt", text, JSON.stringify(responses)));
  }

  /** Replaces the scenario, and starts a new session in the pi of `runPrompt`. It discards the commands and model requests so far. */
  async reset(scenario: Scenario, { skip }: Pick<PiOptions, "skip"> = {}): Promise<void> {
    this.#skip = skip;
    await this.#sendChange("reset", encodeScenario(scenario));
  }

  /** Returns the requests that real pi has sent to the model. It throws on the fake, which sends none, and after `close`. */
  getModelRequests(): ModelRequest[] {
    const { socket, directory } = this.#instance;
    return unwrapResponse(this.#host.sendRequestSync<ModelRequest[]>(socket, { method: "getModelRequests", pi: directory }));
  }

  /**
   * Kills the processes that still run and removes their files. It rejects with a {@link PirigError}
   * on a mismatch or a fault that never fired. Later calls wait for the first and do not reject.
   */
  async close(): Promise<void> {
    if (this.#closing) return this.#closing.catch(() => {});
    this.#closing = this.#closeInstance();
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #closeInstance(): Promise<void> {
    try {
      await this.#lastChange;
      const response = await this.#host.sendRequest<Observations>({ method: "close", pi: this.#instance.directory });
      this.#finalObservations = response.result;
      unwrapResponse(response);
    } finally {
      this.#host.release();
    }
  }

  #getObservations(): Observations {
    const { socket, directory } = this.#instance;
    return this.#finalObservations ?? unwrapResponse(this.#host.sendRequestSync<Observations>(socket, { method: "getObservations", pi: directory }));
  }

  async #sendRequest<Result = void>(method: string, ...args: string[]): Promise<Result> {
    if (this.#finalObservations) throw new PirigError(`${method}: this pi is closed`);
    return unwrapResponse(await this.#host.sendRequest<Result>({ method, pi: this.#instance.directory, args }));
  }

  /** Sends a request after the earlier changes have completed, so that they apply in the order of the calls. */
  async #sendChange(method: string, ...args: string[]): Promise<void> {
    const change = this.#lastChange.then(() => this.#sendRequest(method, ...args));
    this.#lastChange = change.catch(() => {});
    try {
      await change;
    } catch (error) {
      skipIfUnsupported(error, this.#skip);
      throw error;
    }
  }
}

/** Creates a fake pi for one test. It rejects if an option, the scenario or the fixture is invalid. */
export async function createPi(options: PiOptions = {}): Promise<Pi> {
  const request = { method: "createPi", options: encodeOptions(options) };
  const host = Host.acquire();
  try {
    return new Pi(host, unwrapResponse(await host.sendRequest<Instance>(request)), options.skip);
  } catch (error) {
    host.release();
    skipIfUnsupported(error, options.skip);
    throw error;
  }
}
