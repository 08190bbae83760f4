// A BERT sentence encoder, such as all-MiniLM-L6-v2.
import { add, attention, div, layerNorm, matmul, mean, mul, sqrt, sum, take, tidy, type Tensor } from "halfmat";
import { disposeAll, findWeight, mergeHeads, splitHeads } from "./common.ts";

export interface BertConfig {
  num_hidden_layers: number;
  num_attention_heads: number;
  layer_norm_eps: number;
}

type Affine = ReturnType<typeof findAffine>;
type Layer = ReturnType<typeof createLayer>;

function findAffine(tensors: Record<string, Tensor>, name: string) {
  return { weight: findWeight(tensors, `${name}.weight`), bias: findWeight(tensors, `${name}.bias`) };
}

function createLayer(affine: (name: string) => Affine) {
  return {
    query: affine("attention.self.query"),
    key: affine("attention.self.key"),
    value: affine("attention.self.value"),
    output: affine("attention.output.dense"),
    attentionNorm: affine("attention.output.LayerNorm"),
    up: affine("intermediate.dense"),
    down: affine("output.dense"),
    mlpNorm: affine("output.LayerNorm"),
  };
}

/** PyTorch stores a weight as [outputs, inputs], which `transposeB` reads in place. */
function linear(x: Tensor, { weight, bias }: Affine, activation?: "gelu"): Tensor {
  return matmul(x, weight, { transposeB: true, bias, activation });
}

export class Bert {
  readonly #config: BertConfig;
  readonly #tensors: Record<string, Tensor>;
  readonly #words: Tensor;
  readonly #positions: Tensor;
  readonly #tokenTypes: Tensor;
  readonly #embeddingNorm: Affine;
  readonly #layers: Layer[];

  /** Takes ownership of `tensors`, and runs on their device. */
  constructor(config: BertConfig, tensors: Record<string, Tensor>) {
    this.#config = config;
    this.#tensors = tensors;
    this.#words = findWeight(tensors, "embeddings.word_embeddings.weight");
    this.#positions = findWeight(tensors, "embeddings.position_embeddings.weight");
    this.#tokenTypes = findWeight(tensors, "embeddings.token_type_embeddings.weight");
    this.#embeddingNorm = findAffine(tensors, "embeddings.LayerNorm");
    this.#layers = Array.from({ length: config.num_hidden_layers }, (_, index) =>
      createLayer((name) => findAffine(tensors, `encoder.layer.${index}.${name}`)),
    );
  }

  /** One sentence's embedding, [hidden]: the mean over its tokens, scaled to unit length. */
  embed(ids: number[]): Tensor {
    return tidy(() => {
      const placed = add(take(this.#words, ids), this.#positions.slice(0, 0, ids.length));
      let x = this.#normalize(add(placed, this.#tokenTypes.slice(0, 0, 1)), this.#embeddingNorm);
      for (const layer of this.#layers) x = tidy(() => this.#feedForward(this.#attend(x, layer), layer));
      const pooled = mean(x, { axis: 0 });
      return div(pooled, sqrt(sum(mul(pooled, pooled))));
    });
  }

  /** Frees the weights. */
  dispose(): void {
    disposeAll(Object.values(this.#tensors));
  }

  #normalize(x: Tensor, { weight, bias }: Affine): Tensor {
    return layerNorm(x, weight, bias, { eps: this.#config.layer_norm_eps });
  }

  #attend(x: Tensor, layer: Layer): Tensor {
    const project = (affine: Affine) => splitHeads(linear(x, affine), this.#config.num_attention_heads);
    const attended = attention(project(layer.query), project(layer.key), project(layer.value));
    return this.#normalize(add(x, linear(mergeHeads(attended), layer.output)), layer.attentionNorm);
  }

  #feedForward(x: Tensor, layer: Layer): Tensor {
    return this.#normalize(add(x, linear(linear(x, layer.up, "gelu"), layer.down)), layer.mlpNorm);
  }
}
