// The exact operations, broadcasting, number operands and result types.
import * as halfmat from "halfmat";
import { casesFor, equal } from "./kit/assert.js";
import { FLOATS, HALVES, allPatterns, decodeAll, specialValues } from "./kit/floats.js";
import { ARITHMETIC, EXACT } from "./kit/functions.js";
import * as model from "./kit/model.js";
import { combinations, range, seeded } from "./kit/random.js";
import { sweep } from "./kit/sweep.js";
import { UNIT, expectClose, expectValues, sample, upload, uploadAnyhow } from "./kit/tensors.js";

const { add, clamp, fma, mul, neg, signbit, sub, tensor, where } = halfmat;
const KEEP_THE_SIGN_OF_ZERO = ["neg", "abs", "where"];

export default {
  ...casesFor(Object.entries(EXACT), ([name]) => `${name} is exact for all special values`, ([name, exact]) => () => {
    for (const dtype of sweep(FLOATS, 2)) {
      const rows = combinations(...Array(exact.length).fill(specialValues(dtype)))
        .filter(([x, low, high]) => !(name === "clamp" && low > high) && !(name === "signbit" && Number.isNaN(x)));
      const result = halfmat[name](...range(exact.length).map((i) => tensor(rows.map((row) => row[i]), { dtype })));
      const expected = model.fromValues(rows.map((row) => exact(...row)));
      equal(result.dtype, "float32");
      if (KEEP_THE_SIGN_OF_ZERO.includes(name)) expectValues(result, expected.data, dtype);
      else expectClose(result, expected, 0, dtype);
    }
  }),

  "signbit and neg of all half patterns"() {
    for (const from of HALVES) {
      const x = tensor(allPatterns(), { from });
      expectValues(signbit(x), allPatterns().map((bits) => bits >> 15), from);
      expectValues(neg(x), decodeAll(allPatterns(), from).map(EXACT.neg), from);
    }
  },

  "operands broadcast, in any layout and mix of dtypes"() {
    const random = seeded(60);
    const pairs = [
      [[], []], [[7], []], [[1], [67]], [[5, 1], [1, 7]], [[9, 33], [33]], [[9, 33], [9, 1]], [[2, 1, 5], [3, 1]], [[0, 3], [1, 3]], [[1], [0]],
      [[130, 70], [130, 70]], [[3000, 3], [3]], [[2, 1, 2, 1, 2, 1, 2, 3], [1, 3, 1, 2, 1, 2, 1, 3]],
    ];
    for (const [shapes] of sweep(combinations(pairs, range(4)), 10)) {
      const operands = random.shuffle(shapes).map((shape) => sample(random, shape, random.pick(FLOATS), 1, 2));
      const result = sub(...operands.map((x) => uploadAnyhow(random, x)), { dtype: random.pick(FLOATS) });
      expectClose(result, model.map(ARITHMETIC.sub, ...operands), 0, JSON.stringify(shapes));
    }
  },

  "three operands broadcast"() {
    const random = seeded(61);
    const operands = [[4, 1, 1], [5, 1], [19]].map((shape, i) => sample(random, shape, FLOATS[i]));
    operands[0].data[1] = 0;
    const tensors = operands.map((x) => uploadAnyhow(random, x));
    expectClose(where(...tensors), model.map(EXACT.where, ...operands));
    const magnitude = model.map((a, b, c) => Math.abs(a * b) + Math.abs(c), ...operands);
    expectClose(fma(...tensors), model.map((a, b, c) => a * b + c, ...operands), (i) => 2 * UNIT * magnitude.data[i]);
  },

  "every length up to 70 has a right tail"() {
    const random = seeded(62);
    for (const length of range(71)) {
      const x = sample(random, [length], FLOATS[length % 3]);
      expectClose(neg(upload(x), { dtype: x.dtype }), model.map(EXACT.neg, x));
    }
  },

  "a number is a float32 operand, in any place"() {
    const x = tensor([1, 2], { dtype: "bfloat16" });
    expectValues(mul(x, 0.1), [Math.fround(0.1), Math.fround(0.2)]);
    expectValues(sub(70_001, x), [70_000, 69_999]);
    expectValues(clamp(x, 1.25, 1.5), [1.25, 1.5]);
    expectValues(where(tensor([0, 1]), 0, -Infinity), [-Infinity, 0]);
    expectClose(add(1, 2), model.fromValues([3], []));
  },

  "a result is float32 unless dtype says otherwise"() {
    const x = tensor([2048, 60_000], { dtype: "float16" });
    expectValues(add(x, tensor([1, 60_000], { dtype: "float16" })), [2049, 120_000]);
    expectValues(add(x, tensor([1, 60_000]), { dtype: "float16" }), [2048, Infinity]);
  },
};
