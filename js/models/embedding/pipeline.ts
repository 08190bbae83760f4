// What sentence-transformers does around the model, as the checkpoint's own files describe it.
import { concat, div, max, mean, normalize, sum, type Tensor } from "halfmat";
import type { Checkpoint } from "../checkpoint.js";
import { ofType, refuse } from "../errors.js";
import { Settings } from "../settings.js";

const OVER_TOKENS = { axis: 0, keepDims: true };

/** By their names in newer files, in the order in which they are joined, each with its switch in older files. */
const POOLINGS: Record<string, [key: string, pool?: (states: Tensor) => Tensor]> = {
  cls: ["pooling_mode_cls_token", (states) => states.slice(0, 0, 1)],
  max: ["pooling_mode_max_tokens", (states) => max(states, OVER_TOKENS)],
  mean: ["pooling_mode_mean_tokens", (states) => mean(states, OVER_TOKENS)],
  mean_sqrt_len_tokens: ["pooling_mode_mean_sqrt_len_tokens", (states) => div(sum(states, OVER_TOKENS), Math.sqrt(states.shape[0]))],
  weightedmean: ["pooling_mode_weightedmean_tokens"],
  lasttoken: ["pooling_mode_lasttoken", (states) => states.slice(0, -1)],
};

export interface Pipeline {
  maxTokens?: number;
  dimensions: number;
  prepare(text: string): string;
  /** From each text's states to their embeddings. */
  pool(states: Tensor[]): Tensor;
}

function poolingsOf(settings: Settings): ((states: Tensor) => Tensor)[] {
  const switches = settings.withDefaults({ pooling_mode_mean_tokens: !Object.values(POOLINGS).some(([key]) => settings.flag(key)) });
  const names = settings.has("pooling_mode") ? [settings.values.pooling_mode].flat().map(String) : Object.keys(POOLINGS).filter((name) => switches.flag(POOLINGS[name][0]));
  const unknown = (name = "none") => refuse("unsupported", `the pooling_mode is ${name}; halfmat has cls, max, mean, mean_sqrt_len_tokens and lasttoken`, settings);
  return names.length === 0 ? unknown() : names.map((name) => POOLINGS[name]?.[1] ?? unknown(name));
}

/** A checkpoint without these files gets the mean of its tokens, as in sentence-transformers. */
export async function loadPipeline(checkpoint: Checkpoint, width: number): Promise<Pipeline> {
  const orEmpty = async (file: string) => (await checkpoint.optionalSettings(file)) ?? new Settings(file, {});
  const describe = (list: unknown) => (list as { type: string; path: string }[]).map(({ type, path }) => ({ kind: type.split(".").at(-1), path }));
  const [modules, lengths, general] = await Promise.all([checkpoint.json("modules.json", describe), orEmpty("sentence_bert_config.json"), orEmpty("config_sentence_transformers.json")]);
  const kinds = modules?.map(({ kind }) => kind).join(", ") ?? "Transformer, Pooling";
  if (!/^Transformer, Pooling(, Normalize)?$/.test(kinds) || modules?.[0].path) {
    refuse("unsupported", `the modules are ${kinds}; halfmat has a Transformer in the top folder, Pooling and Normalize`, { file: "modules.json" });
  }
  const pooling = modules ? await checkpoint.settings(`${modules[1].path}/config.json`) : new Settings("", {});
  const prompt = general.has("default_prompt_name") ? general.section("prompts").get<string>(String(general.values.default_prompt_name), ofType("string")) : "";
  if (prompt && pooling.values.include_prompt === false) pooling.unsupported("include_prompt", "halfmat pools over a prompt too");
  lengths.forbid(...["tokenizer", "model", "config"].map((part) => `${part}_args`), ...["processor", "processing", "model", "config"].map((part) => `${part}_kwargs`));
  const [poolings, isLowerCase] = [poolingsOf(pooling), lengths.flag("do_lower_case")];
  const dimensions = Math.min(width * poolings.length, general.count("truncate_dim", Number.MAX_SAFE_INTEGER));
  return {
    maxTokens: lengths.has("max_seq_length") ? lengths.count("max_seq_length") : undefined,
    dimensions,
    prepare: (text) => (isLowerCase ? (prompt + text).toLowerCase() : prompt + text),
    pool(states) {
      const pooled = concat(states.flatMap((own) => poolings.map((pool) => pool(own)))).reshape([states.length, -1]);
      return (kinds.endsWith("Normalize") ? normalize(pooled) : pooled).slice(1, 0, dimensions);
    },
  };
}
