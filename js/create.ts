import { choice, MAX_RANK, NONE, optionalChoice, readOptions, saturation } from "./arguments.js";
import { bytesOf, className, type Elements, elementsOf } from "./arrays.js";
import { release } from "./cells.js";
import { FLOAT32, FLOAT_TYPES, isQuantized, sizeOf, STORED_TYPES } from "./dtypes.js";
import { guard, invalid, refuse, show } from "./errors.js";
import { core, passShape, runtime } from "./runtime.js";
import { DEVICES, optionalHandle, Tensor } from "./tensor.js";
import type { Device, DType, FloatType, NestedData, Saturate, StoredType, TypedArray } from "./types.js";
import { upload } from "./upload.js";

export interface TensorOptions {
  /** The type to store. A quantised one needs two axes. */
  dtype?: StoredType;
  /** A tensor or view of the data's shape, to write to and return. */
  out?: Tensor;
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

const isTyped = (item: unknown): item is TypedArray => /Array$/.test(className(item) ?? "");

/** Nested arrays as their elements in order, and their shape. The innermost are all plain, or all of one typed class. */
function flatten(nested: unknown, from: unknown): [Elements, shape: number[]] {
  const shape: number[] = [];
  let first = nested;
  for (; Array.isArray(first); first = first[0]) {
    if (shape.push(first.length) > MAX_RANK) invalid("data", nested, `nest arrays at most ${MAX_RANK} deep`);
  }
  const [depth, row, leaves] = [shape.length, isTyped(first) ? elementsOf(first, from) : undefined, [] as unknown[]];
  if (row) shape.push(row.count);
  const fitsLeaf = (item: unknown) => (row ? className(item) === className(first) && elementsOf(item, from).count === row.count : !Array.isArray(item) && !isTyped(item));
  const walk = (item: unknown, axis: number): void => {
    if (axis === depth ? !fitsLeaf(item) : !Array.isArray(item) || item.length !== shape[axis]) {
      refuse("shape-mismatch", `a row is ${show(item)}, unlike the first, which gives the shape ${show(shape)}; make all rows alike`);
    }
    if (axis === depth) leaves.push(item);
    else for (const member of item as unknown[]) walk(member, axis + 1);
  };
  walk(nested, 0);
  if (!row) return [elementsOf(leaves, from), shape];
  const rowBytes = row.count * sizeOf(row.dtype);
  const data = new Uint8Array(leaves.length * rowBytes);
  leaves.forEach((leaf, index) => data.set(bytesOf(leaf as TypedArray), index * rowBytes));
  return [{ data, dtype: row.dtype, count: leaves.length * row.count }, shape];
}

const TENSOR_OPTIONS = ["shape", "dtype", "from", "device", "saturate", "out"] as const;

/**
 * Copies values into a tensor. It stores the source's type if that is a float type, and float32 otherwise.
 * Without `saturate`, a finite value that would become infinite is an error.
 */
export function tensor(data: NestedData, options?: TensorOptions): Tensor {
  return guard("tensor", () => {
    const { shape, dtype, from, device, saturate, out } = readOptions(options, TENSOR_OPTIONS);
    const outHandle = optionalHandle("out", out);
    const onGpu = wantsGpu(device === undefined ? out?.device : device);
    const isNested = typeof data === "number" || (Array.isArray(data) && typeof data[0] === "object");
    const [source, ownShape] = isNested ? flatten(data, from) : [elementsOf(data, from)];
    let stored = optionalChoice("dtype", dtype === undefined ? out?.dtype : dtype, STORED_TYPES);
    if (out !== undefined && isQuantized(stored)) refuse("unsupported", `a ${STORED_TYPES[stored]} tensor is read-only; make a new one, or cast(x, "float32") it first`);
    if (stored === NONE) stored = Math.min(source.dtype, FLOAT32);
    const lengths = shape !== undefined ? shape : (ownShape ?? out?.shape ?? [source.count]);
    const made = upload(source, lengths, stored, onGpu, saturation(saturate), outHandle);
    if (out === undefined) return Tensor.of(made);
    // `out` changes only once all the data has been accepted.
    try {
      core().copy(made.handle, 0, NONE, optionalHandle("out", out));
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
