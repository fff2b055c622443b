// What scenario.mjs and proxy.mjs have in common.

function ask(ui, { method, title = "", message, options = [], timeout }) {
  if (method === "select") return ui.select(title, options, { timeout });
  if (method === "confirm") return ui.confirm(title, message ?? "", { timeout });
  if (method === "input") return ui.input(title, message, { timeout });
  return ui.editor(title, message);
}

// Reports whether the dialog has the key "rejected" and was not accepted.
export async function isRejected(ui, dialog) {
  if (!dialog) return false;
  const response = await ask(ui, dialog);
  return Boolean(dialog.rejected) && (response === false || response === undefined);
}

// Registers a scenario's slash commands.
export function registerCommands(pi, commands) {
  for (const { name, description, dialog, notify, messages = [], prompt } of commands) {
    pi.registerCommand(name, {
      description,
      async handler(_args, ctx) {
        if (await isRejected(ctx.ui, dialog)) {
          if (dialog.rejected.result) ctx.ui.notify(dialog.rejected.result, "info");
          return;
        }
        if (notify) ctx.ui.notify(notify, "info");
        for (const message of messages) pi.sendMessage({ content: "", display: true, ...message });
        if (prompt) pi.sendUserMessage(prompt, { deliverAs: "followUp" });
      },
    });
  }
}

// pi takes a response that starts in the millisecond of a compaction for an older one, and skips its checks.
export function waitForNextMillisecond() {
  for (const now = Date.now(); Date.now() === now; );
}
