import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { PirigError } from "./error.ts";

export interface RealPiOptions {
  /** Real pi plays the scenario, without a key: a version to install, `"latest"`, a path, or a name on PATH. `PIRIG_PI` overrides it. */
  realPi?: string;
  /** Is called with the reason if real pi cannot do what the test needs, such as `(reason) => context.skip(reason)`. The call then rejects. */
  skip?: (reason: string) => void;
  /** The extensions of the pi that `runPrompt` starts. They need real pi. */
  extensions?: readonly (string | URL)[];
  /** Further arguments of the pi that `runPrompt` starts. */
  args?: readonly string[];
  /** The working directory of the pi that `runPrompt` starts. The default is an empty directory. */
  cwd?: string | URL;
}

/** A boolean for `confirm`, a string for `select`, `input` and `editor`, or `null` to cancel. */
export type DialogResponse = boolean | string | null;

export interface ToolResult {
  content: { type: string; text?: string }[];
  details?: unknown;
}

/** An event of a turn. `record` is an `extension_ui_request` or an `extension_error`. */
export type TurnEvent =
  | { kind: "text-delta" | "thought"; text: string; discard?: string }
  | { kind: "tool-call"; toolCallId: string; toolName: string; arguments: unknown }
  | { kind: "tool-result"; toolCallId: string; result: ToolResult; isError: boolean }
  | { kind: "record"; record: { type: string; [field: string]: unknown } }
  | { kind: "usage_update"; size: number; used: number; tokensIn: number; tokensOut: number }
  | { kind: "retry"; attempt: number; delayMs: number; message: string; discard: string }
  | { kind: "compaction"; reason: string; failed: boolean }
  | { kind: "error"; error: { message: string } }
  | { kind: "turn-end"; reason: "completed" | "max_turns" | "cancelled" | "error" };

/** What the model received, in the same shape for every API. */
export interface ModelRequest {
  api: string;
  model: string;
  system: string;
  tools: { name: string; description: string; parameters?: unknown }[];
  messages: {
    role: "user" | "assistant" | "toolResult";
    text: string;
    images?: { mimeType: string; data: string }[];
    toolCalls?: { id?: string; name: string; arguments: unknown }[];
    toolCallId?: string;
    toolName?: string;
  }[];
}

function resolvePath(path: string | URL): string {
  return typeof path === "string" ? resolve(path) : fileURLToPath(path);
}

/** Returns these options in the form that pirig-host reads, and the other options. */
export function splitRealPiOptions<Options extends RealPiOptions>({ realPi, skip: _skip, extensions, args, cwd, ...others }: Options) {
  const spec = process.env["PIRIG_PI"] || realPi;
  const driver = { realPi: spec && (basename(spec) === spec ? spec : resolve(spec)), extensions: extensions?.map(resolvePath), args, cwd: cwd && resolvePath(cwd) };
  return { driver, others };
}

/** Calls `skip` if `error` says that the test cannot run on this backend. */
export function skipIfUnsupported(error: unknown, skip: RealPiOptions["skip"]): void {
  if (error instanceof PirigError && /not supported on real pi|needs real pi/.test(error.message)) skip?.(error.message);
}
