// Every other public function, small and large, beside a plain JavaScript loop over float32 arrays.
import * as h from "halfmat";
import { bellValues } from "../data.ts";
import type { Case, Contender } from "../timing.ts";

/** Compiles a loop of its own, so that the engine specialises it as it would a user's. */
function plainLoop(body: string, values: Record<string, unknown>): Contender {
  const loop = new Function(...Object.keys(values), `${body}\n// ${Math.random()}`);
  return { name: "plain loop", role: "peer", run: loop.bind(null, ...Object.values(values)) };
}

const each = (value: string) => `for (let i = 0; i < n; i++) { const x = a[i], y = b[i]; out[i] = ${value}; }`;
const grid = (statement: string) => `for (let r = 0, i = 0; r < rows; r++) for (let c = 0; c < columns; c++, i++) ${statement};`;
const fold = (start: string, step: string) => `let t = ${start}; for (let i = 0; i < n; i++) { const x = a[i]; t = ${step}; } out[0] = t;`;
const perRow = (first: string, second: string) => `for (let s = 0; s < n; s += columns) { let t = 0;
  for (let i = s; i < s + columns; i++) ${first}; for (let i = s; i < s + columns; i++) ${second}; }`;
const erf = (x: string) => `Math.tanh(${x} * (1.128 + 0.1 * ${x} * ${x}))`;

const UNARY = {
  neg: "-x", abs: "Math.abs(x)", sqrt: "Math.sqrt(x)", reciprocal: "1 / x", exp: "Math.exp(x)", log: "Math.log(x)",
  log1p: "Math.log1p(x)", expm1: "Math.expm1(x)", sin: "Math.sin(x)", cos: "Math.cos(x)", tanh: "Math.tanh(x)", erf: erf("x"),
  erfDerivative: "1.128 * Math.exp(-x * x)", sigmoid: "1 / (1 + Math.exp(-x))", relu: "x > 0 ? x : 0",
  gelu: `0.5 * x * (1 + ${erf("x * 0.707")})`, silu: "x / (1 + Math.exp(-x))", isNan: "+(x !== x)",
  isInf: "+(Math.abs(x) === Infinity)", isFinite: "+Number.isFinite(x)", signbit: "+(x < 0)",
};
const BINARY = {
  add: "x + y", sub: "x - y", mul: "x * y", div: "x / y", pow: "x ** y", minimum: "Math.min(x, y)", maximum: "Math.max(x, y)",
  fmin: "y < x ? y : x", fmax: "y > x ? y : x", equal: "+(x === y)", less: "+(x < y)", step: "+(x >= y)",
};
const TERNARY = { fma: "x * y + x", where: "x !== 0 ? y : x", clamp: "Math.min(Math.max(x, y), x)" };
const REDUCTIONS = { sum: fold("0", "t + x"), mean: fold("0", "t + x"), prod: fold("1", "t * x"), min: fold("Infinity", "x < t ? x : t"), max: fold("-Infinity", "x > t ? x : t") };

type Operation = [name: string, ours: (a: h.Tensor, b: h.Tensor, row: h.Tensor) => unknown, loop: string];
const table = <Name extends string>(loops: Record<Name, string>, make: (name: Name, loop: string) => Operation) =>
  (Object.entries(loops) as [Name, string][]).map(([name, loop]) => make(name, loop));

