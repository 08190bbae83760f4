// How work is divided into submissions and workgroups.
import { attention, init, matmul, neg, tensor } from "halfmat";
import { override } from "../suite/kit/adapter.js";
import { equal, ok } from "../suite/kit/assert.js";
import { expectValues, filled } from "../suite/kit/tensors.js";

/** Returns the list of submissions, each a list of its dispatches' workgroup counts. */
async function watchSubmissions() {
  await init({ device: "webgpu", threads: 1 });
  const [{ submit }, { dispatchWorkgroups }] = [GPUQueue.prototype, GPUComputePassEncoder.prototype];
  const [submissions, open] = [[], []];
  override(GPUComputePassEncoder.prototype, "dispatchWorkgroups", function (x, y, z) {
    open.push(x * y * z);
    dispatchWorkgroups.call(this, x, y, z);
  });
  override(GPUQueue.prototype, "submit", function (buffers) {
    submissions.push(open.splice(0));
    submit.call(this, buffers);
  });
  return submissions;
}

export default {
  async "a long product is spread over several submissions"() {
    const submissions = await watchSubmissions();
    await expectValues(matmul(filled([700, 1024], 1), filled([1024, 700], 2, "bfloat16")), new Float32Array(700 * 700).fill(2048));
    ok(submissions.filter((dispatches) => dispatches.length > 0).length >= 2, JSON.stringify(submissions));
  },

  async "the first few dispatches after a read are sent early"() {
    const submissions = await watchSubmissions();
    let x = tensor([1]);
    for (let step = 0; step < 500; step++) x = neg(x);
    equal(submissions.map(({ length }) => length), [16, 32, 64, 128, 256]);
    await expectValues(x, [1]);
  },

  async "uploads are sent on without a read"() {
    const submissions = await watchSubmissions();
    const values = new Float32Array(1 << 20);
    for (let step = 0; step < 50; step++) tensor(values).dispose();
    ok(submissions.length >= 10, `${submissions.length} submissions`);
  },

  async "one query shares 1,500 keys among at least 32 workgroups"() {
    const submissions = await watchSubmissions();
    for (const [heads, keyHeads] of [[1, 1], [9, 3], [32, 32]]) {
      const cache = filled([keyHeads, 1500, 64], 1);
      submissions.length = 0;
      await expectValues(attention(filled([heads, 1, 64], 0), cache, cache), new Float32Array(heads * 64).fill(1));
      ok(submissions.flat()[0] >= 32, `${submissions.flat()}`);
    }
  },
};
