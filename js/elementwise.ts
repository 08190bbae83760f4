// The operations of src/elementwise.rs, by name.
import { NONE, readOptions } from "./arguments.js";
import { guard, invalid } from "./errors.js";
import { runtime } from "./runtime.js";
import { handleOf, isTensor, produce, type ResultOptions, type Tensor } from "./tensor.js";

/** Operands broadcast, and a number counts as float32. */
export type Operand = Tensor | number;

export type Unary = (x: Operand, options?: ResultOptions) => Tensor;
export type Binary = (a: Operand, b: Operand, options?: ResultOptions) => Tensor;
export type Ternary = (a: Operand, b: Operand, c: Operand, options?: ResultOptions) => Tensor;

const OPTIONS = ["dtype", "out"] as const;
let codes: Map<string, number> | undefined;

function handleOrNone(operand: Operand): number {
  if (typeof operand === "number") return NONE;
  return isTensor(operand) ? handleOf("an operand", operand) : invalid("an operand", operand, "pass a Tensor or a number");
}

const numberOrZero = (operand: Operand): number => (typeof operand === "number" ? operand : 0);

function map(name: string, a: Operand, b: Operand, c: Operand, options?: ResultOptions): Tensor {
  return guard(name, () => {
    const { core, onGpu } = runtime();
    codes ??= new Map(core.elementwise_names().split(" ").map((name, code) => [name, code]));
    const code = codes.get(name) as number;
    return produce(readOptions(options, OPTIONS), (dtype, out) =>
      core.map(code, handleOrNone(a), numberOrZero(a), handleOrNone(b), numberOrZero(b), handleOrNone(c), numberOrZero(c), onGpu, dtype, out));
  });
}

const unary = (name: string): Unary => (x, options) => map(name, x, 0, 0, options);
const binary = (name: string): Binary => (a, b, options) => map(name, a, b, 0, options);
const ternary = (name: string): Ternary => (a, b, c, options) => map(name, a, b, c, options);

/** `-x`. */
export const neg = unary("neg");
/** `|x|`. */
export const abs = unary("abs");
/** `√x`. */
export const sqrt = unary("sqrt");
/** `1 / x`. */
export const reciprocal = unary("reciprocal");
/** `eˣ`. */
export const exp = unary("exp");
/** The natural logarithm. */
export const log = unary("log");
/** `log(1 + x)`, accurate near 0. */
export const log1p = unary("log1p");
/** `eˣ - 1`, accurate near 0. */
export const expm1 = unary("expm1");
/** The sine, of radians. */
export const sin = unary("sin");
/** The cosine, of radians. */
export const cos = unary("cos");
/** The hyperbolic tangent. */
export const tanh = unary("tanh");
/** The error function. */
export const erf = unary("erf");
/** `2/√π · exp(-x²)`. */
export const erfDerivative = unary("erfDerivative");
/** `1 / (1 + exp(-x))`. */
export const sigmoid = unary("sigmoid");
/** `maximum(x, 0)`. */
export const relu = unary("relu");
/** `x/2 · (1 + erf(x/√2))`. */
export const gelu = unary("gelu");
/** GELU in its tanh form: `x/2 · (1 + tanh(√(2/π) · (x + 0.044715x³)))`. */
export const geluTanh = unary("geluTanh");
/** `x · sigmoid(x)`. */
export const silu = unary("silu");
/** 1 where `x` is NaN, else 0. */
export const isNan = unary("isNan");
/** 1 where `x` is ±Infinity, else 0. */
export const isInf = unary("isInf");
/** 1 where `x` is finite, else 0. */
export const isFinite = unary("isFinite");
/** 1 where the sign bit is set, as in -0, else 0. */
export const signbit = unary("signbit");

/** 1 where `a == b`, else 0. */
export const equal = binary("equal");
/** 1 where `a < b`, else 0. */
export const less = binary("less");
/** 1 where `a >= b`, else 0. */
export const step = binary("step");
/** `a + b`. */
export const add = binary("add");
/** `a - b`. */
export const sub = binary("sub");
/** `a · b`. */
export const mul = binary("mul");
/** `a / b`. */
export const div = binary("div");
/** `a` to the power `b`, with IEEE 754's special cases. */
export const pow = binary("pow");
/** The smaller; NaN if either is. */
export const minimum = binary("minimum");
/** The larger; NaN if either is. */
export const maximum = binary("maximum");
/** The smaller, ignoring NaN. */
export const fmin = binary("fmin");
/** The larger, ignoring NaN. */
export const fmax = binary("fmax");

/** `a · b + c`. */
export const fma = ternary("fma");
/** `b` where `a` is not 0, else `c`. */
export const where = ternary("where");
/** `minimum(maximum(a, b), c)`. */
export const clamp = ternary("clamp");
