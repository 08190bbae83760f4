// Work that exceeds a GPU's default limits on workgroups and bindings, and sums long enough to drift.
import { add, cast, matmul, max, mean, softmax, sum, take, tensor, tidy, zeros } from "halfmat";
import { equal, ok, sameElements } from "./kit/assert.js";
import * as model from "./kit/model.js";
import { expectProduct } from "./kit/products.js";
import { seeded } from "./kit/random.js";
import { UNIT, expectClose, expectValues, own, sample } from "./kit/tensors.js";

function cycle(length) {
  const values = new Float32Array(length);
  for (let i = 0; i < length; i++) values[i] = i % 251;
  return values;
}

export default {
  "a batch of 70,000 products of 1×1"() {
    const random = seeded(40);
    expectProduct(sample(random, [70_000, 1, 1], "float16"), sample(random, [70_000, 1, 1], "float16"), { exact: true });
  },

  "a product with 70,000 rows, and one with 70,000 columns"() {
    const random = seeded(41);
    expectProduct(sample(random, [70_000, 3]), sample(random, [3], "bfloat16"));
    expectProduct(sample(random, [1, 3]), sample(random, [3, 70_000], "bfloat16"), { transposeB: true });
  },

  "70,000 rows through row-wise operations"() {
    const values = model.array([70_000, 2], (i) => Math.floor(i / 2) % 251);
    const x = tensor(values.data, { shape: values.shape });
    expectValues(max(x, { axis: 1 }), cycle(70_000));
    expectClose(softmax(x), model.map(() => 0.5, values), 4 * UNIT);
    expectValues(take(tensor(cycle(251)), Int32Array.from(cycle(70_000))), cycle(70_000));
  },

  "a cast of 20 million elements"() {
    const values = cycle(20_000_001);
    const result = cast(tensor(values), "float16");
    for (const start of [0, 2 ** 24 - 500, values.length - 1000]) expectValues(result.slice(0, start, start + 1000), values.slice(start, start + 1000));
  },

  "operands and results of 128 MiB, or above that where the device binds more"({ maxTensorBytes }) {
    const rows = Math.min(Math.floor(maxTensorBytes / 4096), 32768 + 64);
    ok(rows >= 32768, `maxTensorBytes is only ${maxTensorBytes}`);
    const x = zeros([rows, 1024]);
    tensor(cycle(1024), { shape: [1, 1024], out: x.slice(0, -1) });
    expectValues(add(x, 1).slice(0, -1), cycle(1024).map((value) => value + 1));
    expectValues(matmul(x, tensor(new Float32Array(1024).fill(1))).slice(0, -2), [0, cycle(1024).reduce((a, b) => a + b)]);
  },

  "the mean of ten million values is right to float32 precision"() {
    const random = seeded(42);
    const values = new Float32Array(10_000_000);
    for (const next of [() => random.between(0, 1), () => 0.1]) {
      let total = 0;
      for (let i = 0; i < values.length; i++) total += values[i] = Math.fround(next());
      tidy(() => {
        const x = tensor(values);
        expectClose(mean(x), model.fromValues([total / 1e7], []), (2 * UNIT * total) / 1e7, "mean");
        expectClose(sum(x), model.fromValues([total], []), 2 * UNIT * total, "sum");
      });
    }
  },

  "long sums do not drift down a column or in a half type"() {
    const tenths = new Float32Array(3_000_000).fill(0.1);
    expectClose(mean(tensor(tenths, { shape: [1_000_000, 3] }), { axis: 0 }), model.array([3], () => tenths[0]), 2 * UNIT * 0.1, "columns");
    for (const dtype of ["float16", "bfloat16"]) expectValues(sum(tensor(tenths.fill(1), { dtype })), [3_000_000], dtype);
  },

  async "results are intact after wasm memory grows"() {
    const x = own(tensor(cycle(1000), { device: "wasm" }));
    const held = [await x.data(), cast(cycle(1000), "float32")];
    const pending = x.data();
    equal(own(zeros([100_000_000], { device: "wasm" })).size, 100_000_000);
    for (const values of [...held, await pending, await x.data()]) sameElements(values, cycle(1000));
  },
};
