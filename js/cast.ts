import { choice, readOptions, saturation } from "./arguments.js";
import { castArray, type CastOptions } from "./array-casts.js";
import { STORED_TYPES } from "./dtypes.js";
import { guard } from "./errors.js";
import { core } from "./runtime.js";
import { handleOf, isTensor, optionalHandle, Tensor } from "./tensor.js";
import type { ArrayOf, DType, Saturate, StoredType, TypedArray } from "./types.js";

/** Rounds a tensor to another type, on its own device. */
export function cast(x: Tensor, to: StoredType, options?: { saturate?: Saturate; out?: Tensor }): Tensor;
/** Converts an array into `out`, with one rounding, to nearest even. */
export function cast<Out extends TypedArray>(data: TypedArray | readonly number[], to: DType, options: CastOptions & { out: Out }): Out;
/** Converts an array with one rounding, to nearest even. Halves come back as bit patterns. */
export function cast<To extends DType>(data: TypedArray | readonly number[], to: To, options?: CastOptions & { out?: ArrayOf[To] }): ArrayOf[To];
export function cast(data: unknown, to: DType | StoredType, options?: object): Tensor | TypedArray {
  return guard("cast", () => {
    if (!isTensor(data)) return castArray(data as TypedArray, to as DType, options);
    const { saturate, out } = readOptions<{ saturate?: Saturate; out?: Tensor }>(options, ["saturate", "out"]);
    const handle = core().cast(handleOf("x", data), saturation(saturate), choice("to", to, STORED_TYPES), optionalHandle("out", out));
    return out ?? Tensor.adopt(handle);
  });
}
