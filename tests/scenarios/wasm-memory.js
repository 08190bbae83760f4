// Wasm memory when it is nearly full, and what calls may add to it.
import { add, attention, cast, init, loadSafetensors, matmul, memory, softmax, tensor, tidy, zeros } from "halfmat";
import { equal, isFailure, ok, rejects, thrownBy, throws } from "../suite/kit/assert.js";
import { disposeLoaded, expectRefused, rawFile, streamOf } from "../suite/kit/files.js";
import { expectProduct } from "../suite/kit/products.js";
import { seeded } from "../suite/kit/random.js";
import { expectValues, expectWorking, filled, sample } from "../suite/kit/tensors.js";
import { watchWasmMemory } from "../suite/kit/wasm-memory.js";

const MB = 1e6;
const headerOnly = (shape, dtype = "F32", bytes = 4 * shape[0]) => rawFile({ w: { dtype, shape, data_offsets: [0, bytes] } });

/** Runs a job, which may grow wasm memory by at most `allowed` bytes. */
const growsAtMost = (allowed, job) => async ({ threads }) => {
  const size = watchWasmMemory();
  const info = await init({ threads });
  equal(info.threads, threads);
  const before = size();
  await job(info);
  ok(size() - before <= allowed, `wasm memory grew by ${size() - before} bytes`);
  await expectWorking();
};

export default {
  async "work goes on above 2 GB, and after memory runs out"({ threads }) {
    const size = watchWasmMemory();
    equal((await init({ threads })).threads, threads);
    const held = [zeros([275 * MB]), zeros([275 * MB])];
    ok(size() > 2200 * MB);
    // Enough to use up any room left below 2 GB.
    const values = new Float32Array(4 * MB).map((_, i) => i % 251);
    const check = async () => {
      const [x, narrowed] = [tensor(values), tensor(cast(values, "bfloat16"), { from: "bfloat16" })];
      await Promise.all([expectValues(cast(x, "float16", { out: zeros(x.shape, { dtype: "float16" }) }), values), expectValues(narrowed, values)]);
      for (const m of [1, 130]) await expectProduct(sample(seeded(1), [m, 300]), sample(seeded(2), [300, 500], "bfloat16"));
      await expectValues(tensor([1, 2], { out: held[1].slice(0, -2) }), [1, 2]);
    };
    await check();

    const before = memory();
    throws(() => zeros([530 * MB]), "out-of-memory", "zeros");
    equal(memory(), before);
    isFailure(thrownBy(() => { for (;;) held.push(zeros([100 * MB])); }), "out-of-memory");
    throws(() => add(held[0], 1), "out-of-memory", "add");
    await rejects(() => loadSafetensors(streamOf(Uint8Array.of(...headerOnly([275 * MB]), 0, 0, 0, 0), () => 999)), ["out-of-memory", "invalid-file"]);
    held.pop().dispose();
    await check();
  },

  "refusals past each limit allocate nothing": growsAtMost(2 * MB, async ({ maxTensorBytes }) => {
    throws(() => zeros([Math.floor(maxTensorBytes / 4) + 1]), "out-of-memory");
    throws(() => tidy(() => matmul(zeros([30_000, 1]), zeros([1, 30_000]))), "out-of-memory");
    throws(() => tensor([1], { shape: [2 ** 28] }), "shape-mismatch");
    await expectRefused(rawFile({}, [], 100_000_001), undefined, "invalid-file");
    await expectRefused(headerOnly([250 * MB]), undefined, "invalid-file");
    await expectRefused(new Blob([headerOnly([250 * MB])]), undefined, "invalid-file");
    for (const file of [headerOnly([2 ** 30]), headerOnly([2 ** 40], "U8", 2 ** 40)]) {
      await expectRefused(streamOf(file, () => 999), undefined, ["out-of-memory", "invalid-file"]);
    }
  }),

  "a cast of typed arrays streams through a window": growsAtMost(4 * MB, () => {
    equal(cast(cast(new Float32Array(10 * MB).fill(3), "float16"), "float64", { from: "float16" }).at(-1), 3);
  }),

  "a half weight stays two bytes when it is used": growsAtMost(2 * 32 * MB + 8 * MB, async () => {
    const weight = zeros([4000, 8000], { dtype: "float16" });
    for (const rows of [1, 24]) {
      await expectValues(matmul(zeros([rows, 4000]), weight), new Float32Array(rows * 8000));
      await expectValues(matmul(zeros([rows, 8000]), weight, { transposeB: true }), new Float32Array(rows * 4000));
    }
  }),

  "attention holds no matrix of queries × keys": growsAtMost(8 * MB, async () => {
    const x = filled([1, 4096, 8], 0);
    await expectValues(attention(x, x, x, { mask: softmax(zeros([4096])) }), new Float32Array(x.size));
  }),

  "a load holds the tensors and a small window": growsAtMost(50 * MB + 8 * MB, async () => {
    const [header, chunk] = [headerOnly([25 * MB]), new Uint8Array(MB)];
    let sent = 0;
    const source = new ReadableStream({
      start: (controller) => controller.enqueue(header),
      pull: (controller) => (sent++ < 100 ? controller.enqueue(chunk) : controller.close()),
    });
    const loaded = await loadSafetensors(source, { dtype: "bfloat16" });
    equal(memory().bytes, 50 * MB);
    disposeLoaded(loaded);
  }),
};
