// Filling new tensors from JavaScript arrays.
import { NONE } from "./arguments.js";
import { copyIn, type Elements } from "./arrays.js";
import { adopt, type Cell, release } from "./cells.js";
import { isQuantized, sizeOf } from "./dtypes.js";
import { core, heap, passShape, WINDOW_BYTES, withWindow } from "./runtime.js";

/** A tensor that `write` must fill. `out`, if any, is only checked, and sets the dtype. */
export function beginUpload(count: number, shape: unknown, dtype: number, onGpu: boolean, out = NONE): Cell {
  return adopt(core().begin_upload(count, passShape(shape), dtype, onGpu, out));
}

/** Stores elements from position `offset` on. Every part but the last has an even count, or for quantising whole rows. */
export function write({ handle, dtype, onGpu, isWeights, shape }: Cell, offset: number, source: Elements, saturate: number): void {
  const address = source.dtype === dtype && saturate === 0 && !isWeights ? core().address_of(handle) : 0;
  if (address !== 0) return copyIn(source, 0, source.count, address + offset * sizeOf(dtype));
  // Each write to the GPU has a fixed cost; on wasm a smaller part stays in the cache.
  const [size, unit] = [sizeOf(source.dtype), isQuantized(dtype) ? Math.max(1, shape[1]) : 1];
  const step = Math.max(1, Math.floor(WINDOW_BYTES / size / (onGpu || isWeights ? 1 : 8) / unit)) * unit;
  withWindow(step * size, (window) => {
    for (let start = 0; start < source.count; start += step) {
      const count = Math.min(step, source.count - start);
      copyIn(source, start, count, window);
      core().write_window(handle, offset + start, count, source.dtype, saturate);
    }
  });
}

/** Fills a q8 tensor from the bytes of its row-major integers and scales. */
export function writeQ8({ handle, shape: [rows] }: Cell, integers: Uint8Array, scales: Uint8Array): void {
  if (integers.length === 0) return;
  const rowBytes = (integers.length + scales.length) / rows;
  const step = Math.max(1, Math.floor(WINDOW_BYTES / rowBytes));
  withWindow(step * rowBytes, (window) => {
    for (let first = 0; first < rows; first += step) {
      const count = Math.min(step, rows - first);
      const [ownScales, ownIntegers] = [scales, integers].map((all) => all.subarray(first * (all.length / rows), (first + count) * (all.length / rows)));
      const { bytes } = heap(window + step * rowBytes);
      bytes.set(ownScales, window);
      bytes.set(ownIntegers, window + ownScales.length);
      core().write_q8(handle, first, count, ownScales.length);
    }
  });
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
