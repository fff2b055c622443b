// On real pi, each way to supply a turn that only the fake can play calls the option skip.
import assert from "node:assert/strict";
import { createPi } from "pirig";

const turn = { replies: [{ tools: [{ name: "outer", calls: [{ name: "bash" }] }] }] };
const reasons = [];
const skip = (reason) => reasons.push(reason);

await assert.rejects(createPi({ scenario: { turns: [turn] }, skip }));
await using pi = await createPi({ skip });
await assert.rejects(pi.addTurn(turn));
await assert.rejects(pi.reset({ turns: [turn] }, { skip }));
assert.equal(reasons.length, 3);
for (const reason of reasons) assert.match(reason, /not supported on real pi: .*"calls"/);
