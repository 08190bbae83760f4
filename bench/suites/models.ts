// Whole models, from text to the answer, through halfmat/models.
import { Wllama } from "@wllama/wllama/esm/index.js";
import type { StoredType } from "halfmat";
import { loadEmbeddingModel, loadLanguageModel, type Tokenizer } from "halfmat/models";
import * as ort from "onnxruntime-web/wasm";
import { assertClose } from "../data.ts";
import { ggufOf } from "../peers/gguf-model.ts";
import type { Case, Contender, Settings } from "../timing.ts";

const [MINILM, SMOLLM2] = ["sentence-transformers/all-MiniLM-L6-v2", "HuggingFaceTB/SmolLM2-135M-Instruct"].map((id) => new URL(`/models/${id}`, location.href));
const TYPES: StoredType[] = ["bfloat16", "q16", "q8"];
const leagueOf = (dtype: string) => (dtype === "q8" ? "8-bit" : undefined);

/** Each word is one token for both models. */
const WORDS = "the old train left the city at night and a small dog ran after it".split(" ");
const sentence = (words: number) => Array.from({ length: words }, (_, index) => WORDS[index % WORDS.length]).join(" ");

async function onnxMiniLM(file: string, tokenizer: Tokenizer, texts: string[]): Promise<Contender> {
  const session = await ort.InferenceSession.create(`/models/Xenova/all-MiniLM-L6-v2/onnx/${file}.onnx`);
  async function embed(text: string) {
    const { ids } = tokenizer.encode(text);
    const row = (values: number[]) => new ort.Tensor(BigInt64Array.from(values, BigInt), [1, ids.length]);
    const feeds = { input_ids: row(ids), attention_mask: row(ids.map(() => 1)), token_type_ids: row(ids.map(() => 0)) };
    const states = (await session.run(feeds)).last_hidden_state.data as Float32Array;
    const pooled = new Float32Array(states.length / ids.length);
    for (let start = 0; start < states.length; start += pooled.length) {
      for (let index = 0; index < pooled.length; index++) pooled[index] += states[start + index];
    }
    const length = Math.hypot(...pooled);
    return pooled.map((value) => value / length);
  }
  const league = file === "model" ? undefined : "8-bit";
  return { name: `onnxruntime-web${league ? " int8" : ""}`, role: "peer", league, isLossy: !!league, run: () => inTurn(texts, embed), dispose: () => session.release() };
}

/** Gives the first text's embedding. */
async function inTurn(texts: string[], embed: (text: string) => Promise<Float32Array>): Promise<Float32Array> {
  const embeddings = [];
  for (const text of texts) embeddings.push(await embed(text));
  return embeddings[0];
}

function miniLM(group: string, name: string, lengths: number[]): Case {
  const texts = lengths.map((tokens) => sentence(tokens - 2));
  let exact: Float32Array | undefined;
  async function contenders(): Promise<Contender[]> {
    const models = await Promise.all(TYPES.map((dtype) => loadEmbeddingModel(MINILM, { dtype })));
    const ours = models.flatMap((model): Contender[] => {
      const embed = (given: string | string[]) => model.embed(given).then((result) => result.data().finally(() => result.dispose()));
      const common = { role: "ours", league: leagueOf(model.dtype), isLossy: true } as const;
      const looped = texts.length > 1 && model.dtype === "q16" ? [{ ...common, name: "q16, in a loop", run: () => inTurn(texts, embed) }] : [];
      return [{ ...common, name: model.dtype, run: () => embed(texts), dispose: model.dispose }, ...looped];
    });
    return [...(await Promise.all(["model", "model_quantized"].map((file) => onnxMiniLM(file, models[0].tokenizer, texts)))), ...ours];
  }
  function check(result: unknown, { name: who }: Contender): number {
    const error = Math.max(...(exact ??= result as Float32Array).map((value, index) => Math.abs((result as Float32Array)[index] - value)));
    assertClose(error, 0, who.includes("int8") ? 0.05 : 0.01, who);
    return error;
  }
  return { group, name, contenders, check };
}

async function llamaCpp(threads: number, nextPrompt: () => string, tokens: number, isFresh: boolean): Promise<Contender> {
  const wllama = new Wllama({ default: "/bench/node_modules/@wllama/wllama/esm/wasm/wllama.wasm" }, { suppressNativeLog: true });
  // Its build for engines without promise integration comes from a CDN.
  wllama.setCompat(null);
  await wllama.loadModel([await ggufOf(SMOLLM2.href)], { n_threads: threads, n_ctx: 1024, n_gpu_layers: 0 });
  const run = async () => (await wllama.createCompletion({ prompt: nextPrompt(), max_tokens: tokens, temperature: 0, ...{ cache_prompt: !isFresh } })).choices[0].text;
  return { name: "wllama Q8_0", role: "peer", league: "8-bit", run, dispose: () => wllama.exit() };
}

/** With `isFresh`, prompts differ from their first token on. Otherwise all but the last token is in the cache. */
function smolLM2(group: string, words: number, tokens: number, isFresh: boolean, { threads, peers }: Settings): Case {
  const prompts = (turn = 0) => () => `${isFresh && turn++ % 2 ? "And" : "Then"} ${sentence(words - 1)}`;
  async function contenders(): Promise<Contender[]> {
    const ours = await Promise.all(TYPES.map(async (dtype): Promise<Contender> => {
      const [model, nextPrompt] = [await loadLanguageModel(SMOLLM2, { dtype }), prompts()];
      const run = async () => (await Array.fromAsync(model.generate(nextPrompt(), { maxNewTokens: tokens, temperature: 0 }))).join("");
      return { name: dtype, role: "ours", league: leagueOf(dtype), run, dispose: () => model.dispose() };
    }));
    return peers && "Suspending" in WebAssembly ? [...ours, await llamaCpp(threads, prompts(), tokens, isFresh)] : ours;
  }
  function check(result: unknown, { name: who }: Contender): void {
    const expected = sentence(words - 1 + tokens).split(" ").slice(-tokens).join(" ");
    if (String(result).trim() !== expected) throw new Error(`${who} did not repeat the sentence: "${result}"`);
  }
  return { group, name: isFresh ? `${words} tokens` : `${tokens} tokens after ${words}`, contenders, check };
}

export const models = (settings: Settings): Case[] => [
  ...[10, 47, 150].map((tokens) => miniLM("MiniLM", `${tokens} tokens`, [tokens])),
  miniLM("MiniLM, many texts", "32 of 5 to 67 tokens", Array.from({ length: 32 }, (_, index) => 5 + 2 * ((index * 13) % 32))),
  smolLM2("SmolLM2 prompt", 128, 1, true, settings),
  smolLM2("SmolLM2 reply", 64, 16, false, settings),
];
