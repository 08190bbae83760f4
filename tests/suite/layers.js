// softmax, the norms, rope and attention.
import { attention, layerNorm, normalize, rmsNorm, rope, softmax, tensor, zeros } from "halfmat";
import { casesFor, equal, throws } from "./kit/assert.js";
import { FLOATS, FORMATS } from "./kit/floats.js";
import * as exact from "./kit/layers.js";
import * as model from "./kit/model.js";
import { combinations, seeded } from "./kit/random.js";
import { sweep } from "./kit/sweep.js";
import { UNIT, expectClose, expectValues, sample, upload, uploadAnyhow } from "./kit/tensors.js";

const ROW_SHAPES = [[1], [3], [2, 3, 8], [5, 33], [3, 64], [2, 257], [2, 576], [1, 4099], [0, 4]];

/** Query heads, key heads, queries, keys and dim. */
const ATTENTION_SHAPES = [
  [1, 1, 1, 1, 1], [2, 2, 5, 5, 8], [9, 3, 1, 70, 64], [9, 3, 33, 33, 64], [4, 1, 3, 300, 7], [3, 2, 4, 6, 10], [2, 2, 7, 3, 16],
  [2, 2, 65, 129, 32], [1, 1, 1, 1100, 12], [1, 1, 17, 17, 130], [1, 1, 2, 9, 520], [2, 1, 0, 4, 8], [2, 1, 3, 0, 8],
];

function expectAttention(random, [heads, keyHeads, queries, keys, dim], { batch = [], dtype = "float32", mask, visible, reach = 1, ...options } = {}) {
  const q = sample(random, [...batch, heads, queries, dim], "float32", -reach, reach);
  const [k, v] = [0, 1].map(() => sample(random, [...batch, keyHeads, keys, dim], dtype));
  const result = attention(...[q, k, v].map((x) => uploadAnyhow(random, x)), { ...options, mask: mask && uploadAnyhow(random, mask), visible: visible && upload(visible) });
  const label = `[${q.shape}] over [${k.shape}] in ${dtype}, ${JSON.stringify({ ...options, mask: mask?.shape })}`;
  expectClose(result, exact.attention(q, k, v, { ...options, mask, visible }), 32 * UNIT * reach, label);
}

const ROTATIONS = [
  { theta: 100, interleaved: true },
  { frequencies: [1, 0.5, 0.01], offset: 7 },
  { frequencies: Float32Array.of(1, 0.25), offset: 100_000, interleaved: true },
  { frequencies: [] },
];

