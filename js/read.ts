// Copying tensors out to JavaScript arrays.
import { NONE } from "./arguments.js";
import { bytesOf, convert } from "./arrays.js";
import { type Cell, liveHandle, withTemporary } from "./cells.js";
import { FLOAT32, isQuantized, sizeOf, STORED_TYPES } from "./dtypes.js";
import { explain, refuse } from "./errors.js";
import { core, heap, withWords } from "./runtime.js";
import { waitForGpu } from "./waiting.js";

type Values = Float32Array | Uint16Array | Uint32Array;

/** It gets some of a tensor's stored bytes, from this element on. They are valid only during the call. */
type Consumer<T> = (bytes: Uint8Array, start: number) => T;

/** Read-only weights are read this many elements at a time, which as float32 fit any device's buffers. */
const PART_ELEMENTS = 1 << 22;

/** What `consume` makes of a plain tensor's bytes. On wasm it runs at once. */
function readTensor<T>(cell: Cell, start: number, consume: Consumer<T>): T | Promise<T> {
  const handle = liveHandle("the tensor", cell);
  if (cell.onGpu) return waitForGpu<T>(core().read_gpu(handle, (bytes: Uint8Array) => consume(bytes, start)));
  const address = core().address_of(handle);
  if (address === 0) return withTemporary(core().copy(handle, 0, NONE, NONE), (dense) => readTensor(dense, start, consume));
  const end = address + cell.size * sizeOf(cell.dtype);
  return consume(heap(end).bytes.subarray(address, end), start);
}

/** Captures a tensor's bytes at once, in one part or several. Those of quantised weights are float32 values. */
export async function readStored<T>(call: string, cell: Cell, consume: Consumer<T>): Promise<T[]> {
  try {
    if (!cell.isWeights) return [await readTensor(cell, 0, consume)];
    const [handle, [rows, columns]] = [liveHandle("the tensor", cell), cell.shape];
    const [step, parts] = [Math.ceil(PART_ELEMENTS / columns), [] as (T | Promise<T>)[]];
    for (let first = 0; first < rows && columns > 0; first += step) {
      const numbers = new Uint32Array(Math.min(step, rows - first)).map((_, index) => first + index);
      const part = withWords(numbers, () => core().take(handle, numbers.length, Math.min(cell.dtype, FLOAT32), NONE));
      parts.push(withTemporary(part, (part) => readTensor(part, first * columns, consume)));
      // If a later part throws, nobody waits for this one.
      Promise.resolve(parts.at(-1)).catch(() => {});
    }
    return await Promise.all(parts);
  } catch (thrown) {
    throw explain(call, thrown);
  }
}

/** Captures a tensor's values or bit patterns at once, and delivers them when its device has them. */
export function read(call: string, cell: Cell, asBits: boolean): Promise<Values> {
  try {
    const [handle, { size }, dtype] = [liveHandle("the tensor", cell), cell, Math.min(cell.dtype, FLOAT32)];
    // The commonest read, in as few steps as can be.
    const address = cell.dtype === FLOAT32 && !asBits ? core().address_of(handle) : 0;
    if (address !== 0) return Promise.resolve(heap(address + size * 4).floats.slice(address >>> 2, (address >>> 2) + size));

    if (asBits && isQuantized(cell.dtype)) refuse("unsupported", `the layout of a ${STORED_TYPES[cell.dtype]} tensor is private; use data(), or cast(x, "float32") it first`);
    const values = new (!asBits ? Float32Array : dtype === FLOAT32 ? Uint32Array : Uint16Array)(size);
    const fill: Consumer<void> = (data, start) => {
      const count = data.length / sizeOf(dtype);
      const target = bytesOf(values.subarray(start, start + count));
      if (asBits || dtype === FLOAT32) target.set(data);
      else convert({ data, dtype, count }, FLOAT32, 0, target);
    };
    return readStored(call, cell, fill).then(() => values);
  } catch (thrown) {
    return Promise.reject(explain(call, thrown));
  }
}

/** The bytes of a q8 tensor's integers and of its scales, both row-major. */
export function readQ8(cell: Cell): Promise<[Uint8Array, Uint8Array]> {
  const reading = core().read_q8(liveHandle("the tensor", cell));
  return cell.onGpu ? waitForGpu(reading) : reading;
}

/** The first few values of a plain wasm tensor, as text. */
export function preview(cell: Cell): string {
  const SHOWN = 8;
  const firstOf = (part: Cell, axis: number): number[] => {
    const { handle, shape } = part;
    if (axis < 0) return withTemporary(core().copy(handle, 0, FLOAT32, NONE), (floats) => readTensor(floats, 0, (bytes) => [...new Float32Array(bytes.slice().buffer)]) as number[]);
    const needed = Math.ceil(SHOWN / shape.slice(axis + 1).reduce((size, length) => size * length, 1));
    return withTemporary(core().slice(handle, axis, 0, Math.min(shape[axis], needed)), (smaller) => firstOf(smaller, axis - 1));
  };
  const values = firstOf(cell, cell.shape.length - 1).slice(0, SHOWN).map((value) => Number(value.toPrecision(6)));
  return `[${values.join(", ")}${cell.size > SHOWN ? ", …" : ""}]`;
}
