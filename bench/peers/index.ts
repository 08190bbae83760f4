// The peers' products, each on its fast path, with float32 or 8-bit weights: none of them takes bfloat16.
import * as jax from "@jax-js/jax";
import * as liteRt from "@litertjs/core";
import * as tfWasm from "@tensorflow/tfjs-backend-wasm";
import * as tf from "@tensorflow/tfjs-core";
import * as ort from "onnxruntime-web/wasm";
import { type Product, transposed } from "../data.ts";
import type { Contender } from "../timing.ts";
import { eightBitProductModel, productModel } from "./onnx-model.ts";
import * as tflite from "./tflite-model.ts";

function startOnnx(threads: number): void {
  ort.env.wasm.wasmPaths = "/bench/node_modules/onnxruntime-web/dist/";
  ort.env.wasm.numThreads = threads;
}

let liteRtThreads = 1;

const claimCores = (value: number) => Object.defineProperty(navigator, "hardwareConcurrency", { value, configurable: true });

/** jax-js takes one thread for each core where memory can be shared, and the page's own where it cannot. */
export async function startPeers(threads: number): Promise<void> {
  startOnnx(threads);
  tfWasm.setWasmPaths("/bench/node_modules/@tensorflow/tfjs-backend-wasm/dist/");
  // TensorFlow.js takes at most half of the cores that it is told of.
  claimCores(2 * threads);
  tfWasm.setThreadsCount(threads);
  tf.enableProdMode();
  if (!(await tf.setBackend("wasm"))) throw new Error("TensorFlow.js did not start on wasm");
  if (tfWasm.getThreadsCount() !== threads) throw new Error(`TensorFlow.js runs ${tfWasm.getThreadsCount()} threads`);
  if (threads === 1 && typeof SharedArrayBuffer !== "undefined") throw new Error("jax-js would use workers on this page");
  claimCores(threads);
  await liteRt.loadLiteRt("/bench/node_modules/@litertjs/core/wasm/", { threads: threads > 1 });
  liteRtThreads = threads;
  await jax.init("wasm");
  jax.defaultDevice("wasm");
}

const named = (name: string, eightBit: boolean) => (eightBit ? ({ name: `${name} int8`, league: "8-bit", isLossy: true } as const) : { name });

export async function onnxProduct({ x, xShape, weights, wShape }: Product, eightBit = false): Promise<Contender> {
  const session = await ort.InferenceSession.create((eightBit ? eightBitProductModel : productModel)(xShape, wShape, weights));
  const run = async () => (await session.run({ x: new ort.Tensor(x, xShape) })).y.data;
  return { ...named("onnxruntime-web", eightBit), role: "peer", run, dispose: () => session.release() };
}

async function liteRtProduct(product: Product, eightBit = false): Promise<Contender> {
  const model = await liteRt.loadAndCompile(tflite.productModel(product, eightBit), { accelerator: "wasm", cpuOptions: { numThreads: liteRtThreads } });
  const run = async () => {
    const input = new liteRt.Tensor(product.x, product.xShape);
    const [output] = await model.run(input);
    const values = output.toTypedArray();
    input.delete();
    output.delete();
    return values;
  };
  return { ...named("LiteRT.js", eightBit), role: "peer", run, dispose: () => model.delete() };
}

/** Untransposed, to stay on XNNPACK, and without `tidy`, which would walk the result. */
function tfjsProduct({ x, xShape, weights, wShape }: Product): Contender {
  const w = tf.tensor(weights, wShape);
  const run = () => {
    const a = tf.tensor(x, xShape);
    const y = tf.matMul(a, w);
    const values = y.dataSync();
    a.dispose();
    y.dispose();
    return values;
  };
  return { name: "TensorFlow.js", role: "peer", run, dispose: () => w.dispose() };
}

/** Compiled, with the weights as `[n, k]`, which is twice as fast there. */
export function jaxProduct({ x, xShape, weights, wShape }: Product): Contender {
  const [k, n] = wShape.slice(-2);
  const w = jax.numpy.array(transposed(weights, k, n), { shape: [...wShape.slice(0, -2), n, k] });
  const multiply = jax.jit((a: jax.numpy.Array, b: jax.numpy.Array) => jax.numpy.matmul(a, jax.numpy.swapaxes(b, -1, -2)));
  const run = () => multiply(jax.numpy.array(x, { shape: xShape }), w.ref).data();
  return { name: "jax-js", role: "peer", run, dispose: () => (w.dispose(), multiply.dispose()) };
}

export async function peerProducts(product: Product): Promise<Contender[]> {
  return [await onnxProduct(product), tfjsProduct(product), jaxProduct(product), await liteRtProduct(product)];
}

/** Int8 weights, with activations that each call rounds to 8 bits. */
export async function eightBitPeerProducts(product: Product): Promise<Contender[]> {
  return [await onnxProduct(product, true), await liteRtProduct(product, true)];
}
