// The error of each elementwise function against float64.
import * as halfmat from "halfmat";
import { casesFor, defer, every, ok } from "./kit/assert.js";
import { FLOAT32_ULPS } from "./kit/bounds.js";
import { FLOATS, HALVES, allPatterns, decodeAll, isNormal, round, specialValues, twoTo } from "./kit/floats.js";
import { ARITHMETIC, UNARY, pow } from "./kit/functions.js";
import { combinations, seeded } from "./kit/random.js";
import { ulpsBetween } from "./kit/tensors.js";

const { tensor } = halfmat;

/** A GPU may flush subnormals, so there it is held to a bound where no input is one and the result is normal or NaN. */
const isHeld = (device, dtype, exact, inputs) =>
  device === "wasm" || ((isNormal(exact, dtype) || Number.isNaN(exact)) && inputs.every((x) => x === 0 || !Number.isFinite(x) || isNormal(x, dtype)));

/** Runs an operation on columns of inputs, and resolves to its worst error in ulps, which must be within `bound`. */
function measure({ name, exact, columns, dtype, device, bound }) {
  const read = halfmat[name](...columns.map((column) => tensor(column, { dtype })), { dtype }).data();
  return defer(read.then((actual) => {
    let worst = { error: 0 };
    for (let i = 0; i < actual.length; i++) {
      const expected = exact(columns[0][i], columns[1]?.[i]);
      const error = ulpsBetween(actual[i], expected, dtype);
      if (error <= worst.error) continue;
      const inputs = columns.map((column) => column[i]);
      if (isHeld(device, dtype, expected, inputs)) worst = { error, text: `${name}(${inputs}) gave ${actual[i]}, not ${expected}` };
    }
    ok(actual.length === columns[0].length && worst.error <= bound, `${dtype}: ${worst.text}: ${worst.error} ulp, above ${bound}`);
    return worst.error;
  }));
}

function float32Inputs(seed) {
  const random = seeded(seed);
  const patterns = new Float32Array(new Uint32Array(30_000).map(random.word).buffer);
  const spans = [[-1, 1], [0.5, 2], [-6, 6], [-15, 15], [-110, 110], [-1e5, 1e5]].flatMap(([low, high]) => Array.from({ length: 12_000 }, () => random.between(low, high)));
  const scaled = Array.from({ length: 12_000 }, () => random.between(-1, 1) * twoTo(random.integer(-26, 0)));
  const nearZerosOfSine = Array.from({ length: 2000 }, (_, i) => (i * Math.PI) / 2);
  return Float32Array.from([...specialValues("float32"), ...patterns, ...spans, ...scaled, ...nearZerosOfSine]);
}

/** Random patterns, pairs of like size, and all pairs of special values. */
function operandPairs(dtype) {
  const random = seeded(51);
  const patterns = () => decodeAll(new Uint32Array(40_000).map(() => random.word() >>> (dtype === "float32" ? 0 : 16)), dtype);
  const near = () => Array.from({ length: 20_000 }, () => round(random.between(-4, 4), dtype));
  const special = combinations(specialValues(dtype), specialValues(dtype));
  return [0, 1].map((side) => Float32Array.from([...patterns(), ...near(), ...special.map((pair) => pair[side])]));
}

const note = (name, error) => error.then((worst) => `float32 ${name}: ${worst.toFixed(2)} ulp`);

function expectCorrectRounding(name, exact, columns, dtype) {
  const expected = columns[0].map((x, i) => round(exact(x, columns[1]?.[i]), dtype));
  defer(halfmat[name](...columns.map((column) => tensor(column, { dtype })), { dtype }).data().then((actual) =>
    every(expected.length, (i) => Object.is(actual[i], expected[i]), (i) => `${dtype} ${name}(${columns.map((column) => column[i])}) gave ${actual[i]}, not ${expected[i]}`)));
}

export default {
  ...casesFor(Object.entries(UNARY), ([name]) => `${name} of all half inputs is within 1 ulp`, ([name, exact]) => ({ device }) => {
    for (const dtype of HALVES) {
      const columns = [decodeAll(allPatterns(), dtype)];
      measure({ name, exact, columns, dtype, device, bound: 1 });
      if (name === "sqrt" && device === "wasm") expectCorrectRounding(name, exact, columns, dtype);
    }
  }),

  ...casesFor(Object.entries(UNARY), ([name]) => `${name} in float32 is within its bound`, ([name, exact]) => ({ device }) =>
    note(name, measure({ name, exact, columns: [float32Inputs(50)], dtype: "float32", device, bound: FLOAT32_ULPS[name][device] }))),

  ...casesFor(Object.entries(ARITHMETIC), ([name]) => `${name} is correctly rounded on wasm, and within its bound on the GPU`, ([name, exact]) => ({ device }) => {
    const errors = FLOATS.map((dtype) => {
      const columns = operandPairs(dtype);
      if (device === "wasm") expectCorrectRounding(name, exact, columns, dtype);
      return measure({ name, exact, columns, dtype, device, bound: dtype === "float32" ? FLOAT32_ULPS[name][device] : 1 });
    });
    return note(name, errors.at(-1));
  }),

  "pow is within its bound, for negative bases too"({ device }) {
    const random = seeded(52);
    const draw = (base, exponent) => Array.from({ length: 15_000 }, () => [base(), exponent()]);
    const pairs = [
      ...draw(() => random.between(0, 10), () => random.between(-30, 30)),
      ...draw(() => random.between(-10, 0), () => random.integer(-30, 30)),
      ...draw(() => random.between(0.99, 1.01), () => random.between(-8000, 8000)),
      ...draw(() => random.between(1, 2) * twoTo(random.integer(-126, 126)), () => random.between(-1, 1)),
      ...combinations(specialValues("float32"), specialValues("float32")),
    ];
    const errors = FLOATS.map((dtype) => {
      const columns = [0, 1].map((side) => Float32Array.from(pairs, (pair) => round(pair[side], dtype)));
      return measure({ name: "pow", exact: pow, columns, dtype, device, bound: dtype === "float32" ? FLOAT32_ULPS.pow[device] : 1 });
    });
    return note("pow", errors.at(-1));
  },
};
