export { PirigError } from "./error.ts";
export type * from "./generated.ts";
export type { PiOptions } from "./options.ts";
export { createPi, type Command, type Pi, type PiProcess } from "./pi.ts";
export type { DialogResponse, ModelRequest, ToolResult, TurnEvent } from "./real-pi.ts";
