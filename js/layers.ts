import { finite, flag, integer, readOptions } from "./arguments.js";
import { className } from "./arrays.js";
import { guard, invalid } from "./errors.js";
import { core, passNumbers } from "./runtime.js";
import { handleOf, optionalHandle, produce, type ResultOptions, type Tensor } from "./tensor.js";

export interface NormOptions extends ResultOptions {
  /** The model's own value. It has no default, since a guess would be silently wrong. */
  eps: number;
}

/** A rotary embedding. It takes either `theta` or `frequencies`. */
export interface Rotation {
  theta?: number;
  /** PyTorch's `inv_freq`. Fewer than dim/2 of them rotate only the leading columns. */
  frequencies?: readonly number[] | Float32Array | Float64Array;
  /** The first token's position. */
  offset?: number;
  /** Pairs neighbouring columns, in place of the two halves. */
  interleaved?: boolean;
}

export type RopeOptions = ResultOptions & Rotation & (Required<Pick<Rotation, "theta">> | Required<Pick<Rotation, "frequencies">>);

export interface AttentionOptions extends ResultOptions {
  /** Hides later keys from each query, with the last query aligned to the last key. */
  causal?: boolean;
  /** With `causal`, a query sees only this many keys, its own included, and pays only for those. */
  window?: number;
  /** Added to the scores; broadcasts to `[..., heads, queries, keys]`. */
  mask?: Tensor;
  /** Broadcasts as `mask` does, and a zero hides the key, as in a tokenizer's attention mask. */
  visible?: Tensor;
  /** By default 1/√dim. */
  scale?: number;
  /** Scores become `softcap · tanh(score / softcap)` before the mask. */
  softcap?: number;
  /** Takes `rope(q, queryRope)` in place of `q`, which saves a dispatch on the GPU. */
  queryRope?: Rotation;
}

const NORM_OPTIONS = ["eps", "dtype", "out"] as const;

/** Softmax over an axis, by default the last. -Infinity has weight 0, and a row of it gives zeros. */
export function softmax(x: Tensor, options?: ResultOptions & { axis?: number }): Tensor {
  return guard("softmax", () => {
    const given = readOptions(options, ["axis", "dtype", "out"]);
    const { axis = -1 } = given;
    return produce(given, (dtype, out) => core().softmax(handleOf("x", x), integer("axis", axis), dtype, out));
  });
}

/** `x / max(‖x‖, eps)`, over the last axis. `eps` is 1e-12 by default. */
export function normalize(x: Tensor, options?: Partial<NormOptions>): Tensor {
  return guard("normalize", () => {
    const given = readOptions(options, NORM_OPTIONS);
    const { eps = 1e-12 } = given;
    return produce(given, (dtype, out) => core().normalize(handleOf("x", x), finite("eps", eps), dtype, out));
  });
}

/** `(x - mean) / √(variance + eps) · weight + bias`, over the last axis. */
export function layerNorm(x: Tensor, weight: Tensor, bias: Tensor | undefined | null, options: NormOptions): Tensor {
  return guard("layerNorm", () => {
    const given = readOptions(options, NORM_OPTIONS);
    return produce(given, (dtype, out) =>
      core().layer_norm(handleOf("x", x), handleOf("weight", weight), optionalHandle("bias", bias ?? undefined), finite("eps", given.eps), dtype, out));
  });
}

/** `x / √(mean(x²) + eps) · weight`, over the last axis. */
export function rmsNorm(x: Tensor, weight: Tensor, options: NormOptions): Tensor {
  return guard("rmsNorm", () => {
    const given = readOptions(options, NORM_OPTIONS);
    return produce(given, (dtype, out) => core().rms_norm(handleOf("x", x), handleOf("weight", weight), finite("eps", given.eps), dtype, out));
  });
}

const ROTATION_OPTIONS = ["theta", "frequencies", "offset", "interleaved"] as const;
const ROPE_OPTIONS = [...ROTATION_OPTIONS, "dtype", "out"] as const;
const MAX_FREQUENCIES = 65_536;

/** Puts a rotation in the window, as src/bindings/operations.rs reads it, and returns its length. */
function passRotation({ theta, frequencies, offset = 0, interleaved }: Rotation): number {
  const settings = [integer("offset", offset, 0), Number(flag("interleaved", interleaved)), frequencies === undefined ? finite("theta", theta) : NaN];
  if (frequencies === undefined) return passNumbers(settings);
  if (theta !== undefined) invalid("theta", theta, "leave it out, since frequencies take its place");
  const isList = Array.isArray(frequencies) ? frequencies.every((value) => typeof value === "number") : /^Float(32|64)Array$/.test(className(frequencies) ?? "");
  if (!isList || frequencies.length > MAX_FREQUENCIES) invalid("frequencies", frequencies, `pass an array of at most ${MAX_FREQUENCIES} numbers`);
  return passNumbers(frequencies, passNumbers(settings));
}

/** The rotary embedding of `[..., tokens, dim]`, by default in the rotate-half convention. */
export function rope(x: Tensor, options: RopeOptions): Tensor {
  return guard("rope", () => {
    const given = readOptions<Rotation & ResultOptions>(options, ROPE_OPTIONS);
    return produce(given, (dtype, out) => core().rope(handleOf("x", x), passRotation(given), dtype, out));
  });
}

const ATTENTION_OPTIONS = ["causal", "window", "mask", "visible", "scale", "softcap", "queryRope", "dtype", "out"] as const;

/**
 * `softmax(q·kᵀ·scale + mask)·v` over `[..., heads, tokens, dim]`, without ever holding all the scores.
 * Query head h uses key head ⌊h·keyHeads/heads⌋, and a query that sees no key gives zeros.
 */
export function attention(q: Tensor, k: Tensor, v: Tensor, options?: AttentionOptions): Tensor {
  return guard("attention", () => {
    const given = readOptions(options, ATTENTION_OPTIONS);
    const { window, scale, softcap, queryRope } = given;
    return produce(given, (dtype, out) =>
      core().attention(
        handleOf("q", q),
        handleOf("k", k),
        handleOf("v", v),
        flag("causal", given.causal),
        window === undefined ? NaN : integer("window", window, 1),
        optionalHandle("mask", given.mask),
        optionalHandle("visible", given.visible),
        scale === undefined ? NaN : finite("scale", scale),
        softcap === undefined ? NaN : finite("softcap", softcap),
        queryRope === undefined ? 0 : passRotation(readOptions(queryRope, ROTATION_OPTIONS)),
        dtype,
        out,
      ));
  });
}
