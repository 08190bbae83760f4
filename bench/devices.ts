// The GPU beside the CPU, in Node through Dawn: checks each kernel, and times a model. A wrong result ends it.
import * as halfmat from "halfmat";
import { create, globals } from "webgpu";
import { madeUpModel } from "../www/benchmark/made-up-model.ts";
import { randomValues } from "../www/lib/random.ts";

const { attention, init, matmul, tensor, tidy } = halfmat;
type Tensor = halfmat.Tensor;

Object.assign(globalThis, globals);
// Without the toggle, Dawn hides shader-f16 on NVIDIA under Vulkan.
Object.assign(navigator, { gpu: create(["enable-dawn-features=vulkan_enable_f16_on_nvidia"]) });

const UNARY = ["neg", "abs", "sqrt", "reciprocal", "exp", "log", "log1p", "expm1", "sin", "cos", "tanh", "erf", "erfDerivative", "sigmoid", "relu", "gelu", "geluTanh", "silu", "isNan", "isInf", "isFinite", "signbit", "softmax", "normalize", "copy"] as const;
const BINARY = ["add", "sub", "mul", "div", "pow", "minimum", "maximum", "fmin", "fmax", "equal", "less", "step"] as const;
const REDUCTIONS = ["sum", "prod", "mean", "min", "max"] as const;

const random = (shape: number[], dtype: halfmat.StoredType = "float32") => tensor(randomValues(shape.reduce((a, b) => a * b), shape[0]), { shape, dtype });
const positive = (shape: number[]) => halfmat.add(halfmat.mul(random(shape), 0.25), 1);

function* kernels(): Generator<[name: string, compute: () => Tensor]> {
  for (const name of UNARY) yield [name, () => halfmat[name](positive([67, 131]))];
  for (const name of BINARY) yield [name, () => halfmat[name](positive([67, 131]), positive([131]))];
  for (const name of ["fma", "where", "clamp"] as const) yield [name, () => halfmat[name](random([67, 131]), random([131]), positive([67, 1]))];
  for (const name of REDUCTIONS) for (const axis of [0, 1]) yield [`${name} over axis ${axis}`, () => halfmat[name](positive([67, 1031]), { axis })];
  for (const dtype of ["float16", "bfloat16", "float32", "q16", "q8"] as const) {
    yield [`cast to ${dtype}`, () => halfmat.cast(random([67, 131]), dtype)];
    yield [`take from ${dtype}`, () => halfmat.take(random([67, 131], dtype), [66, 0, 5])];
    for (const [m, k, n] of [[1, 576, 1536], [5, 301, 67], [130, 577, 131], [20, 9000, 20]]) {
      yield [`${m}×${k}×${n} ${dtype} [n, k]`, () => matmul(random([m, k]), random([n, k], dtype), { transposeB: true, bias: random([n]), activation: "silu", gate: random([m, n]) })];
      if (!dtype.startsWith("q")) yield [`${m}×${k}×${n} ${dtype} [k, n]`, () => matmul(random([m, k]), random([k, n], dtype))];
    }
  }
  for (const [queries, keys] of [[1, 40], [1, 1500], [150, 150]]) {
    yield [`attention ${queries}×${keys}`, () => attention(random([9, queries, 64]), random([3, keys, 64]), positive([3, keys, 64]), { causal: true })];
  }
  yield ["layerNorm", () => halfmat.layerNorm(random([67, 577]), random([577]), random([577]), { eps: 1e-5 })];
  yield ["rmsNorm", () => halfmat.rmsNorm(random([67, 577]), random([577]), { eps: 1e-5 })];
  yield ["rope", () => halfmat.rope(random([3, 67, 64]), { theta: 1e5, offset: 900 })];
  yield ["concat", () => halfmat.concat([random([67, 5]), random([9, 67]).transpose()], { axis: 1 })];
}

async function check(name: string, read: () => Promise<Float32Array>): Promise<void> {
  const [expected, actual] = [await init({ device: "wasm" }).then(read), await init({ device: "webgpu" }).then(read)];
  const largest = expected.reduce((top, value) => Math.max(top, Math.abs(value)), 0);
  const wrong = expected.findIndex((value, index) => !(Math.abs(actual[index] - value) <= 1e-3 * largest));
  if (wrong >= 0) throw new Error(`${name}: value ${wrong} is ${actual[wrong]} on the GPU, and ${expected[wrong]} on the CPU.`);
}

/** The best time, within a few seconds, to read so many tokens and pick the next. */
async function bestMs(model: Awaited<ReturnType<typeof madeUpModel>>, position: number, tokens: number): Promise<number> {
  let best = Infinity;
  for (let turn = 0, end = performance.now() + 2000; turn < 2 || performance.now() < end; turn++) {
    const start = performance.now();
    model.position = position;
    await tidy(() => halfmat.topk(model.forward(Array.from({ length: tokens }, (_, index) => index)), 1));
    best = Math.min(best, performance.now() - start);
  }
  return best;
}

const { reason, gpuDevice } = await init({ device: "webgpu" });
console.log(`${reason}\nAdapter: ${gpuDevice?.adapterInfo.description}`);
for (const [name, compute] of kernels()) await check(name, () => tidy(() => compute().data()));
await check("topk", () => tidy(() => halfmat.topk(random([3, 49152]), 50).then(({ values }) => values)));
console.log("Every kernel matches the CPU. Times for a model with the shape of SmolLM2 135M:");

const rows = [];
for (const dtype of ["bfloat16", "q16", "q8"] as const) {
  for (const device of ["wasm", "webgpu"] as const) {
    await init({ device });
    const model = await madeUpModel(dtype);
    rows.push({ dtype, device, "64-token prompt, ms": +(await bestMs(model, 0, 64)).toPrecision(3), "step, ms": +(await bestMs(model, 64, 1)).toPrecision(3) });
    model.dispose();
  }
}
console.table(rows);
gpuDevice?.destroy();
