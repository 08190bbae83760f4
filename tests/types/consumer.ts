// A program that must compile under `strict` with any set of type libraries.
import { HalfmatError, type Device, type DType, type FloatType, type Info, type Saturate, type Tensor } from "halfmat";
import { add, attention, cast, init, layerNorm, loadSafetensors, matmul, saveSafetensors, sum, tensor, tidy, topk } from "halfmat";
import { cast as castArray, f16round } from "halfmat/cast";
import { loadLanguageModel } from "halfmat/models";

export async function use(device: Device, dtype: FloatType, from: DType, saturate: Saturate) {
  const info: Info = await init({ device, threads: 2 });
  const bits: Uint16Array = cast(new Float32Array([1]), "bfloat16", { saturate });
  const floats: Float32Array = cast(bits, "float32", { from });
  const x: Tensor = cast(tensor([[1, 2]], { dtype: info.halfType }), dtype);
  const [y] = tidy(() => [sum(add(matmul(x, x, { transposeB: true, activation: "gelu" }), 1), { axis: [0], keepDims: true })] as const);
  const values: Float32Array = await attention(y, y, y, { causal: true }).data();
  const indices: Int32Array = (await topk(x, 1)).indices;
  const size: number = (await saveSafetensors(await loadSafetensors("model.safetensors", { onProgress: (loaded, total) => loaded / total }))).size;

  const [first, second]: [Float32Array, number] = await tidy(() => Promise.all([x.data(), x.item()]));
  const read: Float32Array = await tidy(() => add(x, second).data().then(() => first));
  const rounded: number = f16round(castArray(read, "float8_e5m2")[0]);
  const pieces: AsyncIterable<string> = (await loadLanguageModel("a/b", { dtype: "q8" })).generate([{ role: "user", content: "hi" }]);

  // @ts-expect-error an async function would outlast its tensors
  void tidy(async () => await x.data());
  // @ts-expect-error a tensor holds only float types
  cast(x, "int8");
  // @ts-expect-error an unknown option
  matmul(x, x, { transposeC: true });
  // @ts-expect-error eps is required
  layerNorm(x, x, x, {});
  return { floats, values, indices, size, rounded, pieces };
}

export const isLost = (error: unknown) => error instanceof HalfmatError && error.code === "device-lost";
