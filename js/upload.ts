// Filling new tensors from JavaScript arrays.
import { NONE } from "./arguments.js";
import { copyIn, type Elements } from "./arrays.js";
import { sizeOf } from "./dtypes.js";
import { core, passShape, runtime, WINDOW_BYTES } from "./runtime.js";
import { handleOf, Tensor } from "./tensor.js";

/** A tensor that `write` must fill. `out`, if any, is only checked, and sets the dtype. */
export function beginUpload(count: number, shape: unknown, dtype: number, onGpu: boolean, out = NONE): Tensor {
  return Tensor.adopt(core().begin_upload(count, passShape(shape), dtype, onGpu, out));
}

/** Stores elements from position `offset` on, as `dtype`. Every part but the last has an even count. */
export function write(tensor: Tensor, dtype: number, offset: number, source: Elements, saturate: number): void {
  const { core, window } = runtime();
  const handle = handleOf("the tensor", tensor);
  const address = source.dtype === dtype && saturate === 0 ? core.address_of(handle) : 0;
  if (address !== 0) return copyIn(source, 0, source.count, address + offset * sizeOf(dtype));
  // Each write to the GPU has a fixed cost; on wasm a smaller part stays in the cache.
  const step = WINDOW_BYTES / sizeOf(source.dtype) / (tensor.device === "webgpu" ? 1 : 8);
  for (let start = 0; start < source.count; start += step) {
    const count = Math.min(step, source.count - start);
    copyIn(source, start, count, window);
    core.write_window(handle, offset + start, count, source.dtype, saturate);
  }
}

export function upload(source: Elements, shape: unknown, dtype: number, onGpu: boolean, saturate: number, out = NONE): Tensor {
  const tensor = beginUpload(source.count, shape, dtype, onGpu, out);
  try {
    write(tensor, dtype, 0, source, saturate);
    return tensor;
  } catch (thrown) {
    tensor.dispose();
    throw thrown;
  }
}
