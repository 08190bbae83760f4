// A page that cannot share memory: one thread runs, and `reason` says why.
import { init, matmul } from "halfmat";
import { equal, ok } from "../suite/kit/assert.js";
import { expectValues, filled } from "../suite/kit/tensors.js";

export async function expectOneThread(reason) {
  const info = await init({ threads: 4 });
  equal(info.threads, 1, info.reason);
  ok(/thread/.test(info.reason) && reason.test(info.reason), `"${info.reason}" does not match ${reason}`);
  expectValues(matmul(filled([200, 300], 1), filled([300, 200], 2, "bfloat16")), new Float32Array(40_000).fill(600));
  equal((await init({ threads: 2 })).threads, 1);
}

export default {
  async "asking for threads gives one, with the reason"({ isolated }) {
    equal(crossOriginIsolated, isolated);
    await expectOneThread(isolated ? /shar|worker/i : /isolat/i);
  },
};
