// Tensors that nobody disposes of.
import { init, memory, zeros } from "halfmat";
import cloneDeep from "lodash-es/cloneDeep.js";
import { equal, ok } from "../suite/kit/assert.js";
import { expectValues, filled } from "../suite/kit/tensors.js";

const nextTurn = () => new Promise((resolve) => (globalThis.setImmediate ?? setTimeout)(resolve));

export default {
  async "a loop that forgets 4 MB in each turn stays under 1 GB, and a copy keeps its tensor alive"({ device }) {
    equal((await init({ device, threads: 1 })).device, device);
    const copy = cloneDeep(filled([2], 7));
    let most = 0;
    for (let turn = 0; turn < 500; turn++) {
      zeros([1 << 20]);
      most = Math.max(most, memory().bytes);
      await nextTurn();
    }
    ok(most < 1e9, `${most} bytes were live`);
    await expectValues(copy, [7, 7]);
    return `at most ${Math.round(most / 1e6)} MB`;
  },
};
