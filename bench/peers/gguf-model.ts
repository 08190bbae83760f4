// A Llama checkpoint as a GGUF file with Q8_0 weights, for llama.cpp.
import { cast, readSafetensors } from "halfmat";

const [UINT32, FLOAT32, STRING, ARRAY] = [4, 6, 8, 9];
const [TENSOR_F32, TENSOR_Q8_0, BLOCK, ALIGNMENT] = [0, 8, 32, 32];

const NAMES: Record<string, string> = {
  embed_tokens: "token_embd", norm: "output_norm", input_layernorm: "attn_norm", post_attention_layernorm: "ffn_norm",
  q_proj: "attn_q", k_proj: "attn_k", v_proj: "attn_v", o_proj: "attn_output", gate_proj: "ffn_gate", up_proj: "ffn_up", down_proj: "ffn_down",
};

type Parts = ArrayBufferView<ArrayBuffer>[];
const u32 = (value: number) => Uint32Array.of(value);
const u64 = (value: number) => BigUint64Array.of(BigInt(value));
const text = (value: string, bytes = new TextEncoder().encode(value)): Parts => [u64(bytes.length), bytes];
const padding = (length: number) => new Uint8Array(-length & (ALIGNMENT - 1));

function field(value: number | string | string[]): Parts {
  if (typeof value === "number") return Number.isInteger(value) ? [u32(UINT32), u32(value)] : [u32(FLOAT32), Float32Array.of(value)];
  return typeof value === "string" ? [u32(STRING), ...text(value)] : [u32(ARRAY), u32(STRING), u64(value.length), ...value.flatMap((item) => text(item))];
}

/** With a `headSize`, each head's two halves are interleaved, as llama.cpp's rope wants them. */
function q8Blocks(values: Float32Array, width: number, headSize?: number): Int8Array<ArrayBuffer> {
  const bytes = new Int8Array((values.length / BLOCK) * (BLOCK + 2));
  for (let start = 0, at = 0; start < values.length; start += BLOCK, at += BLOCK + 2) {
    const row = Math.floor(start / width);
    const sourceRow = headSize ? row - (row % headSize) + ((row % headSize) >> 1) + ((row % 2) * headSize) / 2 : row;
    const block = values.subarray(sourceRow * width + (start % width)).subarray(0, BLOCK);
    const scale = block.reduce((top, value) => Math.max(top, Math.abs(value)), 1e-30) / 127;
    [bytes[at], bytes[at + 1]] = new Int8Array(cast([scale], "float16").buffer);
    block.forEach((value, index) => (bytes[at + 2 + index] = Math.round(value / scale)));
  }
  return bytes;
}

export async function ggufOf(folder: string): Promise<Blob> {
  const [config, { model }] = await Promise.all(["config", "tokenizer"].map(async (name) => (await fetch(`${folder}/${name}.json`)).json()));
  const metadata = Object.entries({
    "general.architecture": "llama", "llama.context_length": config.max_position_embeddings, "llama.embedding_length": config.hidden_size,
    "llama.block_count": config.num_hidden_layers, "llama.feed_forward_length": config.intermediate_size,
    "llama.attention.head_count": config.num_attention_heads, "llama.attention.head_count_kv": config.num_key_value_heads,
    // The fraction makes it a float field.
    "llama.attention.layer_norm_rms_epsilon": config.rms_norm_eps, "llama.rope.freq_base": config.rope_theta + 1e-6,
    "tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "smollm", "tokenizer.ggml.tokens": Object.keys(model.vocab).sort((a, b) => model.vocab[a] - model.vocab[b]),
    "tokenizer.ggml.merges": model.merges.map((pair: string | string[]) => [pair].flat().join(" ")),
    "tokenizer.ggml.bos_token_id": config.bos_token_id, "tokenizer.ggml.eos_token_id": config.eos_token_id,
  });
  const [descriptions, body]: Parts[] = [[], []];
  let offset = 0;
  for await (const { name, shape, data } of readSafetensors(`${folder}/model.safetensors`)) {
    const [values, layer, part] = [cast(data, "float32", { from: "bfloat16" }), /\d+/.exec(name), name.split(".").at(-2) as string];
    const stored = shape.length === 1 ? values : q8Blocks(values, shape[1], /^[qk]_/.test(part) ? config.hidden_size / config.num_attention_heads : undefined);
    descriptions.push(...text(`${layer ? `blk.${layer}.` : ""}${NAMES[part]}.weight`), u32(shape.length), ...shape.toReversed().map(u64));
    descriptions.push(u32(shape.length === 1 ? TENSOR_F32 : TENSOR_Q8_0), u64(offset));
    body.push(stored, padding(stored.byteLength));
    offset += stored.byteLength + padding(stored.byteLength).length;
  }
  const header = new Blob(["GGUF", u32(3), u64(body.length / 2), u64(metadata.length), ...metadata.flatMap(([key, value]) => [...text(key), ...field(value)]), ...descriptions]);
  return new Blob([header, padding(header.size), ...body]);
}
