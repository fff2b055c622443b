// An extension with a tool, a guard and a command.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  let isGuardEnabled = true;

  pi.registerTool({
    name: "count_words",
    label: "Count words",
    description: "Counts the words of a text.",
    parameters: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
    async execute(_id, { text }: { text: string }) {
      return { content: [{ type: "text", text: `${text.split(/\s+/).filter(Boolean).length} words` }], details: {} };
    },
  });

  pi.on("tool_call", async (event, ctx) => {
    if (!isGuardEnabled || event.toolName !== "bash" || !/\brm\b/.test(String(event.input.command))) return;
    if (!(await ctx.ui.confirm("Delete files?", String(event.input.command)))) return { block: true, reason: "The user declined." };
  });

  pi.registerCommand("guard", {
    description: "Turns the guard on or off.",
    async handler(_args, ctx) {
      isGuardEnabled = (await ctx.ui.select("Guard", ["on", "off"])) !== "off";
      ctx.ui.notify(`The guard is ${isGuardEnabled ? "on" : "off"}.`, "info");
    },
  });
}
