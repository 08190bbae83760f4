// A Llama-style decoder, such as SmolLM2, that runs on a checkpoint's tensors as they were published.
import { add, attention, copy, matmul, mul, rmsNorm, rope, take, tidy, zeros, type Tensor } from "halfmat";
import { disposeAll, findWeight, mergeHeads, splitHeads } from "./common.ts";

export interface LlamaConfig {
  hidden_size: number;
  num_hidden_layers: number;
  num_attention_heads: number;
  num_key_value_heads: number;
  rms_norm_eps: number;
  rope_theta: number;
  tie_word_embeddings: boolean;
}

type Layer = ReturnType<typeof createLayer>;

function createLayer(weight: (name: string) => Tensor, cacheShape: number[]) {
  const attentionNorm = weight("input_layernorm");
  return {
    attentionNorm,
    query: weight("self_attn.q_proj"),
    key: weight("self_attn.k_proj"),
    value: weight("self_attn.v_proj"),
    output: weight("self_attn.o_proj"),
    mlpNorm: weight("post_attention_layernorm"),
    gate: weight("mlp.gate_proj"),
    up: weight("mlp.up_proj"),
    down: weight("mlp.down_proj"),
    keyCache: zeros(cacheShape, { device: attentionNorm.device }),
    valueCache: zeros(cacheShape, { device: attentionNorm.device }),
  };
}

/** PyTorch stores a weight as [outputs, inputs], which `transposeB` reads in place. */
const linear = (x: Tensor, weight: Tensor) => matmul(x, weight, { transposeB: true });

export class Llama {
  /** How many tokens the key-value cache holds. Lower it to forget the tokens after that point. */
  position = 0;
  readonly maxTokens: number;
  readonly #config: LlamaConfig;
  readonly #tensors: Record<string, Tensor>;
  readonly #embeddings: Tensor;
  readonly #finalNorm: Tensor;
  readonly #head: Tensor;
  readonly #layers: Layer[];

  /** Takes ownership of `tensors`, and runs on their device. */
  constructor(config: LlamaConfig, tensors: Record<string, Tensor>, maxTokens: number) {
    const weight = (name: string) => findWeight(tensors, `${name}.weight`);
    const cacheShape = [config.num_key_value_heads, maxTokens, config.hidden_size / config.num_attention_heads];
    this.maxTokens = maxTokens;
    this.#config = config;
    this.#tensors = tensors;
    this.#embeddings = weight("model.embed_tokens");
    this.#finalNorm = weight("model.norm");
    this.#head = config.tie_word_embeddings ? this.#embeddings : weight("lm_head");
    // `tidy` frees the earlier layers' caches if a later layer throws.
    this.#layers = tidy(() =>
      Array.from({ length: config.num_hidden_layers }, (_, index) =>
        createLayer((name) => weight(`model.layers.${index}.${name}`), cacheShape),
      ),
    );
  }

  /** Appends `ids` to the sequence and returns the last token's logits, [1, vocabulary]. */
  forward(ids: number[]): Tensor {
    const end = this.position + ids.length;
    if (end > this.maxTokens) throw new RangeError(`${end} tokens do not fit in a cache of ${this.maxTokens}.`);
    const logits = tidy(() => {
      let x = take(this.#embeddings, ids);
      for (const layer of this.#layers) {
        const input = x;
        x = tidy(() => this.#feedForward(this.#attend(input, layer, end), layer));
        input.dispose();
      }
      return linear(this.#normalize(x.slice(0, -1), this.#finalNorm), this.#head);
    });
    this.position = end;
    return logits;
  }

  /** Frees the weights and the cache. */
  dispose(): void {
    disposeAll(Object.values(this.#tensors));
    disposeAll(this.#layers.flatMap((layer) => [layer.keyCache, layer.valueCache]));
  }

  #normalize(x: Tensor, weight: Tensor): Tensor {
    return rmsNorm(x, weight, { eps: this.#config.rms_norm_eps });
  }

  #attend(x: Tensor, layer: Layer, end: number): Tensor {
    const { num_attention_heads: heads, num_key_value_heads: keyHeads, rope_theta: theta } = this.#config;
    const { keyCache, valueCache } = layer;
    const offset = this.position;
    const h = this.#normalize(x, layer.attentionNorm);
    const queries = rope(splitHeads(linear(h, layer.query), heads), { theta, offset });
    rope(splitHeads(linear(h, layer.key), keyHeads), { theta, offset, out: keyCache.slice(1, offset, end) });
    copy(splitHeads(linear(h, layer.value), keyHeads), { out: valueCache.slice(1, offset, end) });
    const attended = attention(queries, keyCache.slice(1, 0, end), valueCache.slice(1, 0, end), { causal: true });
    return add(x, linear(mergeHeads(attended), layer.output));
  }

  #feedForward(x: Tensor, layer: Layer): Tensor {
    const h = this.#normalize(x, layer.mlpNorm);
    const gate = matmul(h, layer.gate, { transposeB: true, activation: "silu" });
    return add(x, linear(mul(gate, linear(h, layer.up)), layer.down));
  }
}
