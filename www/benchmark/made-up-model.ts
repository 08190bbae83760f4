// A language model with the shape of SmolLM2 135M and random weights, so that timing one needs no download.
import { cast, writeSafetensors, type StoredType } from "halfmat";
import { loadLanguageModel, type LanguageModel } from "halfmat/models";
import { randomValues } from "../lib/random.ts";

const [WIDTH, KEY_WIDTH, INNER_WIDTH, LAYERS, VOCABULARY] = [576, 192, 1536, 30, 49152];

const CONFIG = {
  model_type: "llama", hidden_size: WIDTH, intermediate_size: INNER_WIDTH, num_hidden_layers: LAYERS, vocab_size: VOCABULARY,
  num_attention_heads: 9, num_key_value_heads: 3, tie_word_embeddings: true,
};

const LAYER = {
  input_layernorm: [WIDTH], post_attention_layernorm: [WIDTH],
  "self_attn.q_proj": [WIDTH, WIDTH], "self_attn.k_proj": [KEY_WIDTH, WIDTH], "self_attn.v_proj": [KEY_WIDTH, WIDTH], "self_attn.o_proj": [WIDTH, WIDTH],
  "mlp.gate_proj": [INNER_WIDTH, WIDTH], "mlp.up_proj": [INNER_WIDTH, WIDTH], "mlp.down_proj": [WIDTH, INNER_WIDTH],
};

const layers = Array.from({ length: LAYERS }, (_, index) => Object.entries(LAYER).map(([name, shape]) => [`layers.${index}.${name}`, shape] as const));
const entries = [["embed_tokens", [VOCABULARY, WIDTH]] as const, ["norm", [WIDTH]] as const, ...layers.flat()]
  .map(([name, shape]) => ({ name: `model.${name}.weight`, dtype: "BF16", shape: [...shape] }));
const sizes = entries.map(({ shape }) => shape.reduce((a, b) => a * b));

export const PARAMETERS = sizes.reduce((a, b) => a + b);

function* weights(): Generator<Uint16Array> {
  const pattern = cast(randomValues(100_003).map((value) => value / 8), "bfloat16");
  for (const [index, size] of sizes.entries()) {
    const values = new Uint16Array(size);
    for (let start = 0; start < size; start += pattern.length - index) values.set(pattern.subarray(index, index + size - start), start);
    yield values;
  }
}

export function madeUpModel(dtype: StoredType): Promise<LanguageModel> {
  const vocab = Object.fromEntries(Array.from({ length: VOCABULARY }, (_, id) => [`t${id}`, id]));
  const tokenizer = { model: { type: "BPE", vocab, merges: [] }, added_tokens: [], normalizer: null, pre_tokenizer: null, post_processor: null, decoder: null };
  // The weights are made as they are read, and never exist as a whole file.
  const file = Object.assign(new File([], "model.safetensors"), { stream: () => writeSafetensors({ entries }, weights()) });
  return loadLanguageModel([file, new File([JSON.stringify(CONFIG)], "config.json"), new File([JSON.stringify(tokenizer)], "tokenizer.json")], { dtype });
}
