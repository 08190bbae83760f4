// Matrix products: shapes, options, views and hard values.
import { matmul, tensor, tidy } from "halfmat";
import { casesFor, defer, every, sameElements } from "./kit/assert.js";
import { FLOATS, FORMATS, HALVES, allPatterns, decodeAll, twoTo } from "./kit/floats.js";
import * as model from "./kit/model.js";
import { expectProduct, expectedProduct } from "./kit/products.js";
import { combinations, range, seeded } from "./kit/random.js";
import { sweep } from "./kit/sweep.js";
import { LAYOUTS, expectClose, expectValues, filled, sample, upload } from "./kit/tensors.js";

/** Row counts and weight layouts that reach the one-row, few-row and tiled kernels. */
const PATHS = combinations([1, 4, 37], [false, true]);

/** Checks the dot product of two vectors, alone and as every element of products on each path. */
function expectDot(left, right, dtype, expected) {
  const k = left.length;
  expectValues(matmul(tensor(left, { dtype }), tensor(right, { dtype })), [expected]);
  for (const [m, transposeB] of sweep(PATHS, 3)) {
    const a = upload({ ...model.array([m, k], (i) => left[i % k]), dtype });
    const b = upload({ ...(transposeB ? model.array([9, k], (i) => right[i % k]) : model.array([k, 9], (i) => right[Math.floor(i / 9)])), dtype });
    expectValues(matmul(a, b, { transposeB }), Array(m * 9).fill(expected), `${m} rows, transposeB ${transposeB}`);
  }
}