const OPERATIONS: Operation[] = [
  ...table(UNARY, (name, value) => [name, (a) => h[name](a), each(value)]),
  ...table(BINARY, (name, value) => [name, (a, b) => h[name](a, b), each(value)]),
  ...table(TERNARY, (name, value) => [name, (a, b) => h[name](a, b, a), each(value)]),
  ...table(REDUCTIONS, (name, loop) => [name, (a) => h[name](a), loop]),
  ["sum of rows", (a) => h.sum(a, { axis: 1 }), grid("out[r] += a[i]")],
  ["sum of columns", (a) => h.sum(a, { axis: 0 }), grid("out[c] += a[i]")],
  ["sum of fours", (a) => h.sum(a.reshape([-1, 4]), { axis: 1 }), "for (let i = 0; i < n; i += 4) out[i >> 2] = a[i] + a[i + 1] + a[i + 2] + a[i + 3];"],
  ["add a number", (a) => h.add(a, 2), each("x + 2")],
  ["add a row", (a, _, row) => h.add(a, row), grid("out[i] = a[i] + b[c]")],
  ["add a column", (a, b) => h.add(a, b.slice(1, 0, 1)), grid("out[i] = a[i] + b[r * columns]")],
  ["add a pair", (a, _, row) => h.add(a.reshape([-1, 2]), row.slice(0, 0, 2)), "for (let i = 0; i < n; i++) out[i] = a[i] + b[i & 1];"],
  ["add to pairs", (a, b) => h.add(a.reshape([-1, 2]), b.reshape([-1, 2]).slice(1, 0, 1)), "for (let i = 0; i < n; i++) out[i] = a[i] + b[i & ~1];"],
  ["add in place", (a, b) => void h.add(b, a, { out: b }), "for (let i = 0; i < n; i++) b[i] += a[i];"],
  ["copy", (a) => h.copy(a), each("x")],
  ["copy a transpose", (a) => h.copy(a.transpose()), grid("out[c * rows + r] = a[i]")],
  ["copy into a transpose", (a, b) => void h.copy(a, { out: b.reshape([a.shape[1], -1]).transpose() }), grid("out[c * rows + r] = a[i]")],
  ["copy every other", (a) => h.copy(a.reshape([-1, 2]).slice(1, 1)), "for (let i = 1; i < n; i += 2) out[i >> 1] = a[i];"],
  ["cast a tensor", (a) => h.cast(a, "float16"), "for (let i = 0; i < n; i++) halves[i] = a[i];"],
  ["concat", (a, b) => h.concat([a, b], { axis: 1 }), grid("{ out[i + r * columns] = a[i]; out[i + (r + 1) * columns] = b[i]; }")],
  ["take", (a) => h.take(a, Array.from({ length: a.shape[0] }, (_, row) => row ^ 1)), grid("out[i] = a[(r ^ 1) * columns + c]")],
  ["topk", (a) => h.topk(a, 1), grid("if (a[i] > out[r]) out[r] = a[i]")],
  ["softmax", (a) => h.softmax(a), perRow("t += out[i] = Math.exp(a[i])", "out[i] /= t")],
  ["layerNorm", (a, _, row) => h.layerNorm(a, row, row, { eps: 1e-5 }), perRow("t += a[i]", "out[i] = a[i] - t / columns") + perRow("t += out[i] * out[i]", "out[i] = out[i] / Math.sqrt(t) * b[i - s] + b[i - s]")],
  ["rmsNorm", (a, _, row) => h.rmsNorm(a, row, { eps: 1e-5 }), perRow("t += a[i] * a[i]", "out[i] = a[i] / Math.sqrt(t) * b[i - s]")],
  ["rope", (a) => h.rope(a.reshape([-1, 8, 64]), { theta: 1e4 }), each("x * b[i & 511] + a[i ^ 32] * b[i & 511 ^ 32]")],
  ["attention", (a, b) => h.attention(a.reshape([-1, 16, 32]), b.reshape([-1, 16, 32]), b.reshape([-1, 16, 32])),
    "for (let q = 0; q < n; q += 32) for (let k = q & ~511; k < (q | 511); k += 32) { let t = 0; for (let d = 0; d < 32; d++) t += a[q + d] * b[k + d]; t = Math.exp(t); for (let d = 0; d < 32; d++) out[q + d] += t * b[k + d]; }"],
  ["zeros", (a) => h.zeros(a.shape), each("0")],
  ["data", (a) => a.data(), "const copy = new Float32Array(n); for (let i = 0; i < n; i++) copy[i] = a[i]; return copy;"],
];

