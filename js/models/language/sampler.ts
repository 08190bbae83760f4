// Chooses the next token from the logits.
import { div, less, mul, softmax, type Tensor, tensor, tidy, topk, where } from "halfmat";

export interface Sampling {
  /** 0 always takes the likeliest token. */
  temperature: number;
  /** Only this many of the likeliest tokens are drawn from; 0 means all. */
  topK: number;
  /** Of those, only the fewest whose probabilities add up to this. */
  topP: number;
  /** Above 1, it makes the tokens so far less likely. */
  repetitionPenalty: number;
  /** The same seed gives the same draws. */
  seed: number;
}

/** Without a `topK`, this many candidates nearly always suffice, which spares sorting the whole vocabulary. */
const FIRST_CANDIDATES = 256;

/** Numbers from 0 up to 1, by a counter that goes through MurmurHash3's finaliser. */
function seeded(seed: number): () => number {
  const mix = (word: number, shift: number, factor: number) => Math.imul(word ^ (word >>> shift), factor);
  let counter = mix(seed, 15, 0x2c1b3c6d) ^ (seed / 2 ** 32);
  return () => (mix(mix(mix((counter = (counter + 0x9e3779b9) | 0), 16, 0x85ebca6b), 13, 0xc2b2ae35), 16, 1) >>> 0) / 2 ** 32;
}

function penalized(logits: Tensor, ids: readonly number[], penalty: number): Tensor {
  if (penalty === 1) return logits;
  const values = new Float32Array(logits.size).fill(1);
  for (const id of ids) values[id] = penalty;
  const factors = tensor(values, { device: logits.device });
  return where(less(logits, 0), mul(logits, factors), div(logits, factors));
}

/** How many of the leading weights it takes to reach a sum, or 0 if all of them don't. */
function countReaching(weights: Float32Array, target: number): number {
  let sum = 0;
  return weights.findIndex((weight) => (sum += weight) >= target) + 1;
}

const sumOf = (weights: Float32Array): number => weights.reduce((sum, weight) => sum + weight, 0);

/** Returns a function from logits, which it leaves alone, and the tokens so far to the next token. */
export function createSampler({ temperature, topK, topP, repetitionPenalty, seed }: Sampling) {
  const random = seeded(seed);
  return async (logits: Tensor, ids: readonly number[]): Promise<number> => {
    const scores = () => penalized(logits, ids, repetitionPenalty);
    if (temperature < 1e-6) return (await tidy(() => topk(scores(), 1))).indices[0];
    const [draw, all] = [random(), Math.min(topK || Infinity, logits.size)];
    for (let count = Math.min(topK || FIRST_CANDIDATES, all); ; count = all) {
      const { indices, values } = await tidy(() => topk(softmax(div(scores(), temperature)), count));
      const isAll = count === all;
      const mass = isAll ? sumOf(values) : 1;
      const nucleus = topP < 1 ? countReaching(values, topP * mass) : 0;
      const chosen = countReaching(values, draw * (nucleus > 0 ? sumOf(values.subarray(0, nucleus)) : mass));
      if (isAll || (chosen > 0 && (nucleus > 0 || topP === 1))) return indices[Math.max(chosen, 1) - 1];
    }
  };
}
