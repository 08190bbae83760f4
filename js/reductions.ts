import { flag, integer, NONE, readOptions } from "./arguments.js";
import { withTemporary } from "./cells.js";
import { guard } from "./errors.js";
import { read } from "./read.js";
import { core, passIntegers } from "./runtime.js";
import { handleOf, produce, type ResultOptions, type Tensor } from "./tensor.js";
import type { Fresh, Read } from "./types.js";

export interface ReductionOptions extends ResultOptions {
  /** By default all axes. */
  axis?: number | readonly number[];
  /** Leaves each reduced axis in place, with length 1. */
  keepDims?: boolean;
}

const NAMES = ["sum", "prod", "mean", "min", "max"] as const;
const OPTIONS = ["axis", "keepDims", "dtype", "out"] as const;

function reduction(name: (typeof NAMES)[number]): (x: Tensor, options?: ReductionOptions) => Tensor {
  return (x, options) =>
    guard(name, () => {
      const given = readOptions(options, OPTIONS);
      const { axis, keepDims } = given;
      return produce(given, (dtype, out) => {
        const axes = axis === undefined ? NONE : passIntegers("axis", Array.isArray(axis) ? axis : [axis]);
        return core().reduce(NAMES.indexOf(name), handleOf("x", x), axes, flag("keepDims", keepDims), dtype, out);
      });
    });
}

/** The sum, which does not drift however long it is; 0 of nothing. */
export const sum = reduction("sum");
/** The product; 1 of nothing. */
export const prod = reduction("prod");
/** The mean; NaN of nothing. */
export const mean = reduction("mean");
/** The smallest value, or NaN if there is one; Infinity of nothing. */
export const min = reduction("min");
/** The largest value, or NaN if there is one; -Infinity of nothing. */
export const max = reduction("max");

/** The `k` largest of each run along the last axis: largest first, NaN before all, ties to the lower index. */
export function topk(x: Tensor, k: number): Read<{ indices: Fresh<Int32Array>; values: Fresh<Float32Array> }>;
export async function topk(x: Tensor, k: number): Promise<{ indices: Fresh<Int32Array>; values: Fresh<Float32Array> }> {
  const pairs = await guard("topk", () => withTemporary(core().topk_pairs(handleOf("x", x), integer("k", k, 0)), (found) => read("topk", found, true)));
  const [indices, bits] = [new Int32Array(pairs.length / 2), new Uint32Array(pairs.length / 2)];
  for (let index = 0; index < indices.length; index++) {
    indices[index] = pairs[2 * index];
    bits[index] = pairs[2 * index + 1];
  }
  return { indices, values: new Float32Array(bits.buffer) };
}
