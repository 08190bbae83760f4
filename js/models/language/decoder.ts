// The forward pass of Llama, Mistral, Qwen and Gemma.
import { add, attention, copy, keep, mul, rmsNorm, rope, take, tanh, type Tensor, tidy, zeros } from "halfmat";
import { splitHeads, type Weights } from "../weights.js";
import type { DecoderConfig } from "./config.js";

const LEAST_CACHE_TOKENS = 128;

export class Decoder {
  readonly #layers;
  readonly #finalNorm;
  readonly #head;

  constructor(private readonly config: DecoderConfig, private readonly weights: Weights, private readonly maxTokens: number) {
    const { eps, isGemma, hasHeadNorms } = config;
    const norm = (name: string) => {
      if (isGemma) weights.replace(`${name}.weight`, add(weights.get(`${name}.weight`), 1));
      return { weight: weights.get(`${name}.weight`), eps };
    };
    this.#layers = config.layers.map((own, index) => {
      const layer = `model.layers.${index}`;
      const [qkv, output, gate, up, down] = ["qkv", "self_attn.o_proj", "mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"].map((name) => weights.linear(`${layer}.${name}`));
      const [beforeAttention, beforeMlp, afterAttention, afterMlp] = (isGemma ? ["input", "pre_feedforward", "post_attention", "post_feedforward"] : ["input", "post_attention"])
        .map((name) => norm(`${layer}.${name}_layernorm`));
      const headNorms = hasHeadNorms ? ["q", "k"].map((name) => norm(`${layer}.self_attn.${name}_norm`).weight) : undefined;
      return { ...own, cacheName: `${layer}.cache`, qkv, output, gate, up, down, beforeAttention, beforeMlp, afterAttention, afterMlp, headNorms };
    });
    this.#finalNorm = norm("model.norm");
    this.#head = weights.linear(weights.find("lm_head.weight") ? "lm_head" : "model.embed_tokens");
  }

  /** Reads tokens into the cache from `offset` on, and returns the last one's state, [1, width]. */
  read(ids: readonly number[], offset: number): Tensor {
    return tidy(() => {
      let x = take(this.weights.get("model.embed_tokens.weight"), ids);
      if (this.config.isGemma) x = mul(x, Math.sqrt(this.config.width));
      for (const index of this.#layers.keys()) {
        const input = x;
        x = tidy(() => this.#layer(index, input, offset));
        input.dispose();
      }
      return x.slice(0, -1);
    });
  }

  logitsOf(state: Tensor): Tensor {
    return tidy(() => {
      const [logits, cap] = [this.#head(state, { rmsNorm: this.#finalNorm }), this.config.logitCap];
      return cap ? mul(tanh(mul(logits, 1 / cap)), cap) : logits;
    });
  }

  #layer(index: number, x: Tensor, offset: number): Tensor {
    const [{ heads, keyHeads, dim, eps, scale, activation }, layer] = [this.config, this.#layers[index]];
    const [end, rotation] = [offset + x.shape[0], { frequencies: layer.frequencies, offset }];
    const addTo = (residual: Tensor, project: typeof layer.down, input: Tensor, after?: { weight: Tensor }) =>
      after ? add(residual, rmsNorm(project(input), after.weight, { eps })) : project(input, { residual });

    const projected = layer.qkv(x, { rmsNorm: layer.beforeAttention });
    let queries = splitHeads(projected.slice(1, 0, heads * dim), heads);
    const pairs = splitHeads(projected.slice(1, heads * dim), keyHeads);
    if (layer.headNorms) {
      queries = rmsNorm(queries, layer.headNorms[0], { eps });
      rmsNorm(pairs.slice(2, 0, dim), layer.headNorms[1], { eps, out: pairs.slice(2, 0, dim) });
    }
    // The frequencies reach only the keys, so one call rotates those and copies the values.
    const cache = this.#cacheFor(layer.cacheName, end, x).slice(1, 0, end);
    rope(pairs, { ...rotation, out: cache.slice(1, offset) });
    const attended = attention(queries, cache.slice(2, 0, dim), cache.slice(2, dim), { causal: true, window: layer.window, scale, queryRope: rotation });
    x = addTo(x, layer.output, attended.transpose([1, 0, 2]).reshape([x.shape[0], -1]), layer.afterAttention);

    const gate = layer.gate(x, { rmsNorm: layer.beforeMlp, activation });
    return addTo(x, layer.down, layer.up(x, { rmsNorm: layer.beforeMlp, gate }), layer.afterMlp);
  }

  /** [keyHeads, capacity, 2 × dim], with room for `tokens`. It doubles as it grows. */
  #cacheFor(name: string, tokens: number, { device }: Tensor): Tensor {
    const old = this.weights.find(name);
    if (old && old.shape[1] >= tokens) return old;
    const capacity = Math.max(tokens, Math.min(2 * (old?.shape[1] ?? LEAST_CACHE_TOKENS / 2), this.maxTokens));
    const cache = zeros([this.config.keyHeads, capacity, 2 * this.config.dim], { device });
    if (old) copy(old, { out: cache.slice(1, 0, old.shape[1]) });
    this.weights.replace(name, keep(cache));
    return cache;
  }
}
