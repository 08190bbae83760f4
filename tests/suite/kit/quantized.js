// The error bounds of quantised weights, as docs/numerics.md states them.
import * as model from "./model.js";
import { UNIT } from "./tensors.js";

export const QUANTIZED = ["q16", "q8"];

const FORMATS = {
  q16: { block: 128, step: (top, length) => Math.max(top / 32512, length / 46330) },
  q8: { block: 32, step: (top) => top / 127 },
};

/** For each element, how far quantising may move it: half of its block's step. */
export const roundingOf = (x, dtype) => model.mapRows(x, (row) => {
  const { block, step } = FORMATS[dtype];
  const errors = new Float64Array(row.length);
  for (let start = 0; start < row.length; start += block) {
    const values = [...row.slice(start, start + block)];
    errors.fill(0.51 * Math.max(step(Math.max(...values.map(Math.abs)), Math.hypot(...values)), 2 ** -126), start, start + block);
  }
  return errors;
});

/** For `a` times the transpose of `w`, which holds the values that the quantised tensor has. */
export function quantizedProduct(a, w) {
  const expected = model.matmul(a, model.transpose(w));
  const fromActivations = model.matmul(roundingOf(a, "q16"), model.transpose(w)).magnitude;
  return { ...expected, tolerance: (i) => fromActivations[i] + (a.shape.at(-1) + 4) * UNIT * (expected.magnitude[i] + fromActivations[i]) };
}
