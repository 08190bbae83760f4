import { choice, MAX_RANK, NONE, optionalChoice, readOptions, saturation } from "./arguments.js";
import { elementsOf } from "./arrays.js";
import { release } from "./cells.js";
import { FLOAT32, FLOAT_TYPES } from "./dtypes.js";
import { guard, invalid, refuse, show } from "./errors.js";
import { core, passShape, runtime } from "./runtime.js";
import { DEVICES, optionalHandle, type ResultOptions, Tensor } from "./tensor.js";
import type { Device, DType, FloatType, NestedNumbers, Saturate, TypedArray } from "./types.js";
import { upload } from "./upload.js";

export interface TensorOptions extends ResultOptions {
  /** By default that of the nested arrays or of `out`, or else one axis. */
  shape?: readonly number[];
  /** How to read the data, as in `cast`. */
  from?: DType;
  device?: Device;
  saturate?: Saturate;
}

/** @internal */
export function wantsGpu(device: unknown): boolean {
  return device === undefined ? runtime().onGpu : choice("device", device, DEVICES) === 1;
}

/** Nested arrays as their numbers in order, and their shape. */
function flatten(nested: unknown): [values: unknown[], shape: number[]] {
  const shape: number[] = [];
  for (let first = nested; Array.isArray(first); first = first[0]) {
    if (shape.push(first.length) > MAX_RANK) invalid("data", nested, `nest arrays at most ${MAX_RANK} deep`);
  }
  const values: unknown[] = [];
  const walk = (item: unknown, axis: number): void => {
    if (axis === shape.length ? Array.isArray(item) : !Array.isArray(item) || item.length !== shape[axis]) {
      refuse("shape-mismatch", `${show(item)} does not fit the data's shape ${show(shape)}; make all rows alike`);
    }
    if (axis === shape.length) values.push(item);
    else for (const member of item as unknown[]) walk(member, axis + 1);
  };
  walk(nested, 0);
  return [values, shape];
}

const TENSOR_OPTIONS = ["shape", "dtype", "from", "device", "saturate", "out"] as const;

/**
 * Copies values into a tensor. It stores the source's type if that is a float type, and float32 otherwise.
 * Without `saturate`, a finite value that would become infinite is an error.
 */
export function tensor(data: TypedArray | NestedNumbers, options?: TensorOptions): Tensor {
  return guard("tensor", () => {
    const { shape, dtype, from, device, saturate, out } = readOptions(options, TENSOR_OPTIONS);
    const outHandle = optionalHandle("out", out);
    const onGpu = wantsGpu(device === undefined ? out?.device : device);
    const nested = typeof data === "number" || (Array.isArray(data) && Array.isArray(data[0])) ? flatten(data) : undefined;
    const source = elementsOf(nested ? nested[0] : data, from);
    let stored = optionalChoice("dtype", dtype === undefined ? out?.dtype : dtype, FLOAT_TYPES);
    if (stored === NONE) stored = Math.min(source.dtype, FLOAT32);
    const lengths = shape !== undefined ? shape : (nested?.[1] ?? out?.shape ?? [source.count]);
    const made = upload(source, lengths, stored, onGpu, saturation(saturate), outHandle);
    if (out === undefined) return Tensor.of(made);
    // `out` changes only once all the data has been accepted.
    try {
      core().cast(made.handle, 0, NONE, optionalHandle("out", out));
      return out;
    } finally {
      release(made);
    }
  });
}

/** A tensor of zeros, float32 by default. */
export function zeros(shape: readonly number[], options?: { dtype?: FloatType; device?: Device }): Tensor {
  return guard("zeros", () => {
    const { dtype = "float32", device } = readOptions(options, ["dtype", "device"]);
    return Tensor.adopt(core().zeros(passShape(shape), choice("dtype", dtype, FLOAT_TYPES), wantsGpu(device)));
  });
}
