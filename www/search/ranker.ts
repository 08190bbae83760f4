// Ranks lines of text by the cosine of their embeddings with a query's.
import { matmul, normalize, tensor, tidy } from "halfmat";
import type { EmbeddingModel } from "halfmat/models";
import { Notice } from "../lib/failure.ts";
import { yieldToMessages, type Task } from "../lib/worker-calls.ts";

const LINES_AT_ONCE = 32;

/** How much of a text the model reads. All text that it has no tokens for looks alike to it. */
export type Coverage = "all" | "start" | "some" | "none";

export interface Match {
  line: string;
  score?: number;
  coverage: Coverage;
}

export interface LineProgress {
  read: number;
  total: number;
}

/** Each model's embeddings of the lines of its last search, so that a new query costs one embedding. */
const remembered = new WeakMap<EmbeddingModel, Map<string, { values: Float32Array; coverage: Coverage }>>();

function coverageOf({ tokenizer, maxTokens }: EmbeddingModel, text: string): Coverage {
  const { ids } = tokenizer.encode(text, { add_special_tokens: false });
  const known = ids.filter((id) => id !== tokenizer.model?.unk_token_id);
  if (known.length < ids.length || ids.length === 0) return known.some((id) => /[\p{L}\p{N}]/u.test(tokenizer.id_to_token(id)!)) ? "some" : "none";
  return ids.length + tokenizer.encode("").ids.length > maxTokens ? "start" : "all";
}

async function embed(model: EmbeddingModel, texts: string[], signal: AbortSignal): Promise<Float32Array> {
  const embeddings = await model.embed(texts, { signal });
  return tidy(() => normalize(embeddings).data()).finally(() => embeddings.dispose());
}

export async function rank(model: EmbeddingModel, query: string, lines: string[], { signal, report }: Task<LineProgress>) {
  const [queryCoverage, width, wanted] = [coverageOf(model, query), model.dimensions, new Set(lines)];
  if (queryCoverage === "none") throw new Notice("This model cannot read your query. The first model reads English; for other languages, choose the multilingual one.");
  const known = new Map([...(remembered.get(model) ?? [])].filter(([line]) => wanted.has(line)));
  remembered.set(model, known);
  for (const unread = [...wanted].filter((line) => !known.has(line)); unread.length > 0; report({ read: known.size, total: wanted.size })) {
    await yieldToMessages();
    const batch = unread.splice(0, LINES_AT_ONCE);
    const values = await embed(model, batch, signal);
    batch.forEach((line, row) => known.set(line, { values: values.subarray(row * width, (row + 1) * width), coverage: coverageOf(model, line) }));
  }

  const target = await embed(model, [query], signal);
  const scores = await tidy(() => matmul(tensor(lines.map((line) => known.get(line)!.values)), tensor(target)).data());
  const matches = lines.map((line, row): Match => {
    const { coverage } = known.get(line)!;
    return { line, coverage, score: coverage === "none" ? undefined : scores[row] };
  });
  return { matches: matches.sort((a, b) => (b.score ?? -2) - (a.score ?? -2)), queryCoverage };
}
