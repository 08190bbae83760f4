// The time from importing a library to its first product, in a page that has loaded neither.
import { productModel } from "./peers/onnx-model.ts";

const ONNX_FOLDER = "/bench/node_modules/onnxruntime-web/dist/";
const values = new Float32Array([1, 2, 3, 4]);

const FIRST_PRODUCT: Record<string, () => Promise<ArrayLike<unknown>>> = {
  async halfmat() {
    const { init, matmul, tensor } = await import("halfmat");
    await init({ device: "wasm" });
    const x = tensor(values, { shape: [2, 2], dtype: "bfloat16" });
    return matmul(x, x).data();
  },
  async "onnxruntime-web"() {
    const ort: typeof import("onnxruntime-web/wasm") = await import(`${ONNX_FOLDER}ort.wasm.bundle.min.mjs`);
    const session = await ort.InferenceSession.create(productModel([2, 2], [2, 2], values));
    return (await session.run({ x: new ort.Tensor(values, [2, 2]) })).y.data;
  },
};

export async function firstResultMs(library: string): Promise<number> {
  const start = performance.now();
  const product = await FIRST_PRODUCT[library]();
  if (product[3] !== 22) throw new Error(`${library} gave ${product[3]}, not 22`);
  return performance.now() - start;
}
