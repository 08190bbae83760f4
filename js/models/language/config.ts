// Reads a decoder's config.json, in the spellings of transformers 4 and 5, and says which tensors it implies.
import { concat, type MatmulOptions, type Tensor } from "halfmat";
import type { Expected } from "../checkpoint.js";
import { wholeFrom } from "../errors.js";
import { ACTIVATIONS, Settings } from "../settings.js";
import { addLinear } from "../weights.js";

export interface LayerConfig {
  frequencies: Float64Array;
  window?: number;
}

interface Family {
  /** transformers' values for keys that a config leaves out. */
  defaults: Record<string, unknown>;
  isSliding(config: Settings, layer: number): boolean;
  /** Whether the query, key and value have biases, the attention's output, and the feed-forward part. */
  biases(config: Settings): [boolean, boolean, boolean];
  hasHeadNorms?: boolean;
  /** Gemma scales its embeddings, stores each norm's weight less 1, and has a norm after each block too. */
  isGemma?: boolean;
}

const QWEN = { num_key_value_heads: 32, max_position_embeddings: 32768, sliding_window: 4096, max_window_layers: 28 };
const qwenIsSliding = (config: Settings, layer: number) => config.flag("use_sliding_window") && layer >= config.get<number>("max_window_layers", wholeFrom(0));
const attentionBiases = (config: Settings, inMlp = false): [boolean, boolean, boolean] => [config.flag("attention_bias"), config.flag("attention_bias"), inMlp];

const FAMILIES: Record<string, Family> = {
  llama: { defaults: { max_position_embeddings: 2048 }, isSliding: () => false, biases: (config) => attentionBiases(config, config.flag("mlp_bias")) },
  mistral: { defaults: { num_key_value_heads: 8, max_position_embeddings: 131072, sliding_window: 4096 }, isSliding: () => true, biases: () => [false, false, false] },
  qwen2: { defaults: QWEN, isSliding: qwenIsSliding, biases: () => [true, false, false] },
  qwen3: { defaults: { ...QWEN, head_dim: 128 }, isSliding: qwenIsSliding, biases: attentionBiases, hasHeadNorms: true },
  gemma3_text: {
    defaults: {
      num_attention_heads: 8, num_key_value_heads: 4, head_dim: 256, vocab_size: 262208, max_position_embeddings: 131072, tie_word_embeddings: true,
      hidden_activation: "gelu_pytorch_tanh", rope_theta: 1e6, rope_local_base_freq: 1e4, query_pre_attn_scalar: 256, sliding_window: 4096, sliding_window_pattern: 6,
    },
    isSliding: (config, layer) => (layer + 1) % config.count("sliding_window_pattern") !== 0,
    biases: attentionBiases,
    hasHeadNorms: true,
    isGemma: true,
  },
};

/** Each changes one pair's frequency. */
const ROPE_SCALINGS: Record<string, (frequency: number, rope: Settings) => number> = {
  default: (frequency) => frequency,
  linear: (frequency, rope) => frequency / rope.positive("factor"),
  // Pairs that turn often within the original context stay, slow ones are slowed further, and those between are blended.
  llama3(frequency, rope) {
    const [low, high] = [rope.positive("low_freq_factor"), rope.positive("high_freq_factor")];
    const turns = (rope.positive("original_max_position_embeddings") * frequency) / (2 * Math.PI);
    const kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
    return frequency * (kept + (1 - kept) / rope.positive("factor"));
  },
};

/** Where a config has both spellings, transformers takes the older. A length beside them overrides their own. */
function plainRope(config: Settings): Settings {
  const own = config.section(config.isSet("rope_scaling") ? "rope_scaling" : "rope_parameters").values;
  const { rope_theta, partial_rotary_factor, original_max_position_embeddings = own.original_max_position_embeddings } = config.values;
  return new Settings(config.file, { rope_theta, partial_rotary_factor, ...own, original_max_position_embeddings });
}

/** Gemma has settings for each kind of layer, and in the older spelling scales only the full ones. */
function gemmaRope(config: Settings, layerType: string): Settings {
  const isLocal = layerType === "sliding_attention";
  const [modern, older] = [config.section("rope_parameters"), config.section("rope_scaling")];
  // transformers 4 reads this key, and transformers 5 passes over it.
  if (older.has("type") && !older.has("rope_type")) older.unsupported("type", "name it rope_type in rope_scaling");
  const { [isLocal ? "rope_local_base_freq" : "rope_theta"]: rope_theta, partial_rotary_factor } = config.values;
  return new Settings(config.file, { rope_theta, partial_rotary_factor, ...(modern.has(layerType) ? modern.section(layerType) : modern).values, ...(!isLocal && older.values) });
}

function frequenciesOf(rope: Settings, dim: number): Float64Array {
  rope.forbid("full_attention", "sliding_attention");
  if (rope.positive("partial_rotary_factor", 1) !== 1) rope.unsupported("partial_rotary_factor", "halfmat needs 1");
  const scale = rope.choice(rope.has("rope_type") || !rope.has("type") ? "rope_type" : "type", ROPE_SCALINGS, "default");
  return Float64Array.from({ length: dim / 2 }, (_, pair) => scale(rope.positive("rope_theta", 1e4) ** ((-2 * pair) / dim), rope));
}

