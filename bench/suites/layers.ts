// Attention, beside the calls that it fuses and a plain product of as many multiply-adds.
import { attention, matmul, softmax, type StoredType, type Tensor, tensor, tidy, zeros } from "halfmat";
import { bellValues } from "../data.ts";
import type { Case, Contender } from "../timing.ts";

const [HEADS, KEY_HEADS, DIM] = [9, 3, 64];

const sample = (shape: number[], dtype?: StoredType) => tensor(bellValues(shape.reduce((a, b) => a * b)), { shape, dtype });

function timed(name: string, role: Contender["role"], operands: Tensor[], compute: (...operands: Tensor[]) => Tensor): Contender {
  return { name, role, run: () => tidy(() => void compute(...operands)), dispose: () => operands.forEach((x) => x.dispose()) };
}

const operands = (queries: number, keys: number, dtype?: StoredType) => [sample([HEADS, queries, DIM]), sample([KEY_HEADS, keys, DIM], dtype), sample([KEY_HEADS, keys, DIM], dtype)];

function prompt(tokens: number, causal: boolean): Case {
  const scores = HEADS * tokens * (causal ? (tokens + 1) / 2 : tokens);
  const contenders = () => [
    timed("attention", "ours", operands(tokens, tokens), (q, k, v) => attention(q, k, v, { causal })),
    timed("unfused, without a mask", "peer", operands(tokens, tokens), (q, k, v) => matmul(softmax(matmul(q.reshape([KEY_HEADS, -1, DIM]), k, { transposeB: true })), v)),
    timed("a product", "ceiling", [sample([Math.round((scores * 2 * DIM) / 1024 ** 2), 1024]), zeros([1024, 1024], { dtype: "bfloat16" })], (a, b) => matmul(a, b, { transposeB: true })),
  ];
  return { group: "prompt attention", name: `${tokens} tokens${causal ? ", causal" : ""}`, contenders };
}

const windowed = (): Contender[] => [
  timed("window of 128", "ours", operands(2048, 2048), (q, k, v) => attention(q, k, v, { causal: true, window: 128 })),
  timed("all keys", "peer", operands(2048, 2048), (q, k, v) => attention(q, k, v, { causal: true })),
];

const decode = (): Contender[] => [
  timed("float16 cache", "ours", operands(1, 1500, "float16"), (q, k, v) => attention(q, k, v)),
  timed("bfloat16 cache", "peer", operands(1, 1500, "bfloat16"), (q, k, v) => attention(q, k, v)),
];

export const layers = (): Case[] => [
  prompt(1500, false),
  prompt(1500, true),
  prompt(150, false),
  { group: "windowed attention", name: "2048 tokens", contenders: windowed },
  { group: "decode attention", name: "1500 keys", contenders: decode },
];
