// What a product can take along: a norm before it, and a gate and a residual after it.
import { matmul, zeros } from "halfmat";
import { casesFor, ok, throws } from "./kit/assert.js";
import { rmsNorm } from "./kit/layers.js";
import * as model from "./kit/model.js";
import { expectedProduct } from "./kit/products.js";
import { seeded } from "./kit/random.js";
import { sweep } from "./kit/sweep.js";
import { UNIT, expectClose, sample, upload, uploadAnyhow } from "./kit/tensors.js";

/** One for each kind of kernel. */
const SHAPES = [
  [[1, 96], [96, 40]], [[3, 70], [70, 13]], [[40, 33], [33, 300]], [[1, 5000], [5000, 260]], [[30, 20], [20, 1]], [[5, 4, 6], [5, 6, 3]],
  [[2, 3, 16], [16, 8]], [[12], [12]], [[2, 0], [0, 3]],
];

export default {
  ...casesFor([undefined, "silu"], (activation) => `a gate and a residual follow the bias and ${activation ?? "no activation"}`, (activation) => () => {
    const random = seeded(60);
    for (const [aShape, bShape] of sweep(SHAPES, 3)) {
      const [a, b] = [sample(random, aShape), sample(random, bShape, "bfloat16")];
      const bias = sample(random, [bShape.length > 1 ? bShape.at(-1) : 1]);
      const plain = expectedProduct(a, b, { bias, activation });
      const [gate, residual] = ["float16", "float32"].map((dtype) => sample(random, plain.shape, dtype));
      const expected = model.map((value, gate, residual) => value * gate + residual, plain, gate, residual);
      const tolerance = (i) => plain.tolerance(i) + 4 * UNIT * (1 + Math.abs(plain.data[i]));
      const options = { bias: upload(bias), activation, gate: uploadAnyhow(random, gate), residual: uploadAnyhow(random, residual) };
      expectClose(matmul(upload(a), upload(b), options), expected, tolerance, `[${aShape}] × [${bShape}]`);
      ok(matmul(upload(a), upload(b), { ...options, out: options.residual }) === options.residual);
      expectClose(options.residual, expected, tolerance, "into the residual");
    }
  }),

  "an RMS norm comes first"() {
    const random = seeded(61);
    for (const [aShape, bShape] of sweep(SHAPES, 4)) {
      const [a, b, weight] = [sample(random, aShape, "float32", -50, 50), sample(random, bShape, "float16"), sample(random, aShape.slice(-1), "bfloat16")];
      const expected = expectedProduct(a.data.length > 0 ? rmsNorm(a, weight, 0.5) : a, b);
      const result = matmul(uploadAnyhow(random, a), uploadAnyhow(random, b), { rmsNorm: { weight: uploadAnyhow(random, weight), eps: 0.5 } });
      expectClose(result, expected, (i) => 2 * expected.tolerance(i), `[${aShape}] × [${bShape}]`);
    }
  },

  "operands of the wrong shape are refused"() {
    const [a, b] = [zeros([2, 3]), zeros([3, 4])];
    for (const name of ["gate", "residual"]) throws(() => matmul(a, b, { [name]: zeros([4]) }), "shape-mismatch", name);
    throws(() => matmul(a, b, { rmsNorm: { weight: zeros([4]), eps: 0 } }), "shape-mismatch", "weight");
    throws(() => matmul(a, b, { rmsNorm: { weight: zeros([3]) } }), "invalid-argument", "eps");
  },
};
