// BERT's config, tensors and forward pass.
import { add, attention, concat, layerNorm, type MatmulOptions, take, type Tensor, tidy, zeros } from "halfmat";
import type { Expected } from "../checkpoint.js";
import { ACTIVATIONS, type Settings } from "../settings.js";
import { addLinear, type Join, splitHeads, type Weights } from "../weights.js";

export type BertConfig = ReturnType<typeof readBertConfig>;

export function readBertConfig(config: Settings) {
  config.choice("model_type", { bert: true });
  config.choice("position_embedding_type", { absolute: true }, "absolute");
  config.forbid("quantization_config", "is_decoder", "add_cross_attention");
  const [width, heads] = [config.count("hidden_size"), config.count("num_attention_heads")];
  if (width % heads !== 0) config.unsupported("num_attention_heads", `it must divide the hidden size, ${width}`);
  return {
    width, heads,
    layers: Math.min(config.count("num_hidden_layers"), 10_000),
    innerWidth: config.count("intermediate_size"),
    vocabulary: config.count("vocab_size"),
    positions: config.count("max_position_embeddings", 512),
    tokenTypes: config.count("type_vocab_size", 2),
    eps: config.positive("layer_norm_eps", 1e-12),
    activation: config.choice<MatmulOptions["activation"]>("hidden_act", ACTIVATIONS, "gelu"),
  };
}

export function expectedTensors({ width, innerWidth, layers, vocabulary, positions, tokenTypes }: BertConfig): Expected {
  const shapes = new Map(Object.entries({ word: vocabulary, position: positions, token_type: tokenTypes }).map(([name, rows]) => [`embeddings.${name}_embeddings.weight`, [rows, width]]));
  const addNorm = (name: string) => ["weight", "bias"].forEach((kind) => shapes.set(`${name}.LayerNorm.${kind}`, [width]));
  const joins: Join[] = [];
  addNorm("embeddings");
  for (let index = 0; index < layers; index++) {
    const layer = `encoder.layer.${index}`;
    for (const name of ["self.query", "self.key", "self.value", "output.dense"]) addLinear(shapes, `${layer}.attention.${name}`, width, width, true);
    joins.push({ name: `${layer}.qkv`, parts: ["query", "key", "value"].map((part) => `${layer}.attention.self.${part}`), arrange: (parts) => concat(parts) });
    addLinear(shapes, `${layer}.intermediate.dense`, innerWidth, width, true);
    addLinear(shapes, `${layer}.output.dense`, width, innerWidth, true);
    addNorm(`${layer}.attention.output`);
    addNorm(`${layer}.output`);
  }
  return {
    shapes,
    // The heads for pre-training, and buffers that older versions of transformers saved.
    harmless: /^(pooler\.|cls\.|embeddings\.(position|token_type)_ids$)/,
    joins,
    rename: (name) => name.replace(/^bert\./, "").replace(/\.gamma$/, ".weight").replace(/\.beta$/, ".bias"),
  };
}

export class Bert {
  readonly #layers;

  constructor(private readonly config: BertConfig, private readonly weights: Weights) {
    this.#layers = Array.from({ length: config.layers }, (_, index) => {
      const name = `encoder.layer.${index}`;
      const [qkv, output, up, down] = ["qkv", "attention.output.dense", "intermediate.dense", "output.dense"].map((part) => weights.linear(`${name}.${part}`));
      return { name, qkv, output, up, down };
    });
  }

  /** Each text's states, [tokens, width]. The texts share the products end to end, so none is padded. */
  encode(texts: readonly number[][]): Tensor[] {
    const { heads, width, activation } = this.config;
    const perText = (x: Tensor, axis: number, start = 0) => texts.map(({ length }) => x.slice(axis, start, (start += length)));
    const embed = (name: string, rows: number[]) => take(this.weights.get(`embeddings.${name}_embeddings.weight`), rows);
    return tidy(() => {
      const typed = add(embed("word", texts.flat()), embed("token_type", [0]));
      let x = this.#normalize(add(typed, embed("position", texts.flatMap((ids) => [...ids.keys()]))), "embeddings");
      for (const layer of this.#layers) {
        const input = x;
        x = tidy(() => {
          const [projected, attended] = [splitHeads(layer.qkv(input), 3 * heads), zeros([input.shape[0], width], { device: input.device })];
          const [q, k, v] = [0, 1, 2].map((part) => perText(projected.slice(0, part * heads, (part + 1) * heads), 1));
          perText(splitHeads(attended, heads), 1).forEach((out, text) => attention(q[text], k[text], v[text], { out }));
          const mixed = this.#normalize(layer.output(attended, { residual: input }), `${layer.name}.attention.output`);
          return this.#normalize(layer.down(layer.up(mixed, { activation }), { residual: mixed }), `${layer.name}.output`);
        });
        input.dispose();
      }
      return perText(x, 0);
    });
  }

  #normalize(x: Tensor, name: string): Tensor {
    return layerNorm(x, this.weights.get(`${name}.LayerNorm.weight`), this.weights.get(`${name}.LayerNorm.bias`), { eps: this.config.eps });
  }
}
