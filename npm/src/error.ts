/** A mismatch, a fault that never fired, a wait that timed out, or an invalid argument. */
export class PirigError extends Error {
  override readonly name = "PirigError";
  /** A scrubbed transcript of each pi process, for `pirig show`. The files outlive the test. */
  readonly timelines: readonly string[];

  constructor(message: string, timelines: readonly string[] = []) {
    super([message, ...timelines.map((path) => `timeline: npx pirig show ${path}`)].join("\n"));
    this.timelines = timelines;
  }
}
