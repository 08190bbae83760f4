import { cast, type FloatType } from "halfmat";

export interface Product {
  x: Float32Array<ArrayBuffer>;
  xShape: number[];
  weights: Float32Array<ArrayBuffer>;
  /** `[..., k, n]`. */
  wShape: number[];
}

/** Seeded numbers from 0 up to 1. */
export function randomSource(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b9) || 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/** Bell-shaped values that `dtype` holds exactly, so that every library multiplies the same numbers. */
export function bellValues(count: number, deviation = 1, dtype: FloatType = "float32"): Float32Array<ArrayBuffer> {
  const [random, values] = [randomSource(count), new Float32Array(count)];
  for (let index = 0; index < count; index++) values[index] = (random() + random() + random() - 1.5) * 2 * deviation;
  return cast(cast(values, dtype), "float32", { from: dtype });
}

/** Transposes each of a stack of matrices. */
export function transposed(values: Float32Array, rows: number, columns: number): Float32Array<ArrayBuffer> {
  const result = new Float32Array(values.length);
  for (let start = 0; start < values.length; start += rows * columns) {
    for (let row = 0; row < rows; row++) {
      for (let column = 0; column < columns; column++) result[start + column * rows + row] = values[start + row * columns + column];
    }
  }
  return result;
}

export function assertClose(actual: number, expected: number, tolerance: number, what: string): void {
  if (!(actual === expected || Math.abs(actual - expected) <= tolerance)) throw new Error(`${what} gave ${actual}, not ${expected}`);
}