export type DecoderConfig = ReturnType<typeof readDecoderConfig>;

export function readDecoderConfig(given: Settings) {
  const family = given.choice("model_type", FAMILIES);
  const [config, { hasHeadNorms = false, isGemma = false }] = [given.withDefaults(family.defaults), family];
  config.forbid("quantization_config", "quantization", "use_bidirectional_attention", "rope_interleaved");
  const [width, heads] = [config.count("hidden_size"), config.count("num_attention_heads")];
  const [keyHeads, dim] = [config.count("num_key_value_heads", heads), config.count("head_dim", Math.floor(width / heads))];
  if (heads % keyHeads !== 0) config.unsupported("num_key_value_heads", `it must divide the ${heads} heads`);
  if (dim % 2 !== 0) config.unsupported("head_dim", "it must be even");

  // transformers reads the list in every family but Llama, which has no window.
  const listed = family === FAMILIES.llama ? [] : config.get<unknown[]>("layer_types", [Array.isArray, "a list"], []);
  const layers = Array.from({ length: config.get<number>("num_hidden_layers", [(count) => wholeFrom(1)[0](count) && (count as number) < 10_000, "a number of layers"]) }, (_, index): LayerConfig => {
    const type = listed[index] ?? (family.isSliding(config, index) ? "sliding_attention" : "full_attention");
    if (type !== "sliding_attention" && type !== "full_attention") config.unsupported("layer_types", "halfmat needs full_attention or sliding_attention");
    const isSliding = type === "sliding_attention";
    return { frequencies: frequenciesOf(isGemma ? gemmaRope(config, String(type)) : plainRope(config), dim), window: isSliding && config.has("sliding_window") ? config.count("sliding_window") : undefined };
  });
  // transformers stores this for Gemma 3 but does not apply it, so there is no telling what the weights were trained with.
  config.forbid("attn_logit_softcapping");
  return {
    settings: config, width, heads, keyHeads, dim, layers, hasHeadNorms, isGemma,
    biases: family.biases(config),
    vocabulary: config.count("vocab_size"),
    innerWidth: config.count("intermediate_size"),
    contextLength: config.count("max_position_embeddings"),
    isTied: config.flag("tie_word_embeddings"),
    eps: config.positive("rms_norm_eps", 1e-6),
    activation: config.choice<MatmulOptions["activation"]>(isGemma ? "hidden_activation" : "hidden_act", ACTIVATIONS, "silu"),
    scale: (isGemma ? config.positive("query_pre_attn_scalar") : dim) ** -0.5,
    logitCap: isGemma && config.has("final_logit_softcapping") ? config.positive("final_logit_softcapping") : undefined,
  };
}

export function expectedTensors(config: DecoderConfig): Expected {
  const { width, heads, keyHeads, dim, innerWidth, biases: [inInputs, inOutput, inMlp] } = config;
  const table = [config.vocabulary, width];
  const shapes = new Map([["model.embed_tokens.weight", table], ["model.norm.weight", [width]], ["lm_head.weight", table]]);
  for (const index of config.layers.keys()) {
    const layer = `model.layers.${index}`;
    for (const [name, count] of Object.entries({ q: heads, k: keyHeads, v: keyHeads })) addLinear(shapes, `${layer}.self_attn.${name}_proj`, count * dim, width, inInputs);
    addLinear(shapes, `${layer}.self_attn.o_proj`, width, heads * dim, inOutput);
    for (const name of ["gate", "up"]) addLinear(shapes, `${layer}.mlp.${name}_proj`, innerWidth, width, inMlp);
    addLinear(shapes, `${layer}.mlp.down_proj`, width, innerWidth, inMlp);
    for (const name of ["input", "post_attention", ...(config.isGemma ? ["pre_feedforward", "post_feedforward"] : [])]) shapes.set(`${layer}.${name}_layernorm.weight`, [width]);
    for (const name of config.hasHeadNorms ? ["q", "k"] : []) shapes.set(`${layer}.self_attn.${name}_norm.weight`, [dim]);
  }
  // The queries, and then each key head beside its values, which is how the cache holds them.
  const arrange = ([q, ...kv]: Tensor[]) =>
    concat([q, concat(kv.map((part) => part.reshape([keyHeads, dim, -1])), { axis: 1 }).reshape([-1, ...q.shape.slice(1)])]);
  const joins = config.layers.map((_, index) => `model.layers.${index}`).map((layer) => ({ name: `${layer}.qkv`, parts: [..."qkv"].map((name) => `${layer}.self_attn.${name}_proj`), arrange }));
  return { shapes, optional: config.isTied ? ["lm_head.weight"] : [], harmless: /\.rotary_emb\.inv_freq$/, joins };
}
