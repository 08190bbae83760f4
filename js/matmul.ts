import { flag, optionalChoice, readOptions, saturation } from "./arguments.js";
import { guard } from "./errors.js";
import { core } from "./runtime.js";
import { handleOf, optionalHandle, produce, type ResultOptions, type Tensor } from "./tensor.js";
import type { Saturate } from "./types.js";

export interface MatmulOptions extends ResultOptions {
  transposeA?: boolean;
  /** For `[n, k]` weights, as checkpoints store them. It costs nothing. */
  transposeB?: boolean;
  /** Of shape `[n]`. */
  bias?: Tensor;
  activation?: "relu" | "gelu" | "silu";
  saturate?: Saturate;
}

const OPTIONS = ["transposeB", "transposeA", "bias", "activation", "dtype", "saturate", "out"] as const;
const ACTIVATIONS = ["relu", "gelu", "silu"];

/** `activation(a·b + bias)`, with float32 sums whatever the operands' types. Shapes follow `numpy.matmul`. */
export function matmul(a: Tensor, b: Tensor, options?: MatmulOptions): Tensor {
  return guard("matmul", () => {
    const given = readOptions(options, OPTIONS);
    return produce(given, (dtype, out) =>
      core().matmul(
        handleOf("a", a),
        handleOf("b", b),
        flag("transposeA", given.transposeA),
        flag("transposeB", given.transposeB),
        optionalHandle("bias", given.bias),
        optionalChoice("activation", given.activation, ACTIVATIONS),
        saturation(given.saturate),
        dtype,
        out,
      ));
  });
}
