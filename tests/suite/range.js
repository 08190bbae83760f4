// Functions of many elements over bfloat16's whole range, and with NaN. accuracy.js has the elementwise ones.
import * as halfmat from "halfmat";
import { casesFor, defer, every } from "./kit/assert.js";
import { round, twoTo } from "./kit/floats.js";
import { REDUCTIONS } from "./kit/functions.js";
import * as exact from "./kit/layers.js";
import * as model from "./kit/model.js";
import { range, seeded } from "./kit/random.js";
import { UNIT, expectClose, expectValues, filled, sample, upload } from "./kit/tensors.js";

const { attention, layerNorm, matmul, normalize, rmsNorm, rope, softmax, tensor, zeros } = halfmat;

/** One row for each exponent of a normal bfloat16. `signs` gives each element's. */
function everyScale(width, signs = (random) => random.pick([-1, 1])) {
  const random = seeded(width);
  const size = (row) => twoTo(row - 126) * random.between(1, 1.99);
  return { ...model.array([254, width], (i) => round(signs(random) * size(Math.floor(i / width)), "bfloat16")), dtype: "bfloat16" };
}

const expectNan = (x, label) => defer(x.data().then((values) => every(values.length, (i) => Number.isNaN(values[i]), (i) => `${label} gave ${values[i]}`)));

export default {
  ...casesFor([0, 1e-5], (eps) => `the norms at every scale, with eps ${eps}`, (eps) => () => {
    for (const x of [everyScale(12), everyScale(4096, () => 1)]) {
      const [ones, none] = [1, 0].map((value) => model.array(x.shape.slice(-1), () => value));
      const [input, weight] = [upload(x), upload(ones)];
      const close = (result, expected, label) => expectClose(result, expected, (i) => 64 * UNIT * Math.min(1, Math.abs(expected.data[i]) + 1e-3) + 2 ** -126, label);
      close(rmsNorm(input, weight, { eps }), exact.rmsNorm(x, ones, eps), "rmsNorm");
      close(normalize(input, { eps }), exact.normalize(x, eps), "normalize");
      expectClose(layerNorm(input, weight, undefined, { eps }), exact.layerNorm(x, ones, none, eps), 64 * UNIT, "layerNorm");
    }
  }),

  "a constant row of any size has a layer norm of zero"() {
    for (const value of [3e38, 1e19, 1e-30]) expectClose(layerNorm(filled([8], value), filled([8], 1), null, { eps: 1e-5 }), model.array([8], () => 0));
  },

  "means and extremes at every scale"() {
    for (const x of [everyScale(4, () => 1), everyScale(2500, () => -1)]) {
      for (const name of ["mean", "min", "max"]) {
        const expected = model.reduce(REDUCTIONS[name], x, { axis: -1 });
        expectClose(halfmat[name](upload(x), { axis: -1 }), expected, (i) => 16 * UNIT * Math.abs(expected.data[i]), name);
      }
    }
  },

  "sums and products may leave the range on the way"() {
    const [large, small] = [2 ** 127, 2 ** -120];
    for (const count of [2, 3000]) {
      const runs = (...values) => tensor(values.flatMap((value) => Array(count).fill(value)), { dtype: "bfloat16" });
      expectValues(halfmat.sum(runs(large, -large)), [0]);
      expectValues(halfmat.sum(runs(large)), [Infinity]);
    }
    expectValues(halfmat.prod(tensor([large, large, large, small, small, small, ...Array(40).fill(1), -3])), [-3 * 2 ** 21]);
    expectValues(halfmat.prod(tensor([small, small, small, small, large, large, large])), [2 ** -99]);
    expectValues(halfmat.prod(tensor([[large, large], [small, small], [0, large]]), { axis: 1 }), [Infinity, 0, 0]);
  },

  "softmax, rope and products at every scale"() {
    const x = everyScale(8);
    const [expected, scaleOf] = [exact.softmax(x), (width) => (i) => twoTo(Math.floor(i / width) - 126)];
    expectClose(softmax(upload(x)), expected, 16 * UNIT, "softmax");
    const inner = { ...model.slice(x, 0, 0, 252), dtype: "bfloat16" };
    expectClose(rope(upload(inner), { theta: 100 }), exact.rope(inner, 100), (i) => 64 * UNIT * scaleOf(8)(i) + 2 ** -125, "rope");
    const w = sample(seeded(1), [8, 3], "bfloat16", -0.2, 0.2);
    expectClose(matmul(upload(inner), upload(w)), model.matmul(inner, w), (i) => 64 * UNIT * scaleOf(3)(i) + 2 ** -123, "matmul");
  },

  "a product's own RMS norm takes squares beyond the range"() {
    const [x, ones, w] = [everyScale(8), model.array([8], () => 1), sample(seeded(2), [8, 4])];
    for (const row of range(22).map((i) => 20 + 10 * i)) {
      const a = model.slice(x, 0, row, row + 1);
      expectClose(matmul(upload(a), upload(w), { rmsNorm: { weight: upload(ones), eps: 0 } }), model.matmul(exact.rmsNorm(a, ones, 0), w), 64 * UNIT, `row ${row}`);
    }
  },

  "a product's own RMS norm holds where the sums before it would not"() {
    for (const [value, weight, eps] of [[1e-36, 1e-3, 0], [1e36, 1, 1e-5], [1e-25, 1e-20, 0], [1e-10, 1e-30, 0], [1e5, 1e32, 1e-5]]) {
      for (const dtype of ["float32", "q8"]) {
        const b = tensor(new Float32Array(5 * 130).fill(weight), { shape: [5, 130], dtype });
        const y = matmul(filled([2, 130], value), b, { transposeB: true, rmsNorm: { weight: filled([130], 1), eps } });
        expectClose(y, model.array([2, 5], () => 130 * weight), () => 0.02 * weight, `${value} × ${dtype} ${weight}`);
      }
    }
  },

  "a NaN reaches every result that depends on it"() {
    for (const width of [4, 3000]) {
      const [x, ones] = [tensor(range(width).map((i) => (i === width - 3 ? NaN : i))), filled([width], 1)];
      for (const name of Object.keys(REDUCTIONS)) expectNan(halfmat[name](x), name);
      expectNan(softmax(x), "softmax");
      expectNan(normalize(x), "normalize");
      expectNan(rmsNorm(x, ones, { eps: 1e-5 }), "rmsNorm");
      expectNan(layerNorm(x, ones, ones, { eps: 1e-5 }), "layerNorm");
      for (const activation of ["relu", "gelu", "geluTanh", "silu"]) expectNan(matmul(x, filled([width, 4], 1), { activation }), activation);
    }
    expectNan(layerNorm(tensor([1, Infinity, 2, 3]), filled([4], 1), null, { eps: 1e-5 }), "layerNorm of an infinity");
    for (const [queries, keys] of [[1, 3], [1, 200], [20, 40]]) {
      const [q, kv] = [filled([queries, 8], 1), filled([keys, 8], 1)];
      const spoiled = tensor(range(keys * 8).map((i) => (i === 9 ? NaN : 1)), { shape: [keys, 8] });
      expectNan(attention(filled([queries, 8], NaN), kv, kv, { softcap: 5 }), "a NaN query");
      expectNan(attention(q, spoiled, kv), "a NaN key");
      expectNan(attention(q, kv, spoiled).slice(1, 1, 2), "a NaN value");
      expectValues(attention(q, spoiled, kv, { visible: zeros([1]) }), Array(queries * 8).fill(0));
    }
  },
};
