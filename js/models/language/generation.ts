// How a reply is generated: the caller's options over the checkpoint's generation_config.json.
import type { Checkpoint } from "../checkpoint.js";
import { type Check, checkOptions, numberIn, POSITIVE, SIGNAL, wholeFrom } from "../errors.js";
import type { Settings } from "../settings.js";
import type { Sampling } from "./sampler.js";

/** Sampling follows the checkpoint's generation_config.json unless it is set here. */
export interface GenerateOptions extends Partial<Sampling> {
  /** By default the checkpoint's own limit, or else as many as the model has room for. */
  maxNewTokens?: number;
  /** Aborting makes the iteration reject with the signal's reason. */
  signal?: AbortSignal;
}

const GENERATE_OPTIONS: Record<keyof GenerateOptions, Check> = {
  maxNewTokens: wholeFrom(0),
  temperature: numberIn(0, Number.MAX_VALUE, "a number of at least 0"),
  topK: wholeFrom(0),
  topP: numberIn(0, 1, "a number from 0 to 1"),
  repetitionPenalty: POSITIVE,
  seed: [Number.isSafeInteger, "a whole number"],
  signal: SIGNAL,
};

/** transformers' other ways to choose tokens. These are off unless they are set, and those below are off at 1. */
const UNIMPLEMENTED = [
  "min_length", "min_new_tokens", "min_p", "top_h", "epsilon_cutoff", "eta_cutoff", "no_repeat_ngram_size", "suppress_tokens", "begin_suppress_tokens",
  "bad_words_ids", "force_words_ids", "sequence_bias", "forced_bos_token_id", "forced_eos_token_id", "exponential_decay_length_penalty",
  "penalty_alpha", "stop_strings", "token_healing", "dola_layers", "watermarking_config",
];
const UNIMPLEMENTED_FACTORS = ["num_beams", "typical_p", "guidance_scale", "encoder_repetition_penalty"];

/** Without the file, transformers looks in config.json. */
export async function loadGenerationSettings(checkpoint: Checkpoint, config: Settings): Promise<Settings> {
  const settings = ((await checkpoint.optionalSettings("generation_config.json")) ?? config).withDefaults({ eos_token_id: config.values.eos_token_id });
  settings.forbid(...UNIMPLEMENTED, ...UNIMPLEMENTED_FACTORS.filter((key) => settings.values[key] !== 1));
  return settings;
}

export function planReply(generation: Settings, options: GenerateOptions): { sampling: Sampling; maxNewTokens: number; endIds: unknown[] } {
  checkOptions("generate", options, GENERATE_OPTIONS);
  const read = (key: string, option: Exclude<keyof GenerateOptions, "signal">, fallback: number) => options[option] ?? generation.get(key, GENERATE_OPTIONS[option], fallback);
  const isSampling = generation.flag("do_sample") || [options.temperature, options.topK, options.topP].some((value) => value !== undefined);
  const sampling = {
    temperature: isSampling ? read("temperature", "temperature", 1) : 0,
    topK: read("top_k", "topK", 50),
    topP: read("top_p", "topP", 1),
    repetitionPenalty: read("repetition_penalty", "repetitionPenalty", 1),
    seed: options.seed ?? Math.floor(Math.random() * 2 ** 32),
  };
  return { sampling, maxNewTokens: read("max_new_tokens", "maxNewTokens", Number.MAX_SAFE_INTEGER), endIds: [generation.values.eos_token_id].flat() };
}