export default {
  "softmax over any axis, also in place"() {
    const x = sample(seeded(70), [3, 5, 4]);
    for (const [axis, order] of [[0, [2, 1, 0]], [-2, [0, 2, 1]], [2, [0, 1, 2]]]) {
      const [expected, out] = [model.transpose(exact.softmax(model.transpose(x, order)), order), upload(x)];
      expectClose(softmax(upload(x), { axis }), expected, 16 * UNIT);
      expectClose(softmax(out, { axis, out }), expected, 16 * UNIT);
    }
    throws(() => softmax(upload(x), { axis: 3 }), "invalid-argument", "axis");
  },

  "normalize gives unit length, and layerNorm needs no bias"() {
    const random = seeded(71);
    for (const shape of sweep(ROW_SHAPES, 2)) {
      const [x, weight] = [sample(random, shape, "bfloat16"), sample(random, shape.slice(-1))];
      expectClose(normalize(uploadAnyhow(random, x)), exact.normalize(x, 1e-12), 8 * UNIT);
      expectClose(normalize(upload(x), { eps: 100 }), exact.normalize(x, 100), 8 * UNIT);
      for (const none of [undefined, null]) expectClose(layerNorm(upload(x), upload(weight), none, { eps: 0.1 }), exact.layerNorm(x, weight, model.fromValues([0]), 0.1), 32 * UNIT);
    }
    expectValues(normalize(zeros([3])), [0, 0, 0]);
  },

  "rope takes frequencies, leaves the other columns alone, and interleaves"() {
    const random = seeded(72);
    for (const [rotation, shape] of combinations(ROTATIONS, [[2, 3, 8], [5, 14]])) {
      const x = sample(random, shape);
      expectClose(rope(uploadAnyhow(random, x), rotation), exact.ropeWith(x, rotation), 16 * UNIT, JSON.stringify(rotation));
    }
    expectValues(rope(tensor([[0, 0, -0, Infinity, NaN]]), { frequencies: [1] }).slice(1, 2), [-0, Infinity, NaN]);
    const x = zeros([2, 4]);
    throws(() => rope(x, { frequencies: [1, 1, 1] }), "shape-mismatch", "frequencies");
    for (const bad of [{ frequencies: [NaN] }, { frequencies: ["1"] }, { frequencies: [1], theta: 2 }, {}]) throws(() => rope(x, bad), "invalid-argument");
  },

  "attention within a window"() {
    const random = seeded(73);
    const shapes = [[4, 2, 1, 300, 8], [2, 1, 5, 70, 8], [3, 1, 40, 40, 8], [2, 2, 420, 450, 8], [1, 1, 9, 4, 8]];
    for (const [shape, window] of combinations(shapes, [1, 33, 290, 2 ** 40])) expectAttention(random, shape, { causal: true, window });
    const x = zeros([1, 1, 4]);
    for (const bad of [{ window: 4 }, { causal: true, window: 0 }, { softcap: 0 }, { softcap: -1 }]) throws(() => attention(x, x, x, bad), "invalid-argument");
  },

  "attention with a soft cap, a tokenizer's mask, and rotated queries"() {
    const random = seeded(74);
    for (const shape of [[4, 2, 1, 130, 8], [2, 1, 21, 21, 8]]) {
      const [visible, mask] = [model.array([2, 1, 1, shape[3]], () => Number(random.chance(0.7))), sample(random, [shape[3]])];
      expectAttention(random, shape, { batch: [2], softcap: 0.5, visible, mask });
      expectAttention(random, shape, { batch: [2], causal: true, visible });
      for (const queryRope of ROTATIONS) expectAttention(random, shape, { queryRope });
    }
  },

  "attention over a float16 cache notices an infinity that is written later"() {
    const [q, k, v] = [zeros([1, 1, 8]), zeros([1, 200, 8], { dtype: "float16" }), zeros([1, 200, 8], { dtype: "float16" })];
    expectValues(attention(q, k, v), Array(8).fill(0));
    tensor(Array(8).fill(Infinity), { out: v.slice(1, 5, 6) });
    expectValues(attention(q, k, v), Array(8).fill(Infinity));
  },

  ...casesFor(FLOATS, (dtype) => `softmax of ${dtype} rows`, (dtype) => () => {
    const random = seeded(80);
    for (const [shape, centre] of sweep(combinations([...ROW_SHAPES, [49_152]], [0, -1000]), 4)) {
      const x = sample(random, shape, dtype, centre - 8, centre + 8);
      const expected = exact.softmax(x);
      const result = softmax(uploadAnyhow(random, x));
      equal(result.dtype, "float32");
      expectClose(result, expected, (i) => 32 * UNIT * expected.data[i], `[${shape}] around ${centre}`);
    }
  }),

  "softmax gives −Infinity a weight of 0, and survives the largest values"() {
    const { max } = FORMATS.float32;
    expectValues(softmax(tensor([[-Infinity, 3, -Infinity], [-Infinity, -Infinity, -Infinity], [max, -max, 0], [-max, -Infinity, -max]])), [0, 1, 0, 0, 0, 0, 1, 0, 0, 0.5, 0, 0.5]);
    const late = model.array([3000], (i) => (i === 2999 ? -5 : -Infinity));
    expectValues(softmax(upload({ ...late, dtype: "float16" })), exact.softmax(late).data);
  },

  ...casesFor(FLOATS, (dtype) => `layerNorm and rmsNorm with ${dtype} operands`, (dtype) => () => {
    const random = seeded(81);
    for (const [shape, eps] of sweep(combinations(ROW_SHAPES, [1e-5, 0.5]), 3)) {
      const [x, weight, bias] = [shape, shape.slice(-1), shape.slice(-1)].map((shape) => sample(random, shape, dtype));
      const [input, scale, shift] = [x, weight, bias].map((values) => uploadAnyhow(random, values));
      expectClose(layerNorm(input, scale, shift, { eps }), exact.layerNorm(x, weight, bias, eps), 32 * UNIT, `layerNorm [${shape}]`);
      expectClose(rmsNorm(input, scale, { eps }), exact.rmsNorm(x, weight, eps), 16 * UNIT, `rmsNorm [${shape}]`);
    }
  }),

  "the norms survive a large mean, float16's largest values and a row of zeros"() {
    const random = seeded(82);
    const [ones, none] = [1, 0].map((value) => model.array([384], () => value));
    const shifted = sample(random, [2, 384], "float32", 999, 1001);
    expectClose(layerNorm(upload(shifted), upload(ones), upload(none), { eps: 1e-12 }), exact.layerNorm(shifted, ones, none, 1e-12), 8000 * UNIT);
    const large = sample(random, [2, 384], "float16", -65504, 65504);
    expectClose(rmsNorm(upload(large), upload(ones), { eps: 1e-6 }), exact.rmsNorm(large, ones, 1e-6), 16 * UNIT);
    expectClose(layerNorm(zeros([384]), upload(ones), upload(ones), { eps: 1e-12 }), ones);
    expectClose(rmsNorm(zeros([384]), upload(ones), { eps: 1e-12 }), none);
  },

  "rope rotates halves, from any offset"() {
    const random = seeded(83);
    for (const [shape, [theta, offset]] of combinations([[1, 2], [5, 6], [3, 7, 64], [2, 2, 3, 130], [0, 4]], [[10_000], [100_000, 3], [10_000, 100_000]])) {
      const x = sample(random, shape, random.pick(FLOATS));
      expectClose(rope(uploadAnyhow(random, x), { theta, offset }), exact.rope(x, theta, offset), 8 * UNIT, `[${shape}] at ${offset}`);
    }
  },

  ...casesFor(FLOATS, (dtype) => `attention over ${dtype} keys, grouped and causal`, (dtype) => () => {
    const random = seeded(84);
    for (const [shape, causal] of sweep(combinations(ATTENTION_SHAPES, [false, true]), 5)) expectAttention(random, shape, { dtype, causal });
  }),

  "attention with batches, a scale and large scores"() {
    const random = seeded(85);
    expectAttention(random, [4, 2, 5, 9, 8], { batch: [2, 3], causal: true });
    for (const scale of [0, 1, -0.25]) expectAttention(random, [2, 2, 5, 9, 8], { scale });
    expectAttention(random, [2, 2, 5, 200, 16], { reach: 500 });
  },

  "a mask broadcasts and is added, and a fully masked row gives zeros"() {
    const random = seeded(86);
    for (const [shape, causal] of sweep(combinations([[150], [5, 1], [5, 150], [4, 1, 150], [2, 1, 1, 150], [2, 4, 5, 150]], [false, true]), 4)) {
      const mask = sample(random, shape, random.pick(FLOATS), -2, 2);
      mask.data = mask.data.map((value, i) => (random.chance(0.3) || (mask.data.length > 150 && i < 290) ? -Infinity : value));
      expectAttention(random, [4, 2, 5, 150, 8], { batch: [2], mask, causal });
    }
    const x = upload(sample(random, [1, 2, 4]));
    expectClose(attention(x, x, x, { mask: tensor([-Infinity]) }), model.array([1, 2, 4], () => 0));
  },
};
