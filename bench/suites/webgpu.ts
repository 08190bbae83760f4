// On one WebGPU adapter: the host's time for each operation, and on hardware whole products too.
import * as jax from "@jax-js/jax";
import { init, matmul, tensor, tidy } from "halfmat";
import * as ort from "onnxruntime-web/webgpu";
import { assertClose, type Product } from "../data.ts";
import { jaxProduct } from "../peers/index.ts";
import { productModel } from "../peers/onnx-model.ts";
import type { Case, Contender } from "../timing.ts";
import { checkProduct, makeProduct, ourProduct, STANDARD } from "./products.ts";

const STEPS = 200;
const SIDE = 16;

async function start(): Promise<void> {
  ort.env.wasm.wasmPaths = "/bench/node_modules/onnxruntime-web/dist/";
  await init({ device: "webgpu" });
  if (!(await jax.init("webgpu")).includes("webgpu")) throw new Error("jax-js found no adapter");
  jax.defaultDevice("webgpu");
}

/** Issues and submits a chain of small products. Waiting for the GPU, and the check, are left out of the time. */
function chain<T>(name: string, role: Contender["role"], issue: () => T | Promise<T>, read: (last: T) => Promise<ArrayLike<unknown>>): Contender {
  let last: T;
  const run = async () => void (last = await issue());
  return { name, role, run, after: async () => assertClose((await read(last))[STEPS % SIDE] as number, 1, 0, name) };
}

async function hostContenders(): Promise<Contender[]> {
  await start();
  // Each product moves the input's single 1 along by one place.
  const x = Float32Array.from({ length: SIDE }, (_, index) => +(index === 0));
  const weights = Float32Array.from({ length: SIDE * SIDE }, (_, index) => +(index % SIDE === (Math.floor(index / SIDE) + 1) % SIDE));
  const repeat = <T>(first: T, step: (value: T) => T) => Array.from({ length: STEPS }).reduce<T>(step, first);

  const w = tensor(weights, { shape: [SIDE, SIDE], dtype: "float16" });
  const issueOurs = () => {
    const last = tidy(() => repeat(tensor(x, { shape: [1, SIDE] }), (value) => matmul(value, w)));
    last.gpuView();
    return last;
  };
  const options = { executionProviders: ["webgpu"], preferredOutputLocation: "gpu-buffer" } as const;
  const session = await ort.InferenceSession.create(productModel([1, SIDE], [SIDE, SIDE], weights, STEPS), options);
  const jaxWeights = jax.numpy.array(weights, { shape: [SIDE, SIDE] });
  const jaxChain = jax.jit((first: jax.numpy.Array, matrix: jax.numpy.Array) => {
    const last = repeat(first, (value) => jax.numpy.matmul(value, matrix.ref));
    matrix.dispose();
    return last;
  });
  const issueJax = async () => {
    const last = jaxChain(jax.numpy.array(x, { shape: [1, SIDE] }), jaxWeights.ref);
    // Until something asks for the result, jax-js encodes nothing.
    await last.ref.gpuBuffer();
    return last;
  };
  return [
    chain("halfmat", "ours", issueOurs, (last) => last.data().finally(() => last.dispose())),
    chain("onnxruntime-web", "peer", async () => (await session.run({ x: new ort.Tensor(x, [1, SIDE]) })).y, (last) => last.getData(true)),
    chain("jax-js", "peer", issueJax, (last) => last.data()),
  ];
}

export const host = (): Case[] => [{ group: "WebGPU host time", name: `${STEPS} products`, contenders: hostContenders }];

/** Only for a hardware adapter: a software one's times say nothing about a GPU. */
export const webgpu = (): Case[] =>
  STANDARD.map((shape) => {
    let product: Product;
    const contenders = async (): Promise<Contender[]> => {
      const { device, reason } = await init({ device: "auto" });
      if (device !== "webgpu") throw new Error(`This suite needs a hardware GPU. ${reason}`);
      await start();
      const { x, xShape, weights, wShape } = (product = makeProduct(shape, { weights: "float16" }));
      const session = await ort.InferenceSession.create(productModel(xShape, wShape, weights), { executionProviders: ["webgpu"] });
      const run = async () => (await session.run({ x: new ort.Tensor(x, xShape) })).y.data;
      const onnx: Contender = { name: "onnxruntime-web", role: "peer", run, dispose: () => session.release() };
      return [ourProduct(product, "float16", true), ourProduct(product, "float16", false), onnx, jaxProduct(product)];
    };
    return { group: "WebGPU, float16 weights", name: shape.join("×"), contenders, check: (result, who) => checkProduct(product, result, who) };
  });
