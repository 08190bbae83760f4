import { integer, MAX_LENGTH, readOptions } from "./arguments.js";
import { bytesOf, className } from "./arrays.js";
import { guard, invalid } from "./errors.js";
import { core, withWords } from "./runtime.js";
import { handleOf, produce, type ResultOptions, type Tensor } from "./tensor.js";
import type { Float16ArrayLike, TypedArray } from "./types.js";

const OPTIONS = ["dtype", "out"] as const;

/** A contiguous copy, of the same dtype by default. */
export function copy(x: Tensor, options?: ResultOptions): Tensor {
  return guard("copy", () => produce(readOptions(options, OPTIONS), (dtype, out) => core().copy(handleOf("x", x), 0, dtype, out)));
}

/** Joins tensors along an axis, the first by default. The result has their dtype, or float32 if they differ. */
export function concat(tensors: readonly Tensor[], options?: ResultOptions & { axis?: number }): Tensor {
  return guard("concat", () => {
    const given = readOptions(options, ["axis", ...OPTIONS]);
    const { axis = 0 } = given;
    if (!Array.isArray(tensors)) invalid("tensors", tensors, "pass an array of tensors");
    const handles = Array.from(tensors, (tensor) => handleOf("one of the tensors", tensor));
    return produce(given, (dtype, out) => withWords(handles, () => core().concat(handles.length, integer("axis", axis), dtype, out)));
  });
}

export type Rows = readonly number[] | Exclude<TypedArray, Float16ArrayLike | Float32Array | Float64Array>;

function rowNumbers(rows: Rows): Uint32Array {
  if (!Array.isArray(rows) && !/^(Big)?(Int|Uint)\d+Array$/.test(className(rows) ?? "")) {
    invalid("rows", rows, "pass an array of whole numbers, or an integer typed array");
  }
  if (rows.length === 0 && ArrayBuffer.isView(rows)) bytesOf(rows);
  const numbers = new Uint32Array(rows.length);
  for (let index = 0; index < rows.length; index++) {
    const given = rows[index];
    const row = integer("a row", typeof given === "bigint" ? Number(given) : given, 0);
    numbers[index] = row <= MAX_LENGTH ? row : invalid("a row", given, "use rows that the table has");
  }
  return numbers;
}

/** The given rows of a table, as float32 by default, so that activations don't inherit a half type. */
export function take(table: Tensor, rows: Rows, options?: ResultOptions): Tensor {
  return guard("take", () => {
    const [numbers, handle] = [rowNumbers(rows), handleOf("table", table)];
    return produce(readOptions(options, OPTIONS), (dtype, out) => withWords(numbers, () => core().take(handle, numbers.length, dtype, out)));
  });
}
