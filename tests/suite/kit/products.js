// Checks `matmul` against float64 sums.
import { matmul, tidy } from "halfmat";
import { equal } from "./assert.js";
import { UNARY } from "./functions.js";
import * as model from "./model.js";
import { LAYOUTS, UNIT, expectClose, upload } from "./tensors.js";

/** No activation has a steeper slope than gelu's 1.13. */
const SLOPE = 1.13;
/** The relative error of an activation itself. */
const ACTIVATION_ERROR = 16 * UNIT;

/** The sum's stated bound is (k + 2)·2⁻²⁴·(Σ|a·b| + |bias|). */
export function expectedProduct(a, b, { bias, activation } = {}) {
  const { shape, data, magnitude } = model.matmul(a, b);
  const biasAt = (i) => (bias ? bias.data[i % bias.data.length] : 0);
  const bound = (i) => (a.shape.at(-1) + 2) * UNIT * (magnitude[i] + Math.abs(biasAt(i)));
  const values = data.map((sum, i) => (UNARY[activation] ?? Number)(sum + biasAt(i)));
  const curved = activation && activation !== "relu";
  return { shape, data: values, tolerance: curved ? (i) => SLOPE * bound(i) + ACTIVATION_ERROR * Math.abs(values[i]) + 2 ** -126 : bound };
}

/** `a` and `b` are as they are multiplied; the options say how they are stored. `exact` allows no error. */
export function expectProduct(a, b, { layouts = ["contiguous", "contiguous"], bias, exact, ...options } = {}) {
  const expected = expectedProduct(a, b, { bias, ...options });
  const label = `${a.dtype} [${a.shape}] × ${b.dtype} [${b.shape}], ${layouts}, ${JSON.stringify({ bias: bias?.dtype, ...options })}`;
  const store = (x, layout, transposed) => LAYOUTS[layout](transposed ? { ...x, ...model.transpose(x) } : x);
  return tidy(() => {
    const result = matmul(store(a, layouts[0], options.transposeA), store(b, layouts[1], options.transposeB), { bias: bias && upload(bias), ...options });
    equal(result.dtype, options.dtype ?? "float32", label);
    return expectClose(result, expected, exact ? 0 : expected.tolerance, label);
  });
}
