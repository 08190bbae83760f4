// Tensors that nobody disposes of.
import { init, memory, zeros } from "halfmat";
import cloneDeep from "lodash-es/cloneDeep.js";
import { equal, ok } from "../suite/kit/assert.js";
import { expectValues, filled } from "../suite/kit/tensors.js";

const nextTurn = () => new Promise((resolve) => (globalThis.setImmediate ?? setTimeout)(resolve));

/** Hands `use` a new tensor of 4 MB in each turn of the event loop. */
async function expectCollected({ device }, use) {
  equal((await init({ device, threads: 1 })).device, device);
  const copy = cloneDeep(filled([2], 7));
  let most = 0;
  for (let turn = 0; turn < 400; turn++) {
    use(zeros([1 << 20]), turn);
    most = Math.max(most, memory().bytes);
    await nextTurn();
  }
  ok(most < 1e9, `${most} bytes were live`);
  await expectValues(copy, [7, 7]);
  return `at most ${Math.round(most / 1e6)} MB`;
}

export default {
  "a loop that forgets 4 MB in each turn stays under 1 GB, and a copy keeps its tensor alive": (context) => expectCollected(context, () => {}),

  // Such tensors need a full collection, and an engine that holds much puts that off for longer.
  "it does so too if the tensors outlive minor collections, in a program that holds gigabytes"(context) {
    globalThis.held = Array.from({ length: 4 }, () => new ArrayBuffer(2 ** 30));
    const recent = [];
    return expectCollected(context, (x, turn) => {
      recent[turn % 20] = x;
      for (let i = 0; i < 200; i++) globalThis.garbage = new Array(2000).fill(turn);
    });
  },
};
