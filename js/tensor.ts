/// <reference lib="esnext.disposable" preserve="true" />
import { choice, integer, NONE, optionalChoice } from "./arguments.js";
import { bytesOf } from "./arrays.js";
import { FLOAT_TYPES } from "./dtypes.js";
import { explain, guard, invalid, refuse } from "./errors.js";
import { release, track } from "./lifetime.js";
import { read } from "./read.js";
import { core, heap, passIntegers, runtime } from "./runtime.js";
import { shapeAt } from "./shapes.js";
import type { Device, FloatType, Fresh, WebGpuBuffer } from "./types.js";
import { upload } from "./upload.js";

/** @internal */
export const DEVICES: readonly Device[] = ["wasm", "webgpu"];

// A symbol, not a private field, so that a tensor still works behind a UI framework's reactive proxy.
const HANDLE = Symbol();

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
  declare readonly dtype: FloatType;
  declare readonly device: Device;
  declare readonly size: number;
  /** @internal */
  declare [HANDLE]: number;

  /** Takes over the handle that the core has just described. */
  private constructor(key: symbol, handle: number) {
    if (key !== HANDLE) guard("new Tensor", () => refuse("invalid-argument", "the class is not for calling; use tensor() or zeros()"));
    const { description } = runtime();
    const { words } = heap(description + 44);
    const at = description >>> 2;
    const { shape, size } = shapeAt(words, at + 3, words[at + 2]);
    this.shape = shape;
    this.dtype = FLOAT_TYPES[words[at]];
    this.device = DEVICES[words[at + 1]];
    this.size = size;
    this[HANDLE] = handle;
    track(this, handle);
  }

  /** @internal */
  static adopt(handle: number): Tensor {
    return new Tensor(HANDLE, handle);
  }

  /** A copy of the values as they are now, whatever the dtype. */
  data(): Promise<Fresh<Float32Array>> {
    return read("data", this, false) as Promise<Fresh<Float32Array>>;
  }

  /** A copy of the stored bit patterns as they are now. */
  bits(): Promise<Fresh<Uint16Array> | Fresh<Uint32Array>> {
    return read("bits", this, true) as Promise<Fresh<Uint16Array> | Fresh<Uint32Array>>;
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
  async to(device: Device): Promise<Tensor> {
    try {
      const onGpu = choice("device", device, DEVICES) === 1;
      const data = bytesOf(await read("to", this, true));
      const dtype = FLOAT_TYPES.indexOf(this.dtype);
      return upload({ data, dtype, count: this.size }, this.shape, dtype, onGpu, 0);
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
    const handle = this[HANDLE];
    if (handle === NONE) return;
    this[HANDLE] = NONE;
    release(handle);
  }

  declare [Symbol.dispose]: () => void;

  static {
    // Where the engine has no such symbol, compilers make `using` look for the registered one.
    this.prototype[(Symbol.dispose ?? Symbol.for("Symbol.dispose")) as typeof Symbol.dispose] = this.prototype.dispose;
  }
}

/** @internal */
export function isTensor(value: unknown): value is Tensor {
  return value instanceof Tensor;
}

/** @internal */
export function handleOf(name: string, value: unknown): number {
  if (!isTensor(value)) return core() && invalid(name, value, "pass a Tensor");
  const handle = value[HANDLE];
  return handle === NONE ? refuse("disposed", `${name} was disposed of; keep() it, or dispose of it later`) : handle;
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
