export type FloatType = "float16" | "bfloat16" | "float32";
export type HalfType = "float16" | "bfloat16";
/** Casts convert these, and tensors do not store them. */
export type Float8Type = "float8_e4m3fn" | "float8_e5m2";
/** Read-only weights: integers in blocks along the last axis that share a scale. */
export type QuantizedType = "q16" | "q8";
/** What a tensor stores. */
export type StoredType = FloatType | QuantizedType;

/** What `cast` converts. */
export type DType =
  | FloatType | Float8Type | "float64" | "bool" | "int8" | "uint8" | "int16" | "uint16" | "int32" | "uint32" | "int64" | "uint64";

export type Device = "webgpu" | "wasm";

/** `true` turns overflows and infinities into the largest finite value; `"finite"` keeps infinities. */
export type Saturate = boolean | "finite";

/** A global class's instances where the project's type libraries declare it, so that none is required. */
type Declared<Name extends string, Otherwise> = typeof globalThis extends Record<Name, { prototype: infer T }> ? T : Otherwise;

export type WebGpuDevice = Declared<"GPUDevice", unknown>;
export type WebGpuBuffer = Declared<"GPUBuffer", unknown>;

/** A native or polyfilled `Float16Array`. */
export interface Float16ArrayLike extends ArrayBufferView {
  readonly [Symbol.toStringTag]: "Float16Array";
  readonly length: number;
  [index: number]: number;
}

export type TypedArray =
  | Float16ArrayLike | Float32Array | Float64Array | Int8Array | Uint8Array | Uint8ClampedArray | Int16Array
  | Uint16Array | Int32Array | Uint32Array | BigInt64Array | BigUint64Array;

export type NestedNumbers = number | readonly NestedNumbers[];

/** Nested arrays, whose innermost may be typed. */
export type NestedData = number | TypedArray | readonly NestedData[];

/** The arrays that calls return own a plain `ArrayBuffer`, in every version of TypeScript that can say so. */
export type Fresh<T extends { slice(): unknown }> = ReturnType<T["slice"]>;

/** The array that a cast to each type returns. Halves and 8-bit floats are bit patterns. */
export interface ArrayOf {
  float16: Fresh<Uint16Array>;
  bfloat16: Fresh<Uint16Array>;
  float32: Fresh<Float32Array>;
  float8_e4m3fn: Fresh<Uint8Array>;
  float8_e5m2: Fresh<Uint8Array>;
  float64: Fresh<Float64Array>;
  bool: Fresh<Uint8Array>;
  int8: Fresh<Int8Array>;
  uint8: Fresh<Uint8Array>;
  int16: Fresh<Int16Array>;
  uint16: Fresh<Uint16Array>;
  int32: Fresh<Int32Array>;
  uint32: Fresh<Uint32Array>;
  int64: Fresh<BigInt64Array>;
  uint64: Fresh<BigUint64Array>;
}

declare const STARTED: unique symbol;

/** The promise of a read. A read has its values from the start, so it may outlast its tensor, and `tidy` may return it. */
export interface Read<T> extends Promise<T> {
  readonly [STARTED]: true;
  then<A = T, B = never>(onValue?: ((value: T) => A | PromiseLike<A>) | null, onError?: ((reason: unknown) => B | PromiseLike<B>) | null): Read<A | B>;
  catch<B = never>(onError?: ((reason: unknown) => B | PromiseLike<B>) | null): Read<T | B>;
  finally(onEnd?: (() => void) | null): Read<T>;
}
