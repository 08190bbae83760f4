// Filling new tensors from JavaScript arrays.
import { NONE } from "./arguments.js";
import { copyIn, type Elements } from "./arrays.js";
import { adopt, type Cell, release } from "./cells.js";
import { sizeOf } from "./dtypes.js";
import { core, passShape, runtime, WINDOW_BYTES } from "./runtime.js";

/** A tensor that `write` must fill. `out`, if any, is only checked, and sets the dtype. */
export function beginUpload(count: number, shape: unknown, dtype: number, onGpu: boolean, out = NONE): Cell {
  return adopt(core().begin_upload(count, passShape(shape), dtype, onGpu, out));
}

/** Stores elements from position `offset` on. Every part but the last has an even count. */
export function write({ handle, dtype, onGpu }: Cell, offset: number, source: Elements, saturate: number): void {
  const { core, window } = runtime();
  const address = source.dtype === dtype && saturate === 0 ? core.address_of(handle) : 0;
  if (address !== 0) return copyIn(source, 0, source.count, address + offset * sizeOf(dtype));
  // Each write to the GPU has a fixed cost; on wasm a smaller part stays in the cache.
  const step = WINDOW_BYTES / sizeOf(source.dtype) / (onGpu ? 1 : 8);
  for (let start = 0; start < source.count; start += step) {
    const count = Math.min(step, source.count - start);
    copyIn(source, start, count, window);
    core.write_window(handle, offset + start, count, source.dtype, saturate);
  }
}

export function upload(source: Elements, shape: unknown, dtype: number, onGpu: boolean, saturate: number, out = NONE): Cell {
  const cell = beginUpload(source.count, shape, dtype, onGpu, out);
  try {
    write(cell, 0, source, saturate);
    return cell;
  } catch (thrown) {
    release(cell);
    throw thrown;
  }
}
