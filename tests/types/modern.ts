// What must also compile where the Float16Array, disposal and WebGPU type libraries are present.
import { cast, init, tensor } from "halfmat";

export async function use() {
  const device: GPUDevice | undefined = (await init()).gpuDevice;
  const halves: Float16Array = cast([1], "float16", { out: new Float16Array(1) });
  using x = tensor(halves);
  const buffer: GPUBuffer = x.gpuView().buffer;
  // @ts-expect-error a buffer is no device, so neither is `any`
  const wrong: GPUDevice = x.gpuView().buffer;
  return { device, buffer, wrong };
}
