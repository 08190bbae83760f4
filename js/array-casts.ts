// Casts of arrays and numbers, which both entries export.
import { choice, readOptions, saturation } from "./arguments.js";
import { bytesOf, className, convert, copyIn, type Elements, elementsOf, holds, STEP } from "./arrays.js";
import { ARRAY_CLASSES, DTYPES, FLOAT8_TYPES, sizeOf } from "./dtypes.js";
import { explain, guard, invalid, refuse } from "./errors.js";
import { core, runtime, windowHeap } from "./runtime.js";
import type { ArrayOf, DType, Float8Type, HalfType, Saturate, TypedArray } from "./types.js";

export interface CastOptions {
  /** How to read the data. A `Uint16Array` needs it, and with it a `Uint8Array` is raw little-endian bytes. */
  from?: DType;
  saturate?: Saturate;
}

/** Whether writing `target` part by part could overwrite elements that are yet to be read. */
function overlaps({ data }: Elements, target: Uint8Array): boolean {
  if (!ArrayBuffer.isView(data) || data.buffer !== target.buffer) return false;
  return data.byteOffset < target.byteOffset + target.length && target.byteOffset < data.byteOffset + data.byteLength;
}

const ARRAY_OPTIONS = ["from", "saturate", "out"] as const;

function convertArray(data: unknown, to: unknown, options?: CastOptions & { out?: TypedArray }): TypedArray {
  core();
  const { from, saturate, out } = readOptions(options, ARRAY_OPTIONS);
  const [source, dtype, mode] = [elementsOf(data, from), choice("to", to, DTYPES), saturation(saturate)];
  if (out !== undefined && !holds(className(out), dtype)) invalid("out", out, `for ${DTYPES[dtype]} pass a ${ARRAY_CLASSES[dtype].name}`);
  const result = out ?? new ARRAY_CLASSES[dtype](source.count);
  const target = bytesOf(result);
  if (target.length !== source.count * sizeOf(dtype)) {
    refuse("shape-mismatch", `out has ${result.length} elements; give it ${source.count}`);
  }
  if (out !== undefined && source.count > STEP) {
    if (overlaps(source, target)) source.data = source.data.slice();
    // A bad element must be found before `out` changes.
    const bad = Array.isArray(data) ? data.findIndex((value) => typeof value !== "number") : -1;
    if (bad >= 0) copyIn(source, bad, 1, runtime().window);
  }
  convert(source, dtype, mode, target);
  return result;
}

/** Converts an array into `out`, with one rounding, to nearest even. */
export function castArray<Out extends TypedArray>(data: TypedArray | readonly number[], to: DType, options: CastOptions & { out: Out }): Out;
/** Converts an array with one rounding, to nearest even. Halves come back as bit patterns. */
export function castArray<To extends DType>(data: TypedArray | readonly number[], to: To, options?: CastOptions & { out?: ArrayOf[To] }): ArrayOf[To];
export function castArray(data: unknown, to: DType, options?: object): TypedArray {
  return guard("cast", () => convertArray(data, to, options));
}

/** What a cast would do. */
export interface Inspection {
  /** Finite values that become infinite, or NaN in `float8_e4m3fn`. */
  overflow: number;
  /** Nonzero values that become zero. */
  underflow: number;
  /** Finite values that change, the two kinds above included. */
  inexact: number;
  nan: number;
  infinite: number;
  /** The largest absolute error among finite results. */
  maxError: number;
}

/** Counts what casting to a half or an 8-bit float would lose. */
export function inspect(data: TypedArray | readonly number[], to: HalfType | Float8Type, options?: { from?: DType }): Inspection {
  return guard("inspect", () => {
    const { core, window } = runtime();
    choice("to", to, ["float16", "bfloat16", ...FLOAT8_TYPES]);
    const [source, dtype] = [elementsOf(data, readOptions(options, ["from"]).from), DTYPES.indexOf(to)];
    const found = { overflow: 0, underflow: 0, inexact: 0, nan: 0, infinite: 0, maxError: 0 };
    for (let start = 0; start < source.count; start += STEP) {
      const count = Math.min(STEP, source.count - start);
      copyIn(source, start, count, window);
      core.inspect_window(count, source.dtype, dtype);
      const [{ doubles }, at] = [windowHeap(), window >>> 3];
      (["overflow", "underflow", "inexact", "nan", "infinite"] as const).forEach((key, index) => (found[key] += doubles[at + index]));
      found.maxError = Math.max(found.maxError, doubles[at + 5]);
    }
    return found;
  });
}

const number = (x: unknown): number => (typeof x === "number" ? x : invalid("x", x, "pass a number"));

/** The nearest float16 value, as `Math.fround` gives the nearest float32. */
export function f16round(x: number): number {
  try {
    return core().round_float16(number(x));
  } catch (thrown) {
    throw explain("f16round", thrown);
  }
}

/** The nearest bfloat16 value, as `Math.fround` gives the nearest float32. */
export function bf16round(x: number): number {
  try {
    return core().round_bfloat16(number(x));
  } catch (thrown) {
    throw explain("bf16round", thrown);
  }
}
