// Reductions, topk, and the operations that move data.
import * as halfmat from "halfmat";
import { casesFor, defer, equal, ok, sameElements } from "./kit/assert.js";
import { FLOATS, HALVES, allPatterns, decodeAll, specialValues } from "./kit/floats.js";
import { REDUCTIONS } from "./kit/functions.js";
import * as model from "./kit/model.js";
import { combinations, range, seeded } from "./kit/random.js";
import { sweep } from "./kit/sweep.js";
import { UNIT, expectClose, expectValues, sample, upload, uploadAnyhow } from "./kit/tensors.js";

const { concat, copy, max, min, take, tensor, topk, zeros } = halfmat;

const SHAPES_AND_AXES = [
  [[], undefined], [[1], 0], [[67], undefined], [[5, 7], undefined], [[5, 7], 0], [[5, 7], -1], [[3, 1030], 1], [[1030, 3], 0], [[300, 70], 0],
  [[3, 4, 5], 1], [[3, 4, 5], [0, 2]], [[3, 4, 5], [-1, 1]], [[3, 4, 5], []], [[2, 3, 2, 3, 2], [1, 3]], [[9001], 0], [[0, 3], 1],
];

function expectTopk(x, values, k) {
  const width = values.shape.at(-1);
  const order = (row) => (i, j) => Number.isNaN(row[j]) - Number.isNaN(row[i]) || (row[j] > row[i]) - (row[j] < row[i]) || i - j;
  const rows = range(values.data.length / width).map((row) => values.data.subarray(row * width, (row + 1) * width));
  const best = rows.flatMap((row) => range(width).sort(order(row)).slice(0, k).map((i) => [i, row[i]]));
  defer(topk(x, k).then((result) => {
    ok(result.indices instanceof Int32Array && result.values instanceof Float32Array, "classes of the result");
    sameElements(result.indices, best.map(([i]) => i), `indices of [${values.shape}], k = ${k}`);
    sameElements(result.values, best.map(([, value]) => value), `values of [${values.shape}], k = ${k}`);
  }));
}

export default {
  ...casesFor(Object.entries(REDUCTIONS), ([name]) => `${name} over any axes`, ([name, exact]) => () => {
    const random = seeded(70);
    for (const [[shape, axis], keepDims] of sweep(combinations(SHAPES_AND_AXES, [false, true]), 6)) {
      const x = sample(random, shape, random.pick(FLOATS), ...(name === "prod" ? [0.97, 1.03] : [-1, 1]));
      const expected = model.reduce(exact, x, { axis, keepDims });
      const magnitude = model.reduce(exact, model.map(Math.abs, x), { axis }).data;
      const roundings = { sum: 8, mean: 9, prod: x.data.length / magnitude.length, min: 0, max: 0 }[name];
      const result = halfmat[name](uploadAnyhow(random, x), { axis, keepDims });
      equal(result.dtype, "float32");
      expectClose(result, expected, (i) => roundings * UNIT * magnitude[i], `[${shape}] over ${axis}`);
    }
  }),

  "an empty reduction gives 0, 1, NaN, +∞ or −∞"() {
    for (const [name, value] of Object.entries({ sum: 0, prod: 1, mean: NaN, min: Infinity, max: -Infinity })) {
      expectValues(halfmat[name](zeros([0])), [value], name);
      expectValues(halfmat[name](zeros([2, 0], { dtype: "float16" }), { axis: 1 }), [value, value], name);
    }
  },

  "NaN passes on from any position"({ device }) {
    const x = upload(model.array([70, 70], (i) => (i % 71 === 0 ? NaN : 1)));
    // WGSL leaves non-finite sums and products open.
    for (const [name, axis] of combinations(device === "wasm" ? Object.keys(REDUCTIONS) : ["min", "max"], [0, 1])) {
      expectValues(halfmat[name](x, { axis }), Array(70).fill(NaN), name);
    }
  },

  "min and max are exact for subnormals and infinities"() {
    for (const dtype of FLOATS) {
      const pairs = combinations(specialValues(dtype), specialValues(dtype));
      const values = model.fromValues(pairs.flat(), [pairs.length, 2]);
      expectClose(min(tensor(pairs, { dtype }), { axis: 1 }), model.reduce(REDUCTIONS.min, values, { axis: 1 }));
      expectClose(max(tensor(pairs, { dtype }), { axis: 1 }), model.reduce(REDUCTIONS.max, values, { axis: 1 }));
    }
  },

  "topk puts NaN first, then the largest, with ties to the lower index"() {
    const random = seeded(71);
    for (const [shape, k] of [[[1], 1], [[7], 7], [[7], 0], [[2, 3, 33], 5], [[3, 300], 70], [[49_152], 1], [[2, 49_152], 40], [[1100], 1100], [[0, 5], 2]]) {
      const x = sample(random, shape, random.pick(FLOATS), -50, 50);
      expectTopk(uploadAnyhow(random, x), x, k);
    }
    for (const dtype of FLOATS) {
      const special = model.fromValues(random.shuffle([...specialValues(dtype), ...specialValues(dtype)]));
      expectTopk(upload({ ...special, dtype }), special, special.data.length);
    }
    const masked = model.array([2000], () => -Infinity);
    expectTopk(upload(masked), masked, 3);
  },

  "copy, concat and take keep every half value"() {
    for (const from of HALVES) {
      const x = tensor(allPatterns(), { from });
      const values = decodeAll(allPatterns(), from);
      const results = [copy(x), concat([x.slice(0, 0, 333), x.slice(0, 333)], { axis: 0 }), take(x, range(65536)), take(x, range(65536), { dtype: from })];
      equal(results.map(({ dtype }) => dtype), [from, from, "float32", from]);
      for (const result of results) expectValues(result, values, from);
    }
  },

  "concat along each axis, with empty parts and many parts"() {
    const random = seeded(72);
    for (const [dtype, axis, sizes] of combinations(FLOATS, [0, 1, -1], [[3], [1, 0, 3, 2], Array(19).fill(1)])) {
      const parts = sizes.map((size) => sample(random, [3, 2, 5].with(axis, size), dtype));
      expectClose(concat(parts.map((part) => uploadAnyhow(random, part)), { axis }), model.concat(parts, axis));
    }
  },

  "take accepts any integer array, and copies it"() {
    const random = seeded(73);
    const lists = [[4, 0, 4], [], Int32Array.of(1, 2), Uint8Array.of(3), Uint16Array.of(2, 1), Uint32Array.of(0), BigInt64Array.of(4n, 1n)];
    for (const [shape, list] of combinations([[5], [5, 7], [5, 2, 3]], lists)) {
      const table = sample(random, shape, random.pick(FLOATS));
      const rows = list.slice();
      const result = take(uploadAnyhow(random, table), rows);
      rows.reverse();
      expectClose(result, model.take(table, Array.from(list, Number)));
    }
  },
};
