// Ranks lines of text by the cosine of their embeddings with a query's.
import type { Tokenizer } from "@huggingface/tokenizers";
import { matmul, tensor, tidy } from "halfmat";
import { yieldToMessages, type Task } from "../lib/worker-calls.ts";
import type { Checkpoint } from "../loader/model-host.ts";
import { Bert, type BertConfig } from "../models/bert.ts";

/** Where sentence-transformers cuts this model's input. */
const MAX_TOKENS = 256;

interface Embedding {
  values: Float32Array;
  /** Whether only the start of the text was read. */
  truncated: boolean;
}

export interface Match {
  line: string;
  score: number;
  truncated: boolean;
}

export class Ranker {
  readonly #model: Bert;
  readonly #tokenizer: Tokenizer;
  /** The lines of the last search, so that a new query costs one embedding. */
  readonly #known = new Map<string, Embedding>();

  constructor({ config, tensors, tokenizer }: Checkpoint<BertConfig>) {
    this.#model = new Bert(config, tensors);
    this.#tokenizer = tokenizer;
  }

  /** Reports the share of lines read so far. */
  async rank(query: string, lines: string[], task: Task<number>): Promise<{ matches: Match[]; queryTruncated: boolean }> {
    const target = await this.#embed(query);
    const embeddings = await this.#embedLines(lines, task);
    const width = target.values.length;
    const table = new Float32Array(lines.length * width);
    embeddings.forEach(({ values }, row) => table.set(values, row * width));
    const scores = await tidy(() => matmul(tensor(table, { shape: [lines.length, width] }), tensor(target.values)).data());
    const matches = lines.map((line, row) => ({ line, score: scores[row]!, truncated: embeddings[row]!.truncated }));
    return { matches: matches.sort((a, b) => b.score - a.score), queryTruncated: target.truncated };
  }

  dispose(): void {
    this.#model.dispose();
  }

  async #embedLines(lines: string[], { signal, report }: Task<number>): Promise<Embedding[]> {
    const wanted = new Set(lines);
    for (const line of this.#known.keys()) if (!wanted.has(line)) this.#known.delete(line);
    for (const line of wanted) {
      if (this.#known.has(line)) continue;
      await yieldToMessages();
      signal.throwIfAborted();
      this.#known.set(line, await this.#embed(line));
      report(this.#known.size / wanted.size);
    }
    return lines.map((line) => this.#known.get(line)!);
  }

  async #embed(text: string): Promise<Embedding> {
    const { ids } = this.#tokenizer.encode(text);
    const truncated = ids.length > MAX_TOKENS;
    // The last token, the separator, stays.
    if (truncated) ids.splice(MAX_TOKENS - 1, ids.length - MAX_TOKENS);
    return { values: await tidy(() => this.#model.embed(ids).data()), truncated };
  }
}
