// Calls large enough to be split among threads, reduced to a hash each. Workers import this too, and they have
// no import map, so the library is imported by its path.
import * as halfmat from "../../node_modules/halfmat/dist/index.js";
import { HALVES } from "../suite/kit/floats.js";
import { UNARY } from "../suite/kit/functions.js";
import { sizeOf } from "../suite/kit/model.js";
import { combinations, seeded } from "../suite/kit/random.js";

const { cast, init, matmul, tensor, tidy } = halfmat;

function hash(words) {
  let state = 0;
  for (let i = 0; i < words.length; i++) state = Math.imul((state << 5) ^ (state >>> 27) ^ words[i], 0x9e3779b1);
  return state;
}

function calls() {
  const random = seeded(7);
  const pool = new Float32Array(1_200_000).map(() => random.between(-4, 4));
  const draw = (shape, dtype) => tensor(pool.subarray(random.integer(0, 999)).subarray(0, sizeOf(shape)), { shape, dtype });
  const [x, weight] = [draw([301, 1001]), draw([1001])];
  const positive = halfmat.abs(x);
  const results = {};
  const shapes = [[1, 767, 1531], [3, 513, 1025], [9, 300, 700], [131, 257, 259], [300, 1100, 7], [1, 70_000, 3]];
  for (const [[m, k, n], dtype, transposeB] of combinations(shapes, [...HALVES, "float32"], [false, true])) {
    results[`matmul ${[m, k, n, dtype, transposeB]}`] = matmul(draw([m, k]), draw(transposeB ? [n, k] : [k, n], dtype), { transposeB });
  }
  for (const name of Object.keys(UNARY)) results[name] = halfmat[name](/log|sqrt/.test(name) ? positive : x);
  for (const [name, axis] of combinations(["sum", "mean", "max"], [undefined, 0, 1])) results[`${name} ${axis}`] = halfmat[name](x, { axis });
  const cache = draw([3, 300, 64], "float16");
  return {
    ...results,
    batch: matmul(draw([300, 9, 33]), draw([300, 33, 17], "bfloat16")),
    small: matmul(draw([500, 9, 21]), draw([500, 21, 17], "bfloat16")),
    ...Object.fromEntries(["q16", "q8"].flatMap((dtype) => [1, 45].map((m) => [`${dtype} ${m}`, matmul(draw([m, 901]), cast(draw([333, 901]), dtype), { transposeB: true })]))),
    thin: matmul(draw([700, 301]), draw([301, 7], "bfloat16")),
    split: matmul(draw([1, 2051]), draw([2051, 300], "float16")),
    fused: matmul(draw([40, 301]), x, { bias: weight, activation: "gelu", dtype: "bfloat16" }),
    cast: cast(x.transpose(), "float16"),
    fma: halfmat.fma(x, weight, x),
    pow: halfmat.pow(positive, x),
    softmax: halfmat.softmax(x),
    layerNorm: halfmat.layerNorm(x, weight, weight, { eps: 1e-5 }),
    rmsNorm: halfmat.rmsNorm(x, weight, { eps: 1e-5 }),
    rope: halfmat.rope(cache, { theta: 100_000, offset: 5 }),
    prefill: halfmat.attention(draw([9, 70, 64]), cache, cache, { causal: true }),
    decode: halfmat.attention(draw([9, 1, 64]), cache, cache),
    array: tensor(cast(pool, "float16"), { from: "float16" }),
  };
}

/** Calls `init` with each of the options in turn, then hashes every result. */
export async function fingerprint(...optionsInTurn) {
  let info;
  for (const options of optionsInTurn) info = await init(options);
  const reads = tidy(() => Object.entries(calls()).map(async ([name, x]) => [name, hash(await x.bits())]));
  return { threads: info.threads, deterministic: info.deterministic, hashes: Object.fromEntries(await Promise.all(reads)) };
}

/** The same inside a worker, on two threads. */
export async function fingerprintInWorker() {
  const { Worker } = globalThis.Worker ? globalThis : await import("node:worker_threads");
  const worker = new Worker(new URL("workload-worker.js", import.meta.url), { type: "module", execArgv: [] });
  const { result, failure } = await new Promise((resolve, reject) => {
    if (worker.on) worker.on("message", resolve).on("error", reject);
    else Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: ({ message }) => reject(new Error(message)) });
  });
  worker.terminate();
  if (failure) throw new Error(failure);
  return result;
}

/** Many short jobs with pauses between some, so that workers are caught spinning, falling asleep and asleep. */
export async function stress(options, rounds) {
  const { threads } = await init(options);
  const random = seeded(8);
  const weight = tensor(new Float32Array(512 * 1024).fill(1), { shape: [512, 1024], dtype: "bfloat16" });
  let wrong = 0;
  for (let round = 0; round < rounds; round++) {
    const rows = random.pick([1, 1, 1, 3, 12]);
    const values = await tidy(() => matmul(tensor(new Float32Array(rows * 512).fill(round), { shape: [rows, 512] }), weight).data());
    wrong += values.filter((value) => value !== 512 * round).length;
    if (random.chance(0.05)) await new Promise((resolve) => setTimeout(resolve, random.integer(0, 8)));
  }
  return { threads, wrong };
}
