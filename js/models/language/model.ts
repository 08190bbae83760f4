import { type Device, equal, min, type StoredType, take, type Tensor, tidy } from "halfmat";
import { Checkpoint, type ModelOptions, type ModelSource } from "../checkpoint.js";
import { refuse } from "../errors.js";
import type { Settings } from "../settings.js";
import { loadTokenizer, type Tokenizer } from "../tokenizer.js";
import { nextTurn } from "../turns.js";
import type { Weights } from "../weights.js";
import { type DecoderConfig, expectedTensors, readDecoderConfig } from "./config.js";
import { Decoder } from "./decoder.js";
import { type GenerateOptions, loadGenerationSettings, planReply } from "./generation.js";
import { createSampler } from "./sampler.js";
import { type ChatMessage, type ChatTemplate, createDetokenizer, loadChatTemplate } from "./text.js";

export type { ChatMessage, GenerateOptions };

/** Reading a prompt in chunks bounds its memory, and the time until a signal is heard. */
const CHUNK_TOKENS = 128;

interface Parts {
  config: DecoderConfig;
  weights: Weights;
  tokenizer: Tokenizer;
  template?: ChatTemplate;
  generation: Settings;
  maxTokens?: number;
  isCached: boolean;
}

export class LanguageModel {
  readonly tokenizer: Tokenizer;
  /** The most tokens that a prompt and its reply have together. */
  readonly maxTokens: number;
  readonly dtype: StoredType;
  readonly device: Device;
  /** Whether its files are saved, so that it loads offline. */
  readonly cached: boolean;
  // Not `#private`, which would fail behind a UI framework's reactive proxy.
  /** @internal */
  private readonly parts: () => Parts & { decoder: Decoder; ids: number[] };

  /** @internal */
  constructor(given: Parts) {
    const parts = { ...given, decoder: new Decoder(given.config, given.weights, given.maxTokens ?? given.config.contextLength), ids: [] };
    ({ dtype: this.dtype, device: this.device } = given.weights.get("model.embed_tokens.weight"));
    this.tokenizer = given.tokenizer;
    this.maxTokens = given.maxTokens ?? given.config.contextLength;
    this.cached = given.isCached;
    this.parts = () => parts;
  }

  /** How many tokens the model has read. Lowering it forgets the tokens after that point. */
  get position(): number {
    return this.parts().ids.length;
  }

  set position(position: number) {
    if (!Number.isInteger(position) || position < 0 || position > this.position) refuse("invalid-argument", `position is ${position}; use a whole number from 0 to ${this.position}`);
    this.parts().ids.length = position;
  }

  /** Appends the ids, and returns the last token's logits, `[1, vocabulary]`. If it fails, it has appended none. */
  forward(ids: ArrayLike<number>): Tensor {
    return tidy(() => this.parts().decoder.logitsOf(this.read(Array.from(ids ?? []))));
  }

  /** @internal */
  private read(added: number[]): Tensor {
    const { decoder, ids, maxTokens = Infinity } = this.parts();
    if (added.length === 0) refuse("invalid-argument", "forward: there are no ids; pass at least one");
    if (ids.length + added.length > maxTokens) refuse("invalid-argument", `forward: ${ids.length + added.length} tokens are more than maxTokens, ${maxTokens}; lower position`);
    let state!: Tensor;
    for (let start = 0; start < added.length; start += CHUNK_TOKENS) {
      state?.dispose();
      state = decoder.read(added.slice(start, start + CHUNK_TOKENS), ids.length + start);
    }
    for (const id of added) ids.push(id);
    return state;
  }

  /** The tokens of a text, or of chat messages up to the model's turn. A last message of its own is continued. */
  encode(prompt: string | readonly ChatMessage[]): number[] {
    const { tokenizer, template } = this.parts();
    if (typeof prompt === "string") return tokenizer.encode(prompt).ids;
    if (!Array.isArray(prompt) || prompt.length === 0 || !prompt.every((message) => typeof message?.role === "string" && typeof message.content === "string")) {
      refuse("invalid-argument", "the prompt is neither text nor chat messages; pass a string, or an array of { role, content }");
    }
    if (!template) refuse("unsupported", "this model has no chat template; pass text, or load its instruction-tuned version");
    return tokenizer.encode(template(prompt, prompt.at(-1).role === "assistant"), { add_special_tokens: false }).ids;
  }

