// `halfmat/cast`: the casts of arrays, on a small module that is part of this file and starts at the first call.
import { refuse } from "./errors.js";
import { cast_window, initSync, inspect_window, round_bfloat16, round_float16, window_address } from "./generated/cast.js";
import { type Core, startOnFirstUse } from "./runtime.js";

export { bf16round, castArray as cast, type CastOptions, f16round, inspect, type Inspection } from "./array-casts.js";
export { finfo, type FloatInfo } from "./dtypes.js";
export { type ErrorCode, HalfmatError } from "./errors.js";
export type { ArrayOf, DType, Float8Type, FloatType, HalfType, Saturate, TypedArray } from "./types.js";

/** One character for each byte, which compresses better than base64. scripts/build.js defines it. */
declare const CAST_MODULE: string;

startOnFirstUse(() => {
  try {
    const { memory } = initSync({ module: Uint8Array.from(CAST_MODULE, (byte) => byte.charCodeAt(0)) });
    const core = { cast_window, inspect_window, round_bfloat16, round_float16 } as Core;
    return { core, memory, window: window_address(), description: 0, onGpu: false, threads: 1 };
  } catch (cause) {
    refuse("unsupported", `WebAssembly SIMD did not start (${cause}); allow 'wasm-unsafe-eval' in script-src, or update the browser`, cause);
  }
});
