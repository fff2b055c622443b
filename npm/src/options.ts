import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isRegExp } from "node:util/types";
import { PirigError } from "./error.ts";
import type { Fault, Scenario } from "./generated.ts";
import { type RealPiOptions, splitRealPiOptions } from "./real-pi.ts";

export interface PiOptions extends RealPiOptions {
  /** What the model answers. With neither this nor `fixture`, each prompt gets `You said: <prompt>`. */
  scenario?: Scenario;
  /** A transcript, a scenario file, or a directory with one transcript for each process. */
  fixture?: string | URL;
  /** Faults to inject. `close` rejects if one never fires. */
  faults?: readonly Fault[];
  /** The version of pi to behave as. The default is the transcript's, or else the newest. */
  version?: string;
  /** `true` makes every unexpected command a mismatch. `false` also accepts prompts that differ from the recording. */
  strict?: boolean;
  /** Fixes ids, timestamps and random choices. */
  seed?: number;
  /** The interval between records in milliseconds or as a duration such as `"20ms"`, or the recorded intervals. */
  pace?: number | "instant" | "recorded" | `${number}${"ms" | "s"}`;
  /** Performs the fixture's `write` and `edit` calls in pi's working directory. */
  applyEdits?: boolean;
  /**
   * When to record real pi into the `fixture` directory instead of replaying it: `once` if it has no transcript, or always
   * with `replace`. `PIRIG_RECORD` overrides it. A test with faults never records. Real pi runs tools with your rights and uses your keys.
   */
  recordMode?: "none" | "once" | "replace";
  /** How many milliseconds pi waits for the client or at a breakpoint before that is a mismatch. The default is 10,000, and 0 is no timeout. */
  gateTimeout?: number;
  /** How many milliseconds `waitForBreakpoint` and `waitForCommand` wait. The default is 30,000. */
  waitTimeout?: number;
}

function encodeRegExp(_key: string, item: unknown): unknown {
  if (!isRegExp(item)) return item;
  const flags = item.flags.replaceAll(/[^ims]/g, "");
  return flags ? `(?${flags})${item.source}` : item.source;
}

/** Returns the JSON of a scenario or of a part of one, with each RegExp in Go's syntax. */
export function encodeScenario(value: object): string {
  return JSON.stringify(value, encodeRegExp, 2);
}

function formatDuration(value: number | string | undefined): string | undefined {
  return typeof value === "number" ? `${value}ms` : value;
}

function formatEnv(variables: Record<string, string | number | boolean | undefined>): string[] {
  return Object.entries(variables).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
}

/** Returns the options in the form that pirig-host reads. It validates their values. */
export function encodeOptions(options: PiOptions): object {
  const { driver, others } = splitRealPiOptions(options);
  const { scenario, fixture, faults, version, strict, seed, pace, applyEdits, recordMode, gateTimeout, waitTimeout, ...unknownOptions } = others;
  const [unknownName] = Object.keys(unknownOptions);
  if (unknownName !== undefined) throw new PirigError(`createPi: unknown option "${unknownName}"; the type PiOptions lists the valid options`);
  if (scenario !== undefined && fixture !== undefined) throw new PirigError('createPi: "scenario" and "fixture" cannot be used together; remove one of them');
  const settings = formatEnv({
    FAKEPI_FIXTURE: fixture && (typeof fixture === "string" ? resolve(fixture) : fileURLToPath(fixture)),
    FAKEPI_FAULTS: faults?.join(" "),
    FAKEPI_VERSION: version,
    FAKEPI_STRICT: strict,
    FAKEPI_SEED: seed,
    FAKEPI_PACE: formatDuration(pace),
    FAKEPI_APPLY_EDITS: applyEdits,
    FAKEPI_GATE_TIMEOUT: formatDuration(gateTimeout),
  });
  return { settings, driver, scenario: scenario && encodeScenario(scenario), recordMode, waitTimeout, cwd: process.cwd(), env: formatEnv(process.env) };
}