  /** Yields the reply's text as it comes, and returns why it ended. A prefix that the model has read is not read again. */
  async *generate(prompt: string | readonly ChatMessage[], options: GenerateOptions = {}): AsyncGenerator<string, "end" | "length", void> {
    const { generation, tokenizer } = this.parts();
    const [{ sampling, maxNewTokens, endIds }, { signal }, ids] = [planReply(generation, options), options, this.encode(prompt)];
    if (ids.length === 0 || ids.length > this.maxTokens) refuse("invalid-argument", `generate: the prompt has ${ids.length} tokens; give it from 1 to ${this.maxTokens}`);
    const sample = createSampler(sampling);
    const startsAfresh = typeof prompt !== "string" && prompt.at(-1)?.role !== "assistant";
    const detokenize = createDetokenizer(tokenizer, startsAfresh ? [] : ids.slice(-4));

    for (const limit = Math.min(ids.length + maxNewTokens, this.maxTokens); ids.length < limit; ) {
      const logits = await this.catchUp(ids, signal);
      const id = await sample(logits, ids).finally(() => logits.dispose());
      signal?.throwIfAborted();
      if (endIds.includes(id)) return "end";
      ids.push(id);
      const text = detokenize(id);
      if (text) yield text;
    }
    return "length";
  }

  /** Returns the logits after `wanted`. The model may be used for something else at any `await`, so it compares afresh. @internal */
  private async catchUp(wanted: number[], signal?: AbortSignal): Promise<Tensor> {
    for (;;) {
      await nextTurn();
      signal?.throwIfAborted();
      const { ids } = this.parts();
      const shared = wanted.findIndex((id, index) => id !== ids[index] || index === wanted.length - 1);
      this.position = shared;
      if (wanted.length - shared <= CHUNK_TOKENS) return this.forward(wanted.slice(shared));
      // The read keeps a GPU's queue short.
      await tidy(() => this.read(wanted.slice(shared, shared + CHUNK_TOKENS)).data());
    }
  }

  /** Frees the weights and the cache. */
  dispose(): void {
    this.parts().weights.dispose();
  }
}

const COMPARED_ROWS = 1024;

/** Some tied checkpoints store their head all the same. Like transformers, this keeps it only if it differs. */
async function dropTiedHead(weights: Weights, { isTied, vocabulary }: DecoderConfig): Promise<void> {
  if (!isTied || !weights.find("lm_head.weight")) return;
  const [head, table] = [weights.get("lm_head.weight"), weights.get("model.embed_tokens.weight")];
  for (let first = 0; first < vocabulary; first += COMPARED_ROWS) {
    const rows = Array.from({ length: Math.min(COMPARED_ROWS, vocabulary - first) }, (_, index) => first + index);
    if (!(await tidy(() => min(equal(take(head, rows), take(table, rows))).item()))) return;
  }
  weights.replace("lm_head.weight");
}

/** Loads a Llama, Mistral, Qwen2, Qwen3 or Gemma 3 checkpoint. What it cannot run as transformers would, it refuses. */
export async function loadLanguageModel(source: ModelSource, options: ModelOptions = {}): Promise<LanguageModel> {
  const checkpoint = await Checkpoint.open("loadLanguageModel", source, options);
  const config = readDecoderConfig(await checkpoint.settings("config.json"));
  const [{ tokenizer, settings }, generation] = await Promise.all([loadTokenizer(checkpoint, config.settings), loadGenerationSettings(checkpoint, config.settings)]);
  const template = await loadChatTemplate(checkpoint, settings);
  return checkpoint.load(expectedTensors(config), async (weights, isCached) => {
    await dropTiedHead(weights, config);
    return new LanguageModel({ config, weights, tokenizer, template, generation, maxTokens: options.maxTokens, isCached });
  });
}
