import { finite, flag, NONE, optionalChoice, readOptions, saturation } from "./arguments.js";
import { guard } from "./errors.js";
import { core } from "./runtime.js";
import { handleOf, optionalHandle, produce, type ResultOptions, type Tensor } from "./tensor.js";
import type { Saturate } from "./types.js";

export interface MatmulOptions extends ResultOptions {
  transposeA?: boolean;
  /** For `[n, k]` weights, as checkpoints store them. It costs nothing. */
  transposeB?: boolean;
  /** Takes `rmsNorm(a, weight, { eps })` in place of `a`. For a few rows on the GPU, that saves a dispatch. */
  rmsNorm?: { weight: Tensor; eps: number };
  /** Of shape `[n]`. */
  bias?: Tensor;
  activation?: "relu" | "gelu" | "geluTanh" | "silu";
  /** Of the result's shape; multiplies it after the activation. */
  gate?: Tensor;
  /** Of the result's shape; added last. */
  residual?: Tensor;
  saturate?: Saturate;
}

const OPTIONS = ["transposeB", "transposeA", "bias", "activation", "gate", "residual", "rmsNorm", "dtype", "saturate", "out"] as const;
const ACTIVATIONS = ["relu", "gelu", "geluTanh", "silu"];

/** `activation(a·b + bias) · gate + residual`, with float32 sums whatever the operands' types. Shapes follow `numpy.matmul`. */
export function matmul(a: Tensor, b: Tensor, options?: MatmulOptions): Tensor {
  return guard("matmul", () => {
    const given = readOptions(options, OPTIONS);
    const norm = given.rmsNorm === undefined ? undefined : readOptions(given.rmsNorm, ["weight", "eps"]);
    return produce(given, (dtype, out) =>
      core().matmul(
        handleOf("a", a),
        handleOf("b", b),
        flag("transposeA", given.transposeA),
        flag("transposeB", given.transposeB),
        norm ? handleOf("the weight of rmsNorm", norm.weight) : NONE,
        norm ? finite("the eps of rmsNorm", norm.eps) : 0,
        optionalHandle("bias", given.bias),
        optionalChoice("activation", given.activation, ACTIVATIONS),
        optionalHandle("gate", given.gate),
        optionalHandle("residual", given.residual),
        saturation(given.saturate),
        dtype,
        out,
      ));
  });
}
