import { Tokenizer as HuggingFaceTokenizer } from "@huggingface/tokenizers";
import type { Checkpoint } from "./checkpoint.js";
import { refuse } from "./errors.js";
import { mendBertNormalizer } from "./bert-normalizer.js";
import { Settings } from "./settings.js";

/** The `Tokenizer` of `@huggingface/tokenizers`, whose own type declarations need a bundler. */
export interface Tokenizer {
  encode(text: string, options?: { add_special_tokens?: boolean }): { ids: number[]; tokens: string[]; attention_mask: number[] };
  decode(ids: number[], options?: { skip_special_tokens?: boolean; clean_up_tokenization_spaces?: boolean }): string;
  tokenize(text: string, options?: { add_special_tokens?: boolean }): string[];
  token_to_id(token: string): number | undefined;
  id_to_token(id: number): string | undefined;
  get_vocab(with_added_tokens?: boolean): Map<string, number>;
  get_added_tokens_decoder(): Map<number, { content: string }>;
  model: { unk_token_id?: number } | null;
}

/** Embedding tables are padded beyond their tokenizers, but by no more than this. */
const mostPadding = (rows: number): number => Math.max(1024, rows / 50);

/** Refuses a tokenizer whose size, or whose special tokens, are not those of the model in `config`. */
function checkBelongs(tokenizer: Tokenizer, config: Settings): void {
  const foreign = (problem: string) => refuse("unsupported", `it does not belong to this model: ${problem}`, { file: "tokenizer.json" });
  const [rows, special] = [config.count("vocab_size"), tokenizer.get_added_tokens_decoder()];
  let [ordinary, all] = [0, 0];
  for (const id of tokenizer.get_vocab().values()) [ordinary, all] = [Math.max(ordinary, special.has(id) ? 0 : id + 1), Math.max(all, id + 1)];
  // Some text models share their tokenizer with a larger model, whose few extra special tokens they lack.
  if (ordinary > rows || all > rows + 2 || all < rows - mostPadding(rows)) foreign(`it has ${all} tokens, and config.json says ${rows}`);
  // In a toy vocabulary the config's token numbers are mere defaults.
  const plain = [config.values.eos_token_id ?? []].flat().map(Number).find((id) => rows > 4096 && id < all && !special.has(id));
  if (plain !== undefined) foreign(`config.json ends a text with token ${plain}, which here is ${JSON.stringify(tokenizer.id_to_token(plain))}`);
}

export async function loadTokenizer(checkpoint: Checkpoint, config: Settings): Promise<{ tokenizer: Tokenizer; settings: Settings }> {
  const settings = (await checkpoint.optionalSettings("tokenizer_config.json")) ?? new Settings("tokenizer_config.json", {});
  const create = (description: unknown) => mendBertNormalizer(new HuggingFaceTokenizer(description as object, settings.values)) as Tokenizer;
  const tokenizer = (await checkpoint.json("tokenizer.json", create)) ?? checkpoint.missing("tokenizer.json");
  checkBelongs(tokenizer, config);
  return { tokenizer, settings };
}