function operationCase([name, ours, loop]: Operation, rows: number, columns: number): Case {
  const n = rows * columns;
  const contenders = () => {
    const [a, b] = [bellValues(n, 0.3).map((x) => x + 1), bellValues(n + 1).subarray(1)];
    const resident = (dtype: h.FloatType): Contender => {
      const [x, y, row] = [a, b, b.subarray(0, columns)].map((values) => h.tensor(values, { dtype, shape: values.length === n ? [rows, columns] : [columns] }));
      const run = () => h.tidy(() => [ours(x, y, row)].find((result) => result instanceof Promise));
      return { name: dtype, role: "ours", run, dispose: () => [x, y, row].forEach((tensor) => tensor.dispose()) };
    };
    return [resident("float32"), resident("bfloat16"), plainLoop(loop, { a, b, out: new Float32Array(2 * n), halves: new Float16Array(n), n, rows, columns })];
  };
  return { group: `functions, ${rows}×${columns}`, name, contenders };
}

const OTHERS: [h.DType, string?][] = [
  ["float64"], ["float32"], ["bool", "+(x !== 0)"], ["int8", "x"], ["uint8", "x"], ["int16", "x"], ["uint16", "x"], ["int32", "x"], ["uint32", "x"],
  ["int64", "BigInt(Math.trunc(x))"], ["uint64", "BigInt(Math.trunc(x))"],
];

/** The loop does less than a cast: it neither clamps nor rounds once. */
function pairCase([other, convert = "x"]: (typeof OTHERS)[number], float: "float16" | "float32", intoFloat: boolean): Case {
  const n = 100_000;
  const contenders = (): Contender[] => {
    const values = bellValues(n, 30).map(Math.abs);
    const [others, floats] = [h.cast(values, other), float === "float16" ? new Float16Array(values) : values];
    const [from, to, a, out] = intoFloat ? [other, float, others, floats] : [float, other, floats, others];
    const loop = `for (let i = 0; i < n; i++) { const x = a[i]; out[i] = ${intoFloat ? "Number(x)" : convert}; }`;
    return [{ name: "cast", role: "ours", run: () => h.cast(a, to, { from, out }) }, plainLoop(loop, { a, out, n })];
  };
  return { group: "cast pairs", name: intoFloat ? `${other} to ${float}` : `${float} to ${other}`, contenders };
}

function arrayCase(name: string, ours: (values: Float32Array, plain: number[]) => unknown, loop: string): Case {
  const contenders = (): Contender[] => {
    const a = bellValues(100_000);
    const plain = Array.from(a);
    return [{ name, role: "ours", run: () => ours(a, plain) }, plainLoop(loop, { a, plain, n: a.length })];
  };
  return { group: "arrays", name, contenders };
}

export const functions = (): Case[] => [
  ...[[8, 512], [1000, 1024]].flatMap(([rows, columns]) => OPERATIONS.map((operation) => operationCase(operation, rows, columns))),
  ...OTHERS.flatMap((other) => (["float16", "float32"] as const).flatMap((float) => [true, false].map((into) => pairCase(other, float, into)))),
  arrayCase("cast numbers", (_, plain) => h.cast(plain, "float16"), "const out = new Float16Array(n); for (let i = 0; i < n; i++) out[i] = plain[i]; return out;"),
  arrayCase("tensor", (a) => h.tensor(a, { dtype: "float16" }).dispose(), "const out = new Float16Array(n); for (let i = 0; i < n; i++) out[i] = a[i]; return out;"),
  arrayCase("inspect", (a) => h.inspect(a, "float16"),
    "let count = 0, most = 0; for (let i = 0; i < n; i++) { const e = Math.abs(Math.f16round(a[i]) - a[i]); if (e > 0) count++; if (e > most) most = e; } return count + most;"),
];
