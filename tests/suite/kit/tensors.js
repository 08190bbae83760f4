// Between the float64 model and the library: makes tensors from arrays, and checks tensors against them.
import { matmul, tensor, tidy } from "halfmat";
import { defer, equal, every, sameElements } from "./assert.js";
import { round, ulp } from "./floats.js";
import * as model from "./model.js";

/** The largest relative error of one float32 operation. */
export const UNIT = 2 ** -24;

const owned = [];

/** Disposes a tensor when the case ends. */
export function own(x) {
  owned.push(x);
  return x;
}

export function disposeOwned() {
  for (const x of owned.splice(0)) x.dispose();
}

/** Random values that `dtype` holds exactly. */
export const sample = (random, shape, dtype = "float32", low = -1, high = 1) => ({
  ...model.array(shape, () => round(random.between(low, high), dtype)),
  dtype,
});

export const upload = ({ shape, data, dtype }, options) => tensor(new Float32Array(data), { shape, dtype, ...options });

export const filled = (shape, value, dtype) => tensor(new Float32Array(model.sizeOf(shape)).fill(value), { shape, dtype });

/** Ways to hold the same values. The padding of a slice is NaN, so that reading it shows. */
export const LAYOUTS = {
  contiguous: upload,
  transposed: (x) => (x.shape.length < 2 ? upload(x) : upload({ ...x, ...model.transpose(x) }).transpose()),
  sliced(x) {
    if (x.shape.length === 0) return upload(x);
    const width = x.shape.at(-1);
    const padded = model.array(x.shape.with(-1, width + 3), () => NaN);
    for (let row = 0; row * width < x.data.length; row++) padded.data.set(x.data.subarray(row * width, (row + 1) * width), row * (width + 3) + 1);
    return upload({ ...x, ...padded }).slice(-1, 1, width + 1);
  },
};

/** A layout chosen at random. */
export const uploadAnyhow = (random, x) => random.pick(Object.values(LAYOUTS))(x);

/** Reads now and compares later: the same values, the sign of zero included. */
export function expectValues(x, values, label = "values") {
  return defer(x.data().then((actual) => sameElements(actual, values, label)));
}

/**
 * Reads now and compares later with an array of the model. `tolerance` is absolute, a number or a function of the
 * index, and is that of the float32 result: a half result may be any rounding of a value within it.
 */
export function expectClose(x, expected, tolerance = 0, label = "values") {
  equal(x.shape, expected.shape, `${label}: shape`);
  const { dtype } = x;
  const allowed = typeof tolerance === "function" ? tolerance : () => tolerance;
  const close = (actual, exact, slack) => {
    if (!Number.isFinite(exact)) return Object.is(actual, exact);
    if (actual === round(exact, dtype)) return true;
    if (dtype === "float32") return Math.abs(actual - exact) <= slack;
    return actual >= round(exact - slack, dtype) && actual <= round(exact + slack, dtype);
  };
  return defer(x.data().then((actual) => {
    equal(actual.length, expected.data.length, `${label}: length`);
    every(actual.length, (i) => close(actual[i], expected.data[i], allowed(i)), (i) => `${label}: got ${actual[i]}, expected ${expected.data[i]} ± ${allowed(i)}`);
  }));
}

/** How many of `dtype`'s steps lie between a result and the exact value. */
export function ulpsBetween(actual, exact, dtype) {
  const nearest = round(exact, dtype);
  if (!Number.isFinite(nearest) && Object.is(actual, nearest)) return 0;
  return Math.abs(actual - exact) / ulp(exact, dtype) || (actual === exact ? 0 : Infinity);
}

/** A small product with a known answer, to show that work goes on. */
export const expectWorking = (options) =>
  tidy(() => expectValues(matmul(tensor([[1, 2], [3, 4]], options), tensor([[5, 6], [7, 8]], { dtype: "bfloat16", ...options })), [19, 22, 43, 50]));
