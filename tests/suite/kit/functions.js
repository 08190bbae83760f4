// The elementwise operations in float64.
import { isNegative } from "./floats.js";

const SERIES_LIMIT = 2;

function erfSeries(x) {
  let sum = x;
  for (let n = 1, term = x; Math.abs(term) > 1e-17 * Math.abs(sum); n++) sum += term *= (2 * x * x) / (2 * n + 1);
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

/** Keeps its relative accuracy in the tail, by Laplace's continued fraction. */
function erfc(x) {
  if (Math.abs(x) < SERIES_LIMIT) return 1 - erfSeries(x);
  if (x < 0) return 2 - erfc(-x);
  if (x > 28) return 0;
  let fraction = x;
  for (let n = 60; n > 0; n--) fraction = x + n / 2 / fraction;
  return Math.exp(-x * x) / Math.sqrt(Math.PI) / fraction;
}

const sigmoid = (x) => 1 / (1 + Math.exp(-x));
/** x times a gate that tends to 0 at −Infinity, where the limit is 0. */
const gated = (gate) => (x) => (x === -Infinity ? -0 : x * gate(x));

export const UNARY = {
  neg: (x) => -x,
  abs: Math.abs,
  sqrt: Math.sqrt,
  reciprocal: (x) => 1 / x,
  exp: Math.exp,
  log: Math.log,
  log1p: Math.log1p,
  expm1: Math.expm1,
  sin: Math.sin,
  cos: Math.cos,
  tanh: Math.tanh,
  erf: (x) => (Math.abs(x) < SERIES_LIMIT ? erfSeries(x) : 1 - erfc(x)),
  erfDerivative: (x) => (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x),
  sigmoid,
  relu: (x) => Math.max(x, 0),
  gelu: gated((x) => erfc(-x / Math.SQRT2) / 2),
  geluTanh: gated((x) => sigmoid(2 * Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3))),
  silu: gated(sigmoid),
};

export const ARITHMETIC = { add: (a, b) => a + b, sub: (a, b) => a - b, mul: (a, b) => a * b, div: (a, b) => a / b };

/** IEEE 754's, which differs from JavaScript's where the base is ±1. */
export const pow = (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : Math.pow(a, b));

const ignoringNan = (choose) => (a, b) => (Number.isNaN(a) ? b : Number.isNaN(b) ? a : choose(a, b));

/** Those that are exact on both devices, for every input. */
export const EXACT = {
  neg: UNARY.neg,
  abs: (x) => Math.abs(x),
  isNan: (x) => Number(Number.isNaN(x)),
  isInf: (x) => Number(Math.abs(x) === Infinity),
  isFinite: (x) => Number(Number.isFinite(x)),
  signbit: (x) => Number(isNegative(x)),
  equal: (a, b) => Number(a === b),
  less: (a, b) => Number(a < b),
  step: (x, threshold) => Number(x >= threshold),
  minimum: (a, b) => Math.min(a, b),
  maximum: (a, b) => Math.max(a, b),
  fmin: ignoringNan(Math.min),
  fmax: ignoringNan(Math.max),
  where: (condition, a, b) => (condition !== 0 ? a : b),
  clamp: (x, low, high) => Math.min(Math.max(x, low), high),
};

const total = (values) => values.reduce((a, b) => a + b, 0);

export const REDUCTIONS = {
  sum: total,
  prod: (values) => values.reduce((a, b) => a * b, 1),
  mean: (values) => total(values) / values.length,
  min: (values) => values.reduce(EXACT.minimum, Infinity),
  max: (values) => values.reduce(EXACT.maximum, -Infinity),
};