export default {
  "float16 terms that overflow float16 cancel"() {
    expectDot(Array(2048).fill(32), range(2048).map((i) => (i % 4 < 2 ? 1500 : -1500)), "float16", 0);
  },
  "4096 float16 ones sum to 4096": () => expectDot(Array(4096).fill(1), Array(4096).fill(1), "float16", 4096),
  "bfloat16 never passes through float16": () => expectDot([131072], [twoTo(-10)], "bfloat16", 128),
  "a product of float16 values may exceed float16": () => expectDot([300], [300], "float16", 90000),

  "shapes follow numpy.matmul"() {
    const random = seeded(30);
    const pairs = [
      [[5], [5]], [[5], [5, 3]], [[3, 5], [5]], [[5], [2, 5, 3]], [[2, 3, 5], [5]], [[3, 2, 4, 5], [2, 5, 4]], [[3, 1, 4, 5], [1, 2, 5, 3]],
      [[4, 5], [3, 5, 2]], [[7, 9, 5], [5, 11]], [[0, 4, 5], [5, 3]], [[1, 4, 5], [0, 5, 3]], [[4, 0], [0, 3]], [[0], [0]], [[0, 5], [5, 3]],
      [[4, 5], [5, 0]], [[2, 1, 2, 1, 2, 1, 3, 4], [2, 1, 2, 1, 2, 4, 3]], [[9, 1, 64], [9, 64, 33]], [[3, 35, 17], [3, 17, 41]],
    ];
    for (const [a, b] of pairs) expectProduct(sample(random, a), sample(random, b, "bfloat16"));
    for (const [[a, b], dtype, layout] of sweep(combinations(pairs, ["float16", "float32"], Object.keys(LAYOUTS)), 4)) {
      expectProduct(sample(random, a, dtype), sample(random, b, dtype), { layouts: [layout, layout] });
    }
  },

  "operands may be views with padding and odd offsets"() {
    const random = seeded(31);
    for (const [[m, transposeB], dtype, [k, n]] of sweep(combinations(PATHS, FLOATS, [[67, 35], [64, 32], [61, 29]]), 5)) {
      expectProduct(sample(random, [m, k], dtype), sample(random, [k, n], dtype), { layouts: ["sliced", "sliced"], transposeB });
    }
  },

  "operands and bias with no unit stride"() {
    const random = seeded(32);
    const spread = (x) => upload({ ...model.array([...x.shape, 2], (i) => (i % 2 ? x.data[i >> 1] : NaN)), dtype: x.dtype }).slice(-1, 1).reshape(x.shape);
    for (const [m, dtype] of sweep(combinations([1, 4, 37], FLOATS), 2)) {
      const [a, b, bias] = [[2, m, 19], [19, 21], [21]].map((shape) => sample(random, shape, dtype));
      const expected = expectedProduct(a, b, { bias });
      expectClose(matmul(spread(a), spread(b), { bias: spread(bias) }), expected, expected.tolerance);
    }
  },

  ...casesFor([undefined, "relu", "gelu", "silu"], (activation) => `bias and ${activation ?? "no"} activation`, (activation) => () => {
    const random = seeded(33);
    for (const [[m, transposeB], [k, n]] of sweep(combinations(PATHS, [[0, 5], [9, 35], [1100, 6]]), 3)) {
      const options = { transposeB, activation, bias: sample(random, [n], random.pick(FLOATS)), dtype: random.pick(FLOATS) };
      expectProduct(sample(random, [2, m, k]), sample(random, [k, n], "bfloat16"), options);
    }
    expectProduct(sample(random, [3, 4]), sample(random, [4, 5], "bfloat16"), { activation });
  }),

  "a half result is the float32 result rounded once"() {
    for (const [[m, transposeB], dtype] of sweep(combinations(PATHS, HALVES), 2)) {
      // The first term is lost, or the tie falls the wrong way, if a partial sum or the sum before the bias is rounded.
      const tie = twoTo(-FORMATS[dtype].fraction - 1);
      const a = model.array([m, 1200], (i) => (i % 1200 === 0 ? tie : Number(i % 1200 === 600)));
      expectProduct(a, model.array([1200, 3], () => 1), { transposeB, dtype, bias: model.array([3], () => twoTo(-20)), exact: true });
    }
  },

  "a half result overflows unless saturate is set"() {
    for (const [m, saturate] of sweep(combinations([1, 4, 37], [false, true, "finite"]), 3)) {
      const top = saturate ? 65504 : Infinity;
      expectValues(matmul(filled([m, 1], 300), tensor([[300, -300, 1]]), { dtype: "float16", saturate }), range(m).flatMap(() => [top, -top, 300]));
    }
  },

  "every finite float16 widens exactly, as weight and as activation"() {
    const values = decodeAll(allPatterns(), "float16").map((x) => (Number.isFinite(x) ? x : 0));
    const all = (shape) => ({ shape, data: values, dtype: "float16" });
    for (const [m, transposeB] of sweep(combinations([1, 4, 17], [false, true]), 3)) {
      const picks = model.array([m, 16], (i) => Number(i % 16 === (Math.floor(i / 16) + m) % 16));
      expectProduct(picks, all([16, 4096]), { transposeB, exact: true });
    }
    expectProduct(all([4096, 16]), model.array([16, 16], (i) => Number(i % 17 === 0)), { exact: true });
  },

  "float16 subnormals and zeros with very large and tiny float32 partners"() {
    const random = seeded(34);
    const partners = [[twoTo(126), twoTo(-14)], [twoTo(100), twoTo(-14)], [twoTo(100), 60_000], [twoTo(17), 1], [1, twoTo(-14)], [twoTo(-90), twoTo(-14)], [twoTo(-115), 60_000]];
    for (const [[m, transposeB], [scale, reach]] of sweep(combinations(PATHS, partners), 6)) {
      const halves = (shape) => {
        const x = sample(random, shape, "float16", reach / 1000, reach);
        return { ...x, data: x.data.map((value) => value * random.pick([1, 1, -1, 0, -0])) };
      };
      const floats = (shape) => sample(random, shape, "float32", scale / 2, scale);
      expectProduct(floats([m, 67]), halves([67, 35]), { transposeB });
      expectProduct(halves([m, 67]), floats([67, 35]), { transposeB });
    }
  },

  "an infinity or NaN reaches only its own outputs"({ device }) {
    const random = seeded(35);
    for (const [[m, transposeB], dtype] of sweep(combinations(PATHS, FLOATS), 3)) {
      const [a, b] = [sample(random, [m, 67]), sample(random, [67, 35], dtype)];
      [[0, 0, Infinity], [31, 9, -Infinity], [66, 34, NaN], [5, 17, Infinity], [6, 17, -Infinity], [40, 20, Infinity]].forEach(([row, column, x]) => (b.data[row * 35 + column] = x));
      a.data[40] = 0;
      if (m > 1) a.data[67] = Infinity;
      const { data, tolerance } = expectedProduct(a, b);
      const result = matmul(upload(a), upload(transposeB ? { ...b, ...model.transpose(b) } : b), { transposeB });
      // WGSL leaves non-finite results open.
      const holds = (x, i) => (Number.isFinite(data[i]) ? Math.abs(x - data[i]) <= tolerance(i) : device === "webgpu" || Object.is(x, data[i]));
      defer(result.data().then((actual) => every(data.length, (i) => holds(actual[i], i), (i) => `${m} rows, ${dtype}, transposeB ${transposeB}: got ${actual[i]}, expected ${data[i]}`)));
    }
  },

  "a weight that is overwritten is read afresh"() {
    const random = seeded(36);
    for (const [[m, transposeB], dtype] of sweep(combinations(PATHS, HALVES), 2)) {
      const a = sample(random, [m, 40]);
      const [left, weight] = [upload(a), filled([40, 40], 1, dtype)];
      for (const reach of [1, twoTo(-15)]) {
        matmul(left, weight, { transposeB });
        const b = sample(random, [40, 40], dtype, -reach, reach);
        upload(b, { out: transposeB ? weight.transpose() : weight });
        const expected = expectedProduct(a, b);
        expectClose(matmul(left, weight, { transposeB }), expected, expected.tolerance);
      }
    }
  },

  "32 different products at once"() {
    const random = seeded(37);
    return Promise.all(range(32).map((i) => expectProduct(sample(random, [i + 1, 20 + i]), sample(random, [20 + i, 40 - i], "bfloat16"))));
  },

  "the same call gives the same bits"() {
    const random = seeded(38);
    for (const [m, k, n] of [[1, 9000, 7], [1, 300, 900], [70, 300, 90]]) {
      const [a, b] = [upload(sample(random, [m, k])), upload(sample(random, [k, n], "float16"))];
      const reads = range(3).map(() => tidy(() => matmul(a, b).bits()));
      defer(Promise.all(reads).then(([first, ...rest]) => rest.forEach((bits) => sameElements(bits, first))));
    }
  },
};
