// The element types, numbered as src/bindings numbers them.
import { choice } from "./arguments.js";
import { guard } from "./errors.js";
import type { DType, Float8Type, FloatType, StoredType } from "./types.js";

export const FLOAT_TYPES: readonly FloatType[] = ["float16", "bfloat16", "float32"];
export const STORED_TYPES: readonly StoredType[] = ["float16", "bfloat16", "float32", "q16", "q8"];
export const Q16 = 3;
export const Q8 = 4;
export const isQuantized = (stored: number): boolean => stored >= Q16;

export const FLOAT8_TYPES: readonly Float8Type[] = ["float8_e4m3fn", "float8_e5m2"];
export const DTYPES: readonly DType[] = [
  "float16", "bfloat16", "float32", "float64", "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
  ...FLOAT8_TYPES,
];
export const FLOAT16 = 0;
export const FLOAT32 = 2;
export const FLOAT64 = 3;
export const UINT64 = 12;

/** What holds each dtype. */
export const ARRAY_CLASSES = [
  Uint16Array, Uint16Array, Float32Array, Float64Array, Uint8Array, Int8Array, Uint8Array, Int16Array, Uint16Array,
  Int32Array, Uint32Array, BigInt64Array, BigUint64Array, Uint8Array, Uint8Array,
] as const;

const SIZES = [2, 2, 4, 8, 1, 1, 1, 2, 2, 4, 4, 8, 8, 1, 1];
export const sizeOf = (dtype: number): number => SIZES[dtype];

export interface FloatInfo {
  max: number;
  /** The most negative finite value. */
  min: number;
  smallestNormal: number;
  smallestSubnormal: number;
  /** The gap between 1 and the next value. */
  eps: number;
}

/** The limits of a float type. It is the one function that works before `init`. */
export function finfo(dtype: FloatType | Float8Type): FloatInfo {
  const index = guard("finfo", () => choice("dtype", dtype, [...FLOAT_TYPES, ...FLOAT8_TYPES]));
  const [fractionBits, maxExponent] = [[10, 15], [7, 127], [23, 127], [3, 7], [2, 15]][index];
  const [eps, smallestNormal] = [2 ** -fractionBits, 2 ** (1 - maxExponent)];
  // float8_e4m3fn uses the top exponent too, but for one pattern.
  const max = dtype === "float8_e4m3fn" ? 448 : (2 - eps) * 2 ** maxExponent;
  return { max, min: -max, smallestNormal, smallestSubnormal: smallestNormal * eps, eps };
}
