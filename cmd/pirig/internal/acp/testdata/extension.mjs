// A pi extension that sends custom messages and replaces the session.
import { once } from "node:events";
import { connect } from "node:net";

export default function (pi) {
  const send = (content, display) => pi.sendMessage({ customType: "test", content, display });
  pi.registerCommand("show", {
    async handler() {
      send("Hidden.", false);
      send([{ type: "text", text: "Shown." }], true);
    },
  });
  // Sends a message when the test closes the connection to the socket at path.
  pi.registerCommand("later", { handler: async (path) => void once(connect(path).resume(), "close").then(() => send("Later.", true)) });
  pi.registerCommand("reset", { handler: async (_, ctx) => void (await ctx.newSession()) });
}
