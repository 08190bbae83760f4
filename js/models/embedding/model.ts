import { copy, type Device, type StoredType, type Tensor, tidy, zeros } from "halfmat";
import { Checkpoint, type ModelOptions, type ModelSource } from "../checkpoint.js";
import { checkOptions, refuse, SIGNAL } from "../errors.js";
import { loadTokenizer, type Tokenizer } from "../tokenizer.js";
import { nextTurn } from "../turns.js";
import { Bert, expectedTensors, readBertConfig } from "./bert.js";
import { loadPipeline } from "./pipeline.js";

export interface EmbeddingModel {
  readonly tokenizer: Tokenizer;
  /** The length of an embedding. */
  readonly dimensions: number;
  /** A longer text is cut here. */
  readonly maxTokens: number;
  readonly dtype: StoredType;
  readonly device: Device;
  /** Whether its files are saved, so that it loads offline. */
  readonly cached: boolean;
  /** `[texts, dimensions]`, pooled and normalised as the checkpoint says. Dispose of it when done. */
  embed(texts: string | readonly string[], options?: { signal?: AbortSignal }): Promise<Tensor>;
  dispose(): void;
}

/** Enough for the products to run at full speed, and few enough that their results stay in the cache. */
const BATCH_TOKENS = 192;

/** Loads a BERT checkpoint with its sentence-transformers settings. What it cannot run as they would, it refuses. */
export async function loadEmbeddingModel(source: ModelSource, options: ModelOptions = {}): Promise<EmbeddingModel> {
  const checkpoint = await Checkpoint.open("loadEmbeddingModel", source, options);
  const file = await checkpoint.settings("config.json");
  const config = readBertConfig(file);
  const [{ tokenizer, settings }, pipeline] = await Promise.all([loadTokenizer(checkpoint, file), loadPipeline(checkpoint, config.width)]);
  const maxTokens = Math.min(options.maxTokens ?? pipeline.maxTokens ?? settings.positive("model_max_length", config.positions), config.positions);
  const [{ dimensions }, cutsStart] = [pipeline, settings.choice("truncation_side", { left: true, right: false }, "right")];
  // A cut spares the special token at its end of the text.
  const spared = Math.min(1, tokenizer.encode("").ids.length);

  function encode(text: string): number[] {
    const { ids } = tokenizer.encode(pipeline.prepare(text));
    ids.splice(cutsStart ? spared : maxTokens - spared, ids.length - maxTokens);
    return ids.length > 0 ? ids : refuse("invalid-argument", `embed: the text ${JSON.stringify(text)} has no tokens; leave it out`);
  }

  return checkpoint.load(expectedTensors(config), (weights, cached) => {
    const [bert, { dtype, device }] = [new Bert(config, weights), weights.get("embeddings.word_embeddings.weight")];

    async function embed(given: string | readonly string[], options: { signal?: AbortSignal } = {}): Promise<Tensor> {
      checkOptions("embed", options, { signal: SIGNAL });
      const texts = typeof given === "string" ? [given] : Array.isArray(given) ? [...given] : [given];
      if (!texts.every((text) => typeof text === "string")) refuse("invalid-argument", "embed: a text is no string; pass an array of strings");
      // After this, no `tidy` of the caller's is open.
      await undefined;
      const result = zeros([texts.length, dimensions], { device });
      try {
        for (let next = 0; next < texts.length; ) {
          if (next > 0) await Promise.all([nextTurn(), tidy(() => result.slice(0, 0, 0).data())]);
          options.signal?.throwIfAborted();
          const [first, batch] = [next, [] as number[][]];
          for (let tokens = 0; next < texts.length && tokens < BATCH_TOKENS; ) tokens += batch[batch.push(encode(texts[next++])) - 1].length;
          tidy(() => void copy(pipeline.pool(bert.encode(batch)), { out: result.slice(0, first, next) }));
        }
        return result;
      } catch (thrown) {
        result.dispose();
        throw thrown;
      }
    }
    return { tokenizer, dimensions, maxTokens, dtype, device, cached, embed, dispose: () => weights.dispose() };
  });
}
