/// <reference lib="esnext.disposable" preserve="true" />
import { choice, integer, NONE, optionalChoice } from "./arguments.js";
import { adopt, type Cell, liveHandle, release, scopes } from "./cells.js";
import { FLOAT_TYPES, STORED_TYPES } from "./dtypes.js";
import { explain, guard, invalid, refuse, show } from "./errors.js";
import { preview, read } from "./read.js";
import { core, passIntegers } from "./runtime.js";
import type { Device, FloatType, Fresh, NestedNumbers, Read, StoredType, WebGpuBuffer } from "./types.js";
import { waitForGpu } from "./waiting.js";

/** @internal */
export const DEVICES: readonly Device[] = ["wasm", "webgpu"];

// A tensor reaches its cell through a function. Proxies, deep copies and deep freezes all pass a function on as it is,
// so each of them stands for the same tensor, and ends with it. A private field would fail behind a proxy.
const CELL = Symbol();

/** Where a computed tensor goes. */
export interface ResultOptions {
  /** The type to round the result to. */
  dtype?: FloatType;
  /** A tensor or view of the result's shape, to write to and return. It may overlap an operand. */
  out?: Tensor;
}

/** A row-major array of floats on a device. Dispose of it when done, or make it inside `tidy`. */
export class Tensor {
  /** Survives minifying. @internal */
  static readonly name = "Tensor";
  declare readonly shape: readonly number[];
  declare readonly dtype: StoredType;
  declare readonly device: Device;
  declare readonly size: number;
  /** @internal */
  declare readonly [CELL]: () => Cell;

  private constructor(key: symbol, cell: Cell) {
    if (key !== CELL) guard("new Tensor", () => refuse("invalid-argument", "the class is not for calling; use tensor() or zeros()"));
    this.shape = cell.shape;
    this.dtype = STORED_TYPES[cell.dtype];
    this.device = cell.onGpu ? "webgpu" : "wasm";
    this.size = cell.size;
    this[CELL] = () => cell;
    if (scopes.length > 0) scopes[scopes.length - 1].push(cell);
  }

  /** Hands a cell to the user, and to the innermost `tidy`. @internal */
  static of(cell: Cell): Tensor {
    return new Tensor(CELL, cell);
  }

  /** Takes over the handle that the core has just described. @internal */
  static adopt(handle: number): Tensor {
    return new Tensor(CELL, adopt(handle));
  }

  /** A copy of the values as they are now, whatever the dtype. */
  data(): Read<Fresh<Float32Array>> {
    return read("data", this[CELL](), false) as Read<Fresh<Float32Array>>;
  }

  /** A copy of the stored bit patterns as they are now: a `Uint16Array` for a half type, and else a `Uint32Array`. */
  bits<Bits extends Uint16Array | Uint32Array = Fresh<Uint16Array> | Fresh<Uint32Array>>(): Read<Bits> {
    return read("bits", this[CELL](), true) as Read<Bits>;
  }

  /** The only value. */
  item(): Read<number>;
  async item(): Promise<number> {
    const cell = this[CELL]();
    guard("item", () => cell.size === 1 || refuse("shape-mismatch", `the tensor has shape ${show(cell.shape)}, not one value; use data() or toArray()`));
    return (await read("item", cell, false))[0];
  }

  /** The values as nested plain arrays, or as a number if there is no axis. */
  toArray<Nested extends NestedNumbers = NestedNumbers>(): Read<Nested>;
  async toArray<Nested extends NestedNumbers = NestedNumbers>(): Promise<Nested> {
    const [{ shape }, values] = [this[CELL](), await read("toArray", this[CELL](), false)];
    let next = 0;
    const nest = (axis: number): NestedNumbers => (axis === shape.length ? values[next++] : Array.from({ length: shape[axis] }, () => nest(axis + 1)));
    return nest(0) as Nested;
  }

  /** The dtype, shape and device. */
  toString(): string {
    return `Tensor(${this.dtype} ${show(this.shape)} on ${this.device}${this[CELL]().handle === NONE ? ", disposed" : ""})`;
  }

  /** A comparison such as `sum(x) > 5` would otherwise be silently false. @internal */
  valueOf(): never {
    return guard("valueOf", () => refuse("invalid-argument", `${this} is not a number; await its item() or data(), or use functions such as add and less`));
  }

  /** What Node's `console.log` shows. Values that are at hand are part of it. @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    const cell = this[CELL]?.();
    if (!cell) return "Tensor";
    return cell.handle === NONE || cell.onGpu || cell.isWeights ? String(this) : `${this} ${preview(cell)}`;
  }

  /** One length may be -1. The result is a view where strides allow, and otherwise a copy. */
  reshape(shape: readonly number[]): Tensor {
    return guard("reshape", () => Tensor.adopt(core().reshape(handleOf("the tensor", this), passIntegers("shape", shape))));
  }

  /** A view with its axes in this order, or by default with the last two swapped. */
  transpose(axes?: readonly number[]): Tensor {
    return guard("transpose", () =>
      Tensor.adopt(core().transpose(handleOf("the tensor", this), axes === undefined ? NONE : passIntegers("axes", axes))));
  }

  /** A view of the positions from `start` up to `end` along an axis. */
  slice(axis: number, start: number, end?: number): Tensor {
    return guard("slice", () => {
      const stop = end === undefined ? NaN : integer("end", end);
      return Tensor.adopt(core().slice(handleOf("the tensor", this), integer("axis", axis), integer("start", start), stop));
    });
  }

  /** A copy on a device. */
  to(device: Device): Read<Tensor>;
  async to(device: Device): Promise<Tensor> {
    try {
      const onGpu = choice("device", device, DEVICES) === 1;
      const moving: Promise<Cell> = core().copy_to(handleOf("the tensor", this), onGpu, adopt);
      return Tensor.of(await (this[CELL]().onGpu ? waitForGpu(moving) : moving));
    } catch (thrown) {
      throw explain("to", thrown);
    }
  }

  /** Submits pending work, and exposes a contiguous GPU tensor to your own passes on `info.gpuDevice`. */
  gpuView(): { buffer: WebGpuBuffer; byteOffset: number; byteLength: number } {
    const [buffer, byteOffset, byteLength] = guard("gpuView", () => core().gpu_view(handleOf("the tensor", this)));
    return { buffer, byteOffset, byteLength };
  }

  /** Frees the tensor, and its storage once no view is left. A second call does nothing. */
  dispose(): void {
    release(this[CELL]());
  }

  declare [Symbol.dispose]: () => void;

  static {
    // Where the engine has no such symbol, compilers make `using` look for the registered one.
    this.prototype[(Symbol.dispose ?? Symbol.for("Symbol.dispose")) as typeof Symbol.dispose] = this.prototype.dispose;
  }
}

/** @internal */
export function isTensor(value: unknown): value is Tensor {
  return value instanceof Tensor && value[CELL] !== undefined;
}

/** @internal */
export const cellOf = (tensor: Tensor): Cell => tensor[CELL]();

/** @internal */
export function handleOf(name: string, value: unknown): number {
  return isTensor(value) ? liveHandle(name, value[CELL]()) : core() && invalid(name, value, "pass a Tensor");
}

/** @internal */
export function optionalHandle(name: string, value: unknown): number {
  return value === undefined ? NONE : handleOf(name, value);
}

/** Calls an export that ends with the result's dtype and `out`. @internal */
export function produce({ dtype, out }: ResultOptions, compute: (dtype: number, out: number) => number): Tensor {
  const handle = compute(optionalChoice("dtype", dtype, FLOAT_TYPES), optionalHandle("out", out));
  return out ?? Tensor.adopt(handle);
}
