import { finite, flag, integer, NONE, readOptions } from "./arguments.js";
import { guard } from "./errors.js";
import { core } from "./runtime.js";
import { handleOf, optionalHandle, produce, type ResultOptions, type Tensor } from "./tensor.js";

export interface NormOptions extends ResultOptions {
  /** The model's own value. It has no default, since a guess would be silently wrong. */
  eps: number;
}

export interface RopeOptions extends ResultOptions {
  theta: number;
  /** The first token's position. */
  offset?: number;
}

export interface AttentionOptions extends ResultOptions {
  /** Hides later keys from each query, with the last query aligned to the last key. */
  causal?: boolean;
  /** Added to the scores; broadcasts to `[..., heads, queries, keys]`. */
  mask?: Tensor;
  /** By default 1/√dim. */
  scale?: number;
}

const NORM_OPTIONS = ["eps", "dtype", "out"] as const;

/** Softmax over the last axis. -Infinity has weight 0, and a row of it gives zeros. */
export function softmax(x: Tensor, options?: ResultOptions): Tensor {
  return guard("softmax", () =>
    produce(readOptions(options, ["dtype", "out"]), (dtype, out) => core().normalize(handleOf("x", x), NONE, NONE, 0, dtype, out)));
}

function norm(x: Tensor, weight: Tensor, bias: number, options: NormOptions): Tensor {
  const given = readOptions(options, NORM_OPTIONS);
  return produce(given, (dtype, out) =>
    core().normalize(handleOf("x", x), handleOf("weight", weight), bias, finite("eps", given.eps), dtype, out));
}

/** `(x - mean) / √(variance + eps) · weight + bias`, over the last axis. */
export function layerNorm(x: Tensor, weight: Tensor, bias: Tensor, options: NormOptions): Tensor {
  return guard("layerNorm", () => norm(x, weight, handleOf("bias", bias), options));
}

/** `x / √(mean(x²) + eps) · weight`, over the last axis. */
export function rmsNorm(x: Tensor, weight: Tensor, options: NormOptions): Tensor {
  return guard("rmsNorm", () => norm(x, weight, NONE, options));
}

/** The rotary embedding of `[..., tokens, dim]`, in the rotate-half convention. */
export function rope(x: Tensor, options: RopeOptions): Tensor {
  return guard("rope", () => {
    const given = readOptions(options, ["theta", "offset", "dtype", "out"]);
    const { theta, offset = 0 } = given;
    return produce(given, (dtype, out) => core().rope(handleOf("x", x), finite("theta", theta), integer("offset", offset, 0), dtype, out));
  });
}

/**
 * `softmax(q·kᵀ·scale + mask)·v` over `[..., heads, tokens, dim]`, without ever holding all the scores.
 * Query head h uses key head ⌊h·keyHeads/heads⌋, and a query that sees no key gives zeros.
 */
export function attention(q: Tensor, k: Tensor, v: Tensor, options?: AttentionOptions): Tensor {
  return guard("attention", () => {
    const given = readOptions(options, ["causal", "mask", "scale", "dtype", "out"]);
    const scale = given.scale === undefined ? NaN : finite("scale", given.scale);
    return produce(given, (dtype, out) =>
      core().attention(
        handleOf("q", q),
        handleOf("k", k),
        handleOf("v", v),
        flag("causal", given.causal),
        optionalHandle("mask", given.mask),
        scale,
        dtype,
        out,
      ));
  });
}
