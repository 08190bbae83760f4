// JavaScript arrays as sources and targets of casts.
import { choice } from "./arguments.js";
import { ARRAY_CLASSES, DTYPES, FLOAT16, FLOAT32, FLOAT64, sizeOf, UINT64 } from "./dtypes.js";
import { invalid, refuse } from "./errors.js";
import { heap, runtime, WINDOW_BYTES } from "./runtime.js";
import type { TypedArray } from "./types.js";

/** `count` elements of a dtype. `data` is a `Float32Array` of them, plain numbers, or else their bytes. */
export interface Elements {
  data: Float32Array | readonly number[] | Uint8Array;
  dtype: number;
  count: number;
}

/** The tag, not `instanceof`, so that arrays from other realms and polyfills count. */
export function className(value: unknown): string | undefined {
  const name = (value as Partial<TypedArray> | null | undefined)?.[Symbol.toStringTag];
  return name === "Uint8ClampedArray" ? "Uint8Array" : name;
}

/** An array whose buffer was transferred or shrunk looks empty, but its methods throw. */
export function bytesOf(array: ArrayBufferView): Uint8Array {
  try {
    if (array.byteLength === 0) (array as Partial<Uint8Array>).at?.(0);
    return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  } catch (cause) {
    refuse("invalid-argument", "an array is detached from its buffer, or out of its bounds; pass one that still has its data", cause);
  }
}

/** Whether an array of this class holds this dtype. */
export function holds(name: string | undefined, dtype: number): boolean {
  return name === ARRAY_CLASSES[dtype].name || (name === "Float16Array" && dtype === FLOAT16);
}

/** Reads a typed or plain array as the dtype that its class and `from` say. */
export function elementsOf(data: unknown, from: unknown): Elements {
  const isPlain = Array.isArray(data);
  const name = isPlain ? "Float64Array" : className(data);
  // A small Float32Array lives in the JavaScript heap, and asking for its buffer would move it out.
  if (name === "Float32Array" && from === undefined && (data as Float32Array).length > 0) {
    return { data: data as Float32Array, dtype: FLOAT32, count: (data as Float32Array).length };
  }
  // The last match among the integers, so that a Uint8Array is uint8 and not bool.
  let natural = UINT64;
  while (natural >= 0 && !holds(name, natural)) natural--;
  if (natural < 0) invalid("data", data, "pass a typed array or an array of numbers");
  if (from === undefined && name === "Uint16Array") {
    refuse("invalid-argument", `a Uint16Array could hold three things; set from to "float16", "bfloat16" or "uint16"`);
  }
  const dtype = from === undefined ? natural : choice("from", from, DTYPES);
  if (name !== "Uint8Array" && !holds(name, dtype)) {
    invalid("from", from, `the data holds ${DTYPES[natural]}, so leave from out, or pass raw bytes as a Uint8Array`);
  }
  if (isPlain) return { data, dtype, count: data.length };
  const bytes = bytesOf(data as TypedArray);
  if (bytes.length % sizeOf(dtype) !== 0) {
    refuse("invalid-argument", `${bytes.length} bytes are not whole ${DTYPES[dtype]} values; pass a multiple of ${sizeOf(dtype)}`);
  }
  return { data: bytes, dtype, count: bytes.length / sizeOf(dtype) };
}

/** Stops at anything but a number, and returns where. */
function copyNumbers(values: readonly unknown[], start: number, end: number, into: Float64Array, shift: number): number {
  for (let index = start; index < end; index++) {
    const value = values[index];
    if (typeof value !== "number") return index;
    into[index + shift] = value;
  }
  return end;
}

/** Copies `count` elements from `start` on to an address in wasm memory. */
export function copyIn({ data, dtype, count: total }: Elements, start: number, count: number, address: number): void {
  const size = sizeOf(dtype);
  const { bytes, floats, doubles } = heap(address + count * size + 1);
  if (dtype === FLOAT64 && Array.isArray(data)) {
    const end = copyNumbers(data, start, start + count, doubles, (address >>> 3) - start);
    if (end < start + count) invalid(`element ${end}`, data[end], "pass only numbers");
  } else if (data.length === total && dtype === FLOAT32) {
    floats.set(count === total ? data : (data as Float32Array).subarray(start, start + count), address >>> 2);
  } else {
    bytes.set(count === total ? data : (data as Uint8Array).subarray(start * size, (start + count) * size), address);
  }
}

/** Where converted elements start in the window. */
const RESULTS = WINDOW_BYTES / 2 + 2048;

/** Elements for each pass through the window, which then stay in the second-level cache. */
export const STEP = 16 * 1024;

/** As many as the window holds, so that there is work to share out. */
const THREADED_STEP = 63 * 1024;

/** Converts elements into `target`, a window at a time, so that wasm memory does not grow with the input. */
export function convert(source: Elements, to: number, saturate: number, target: Uint8Array): void {
  const { core, window, threads } = runtime();
  const size = sizeOf(to);
  let start = 0;
  do {
    const count = Math.min(threads > 1 ? THREADED_STEP : STEP, source.count - start);
    copyIn(source, start, count, window);
    core.cast_window(count, source.dtype, to, saturate, RESULTS);
    target.set(heap(window + WINDOW_BYTES).bytes.subarray(window + RESULTS, window + RESULTS + count * size), start * size);
    start += count;
  } while (start < source.count);
}
