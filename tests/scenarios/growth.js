// Jobs whose work is proportional to `scale`, and what each costs.
import * as halfmat from "halfmat";
import { disposeLoaded, writeFile } from "../suite/kit/files.js";
import { range } from "../suite/kit/random.js";
import { filled } from "../suite/kit/tensors.js";
import { watchWasmMemory } from "../suite/kit/wasm-memory.js";

const { cast, init, matmul, tidy } = halfmat;
const ramp = (length) => new Float32Array(length).map((_, i) => i);
const job = (prepare, run) => (scale) => run.bind(null, ...prepare(scale));
const load = async (file) => disposeLoaded(await halfmat.loadSafetensors(file));

const JOBS = {
  "cast of an array": job((scale) => [ramp(scale * 4e6)], (values) => cast(values, "float16")),
  "matmul, more rows": job((scale) => [filled([scale * 128, 768], 1), filled([768, 768], 1, "bfloat16")], matmul),
  "matmul, longer sums": job((scale) => [filled([32, scale * 4096], 1), filled([scale * 4096, 256], 1, "float16")], matmul),
  "matmul, larger batch": job((scale) => [filled([scale * 5000, 8, 8], 1), filled([scale * 5000, 8, 8], 1)], matmul),
  "gelu of a transposed view": job((scale) => [filled([1000, scale * 1000], 1).transpose()], halfmat.gelu),
  "sum down columns": job((scale) => [filled([scale * 4000, 1000], 1), { axis: 0 }], halfmat.sum),
  "topk of rising values": job((scale) => [halfmat.tensor(ramp(scale * 500_000)), 50], halfmat.topk),
  "attention, more keys": job((scale) => [filled([9, 32, 64], 1), ...range(2).map(() => filled([3, scale * 1000, 64], 1))], halfmat.attention),
  "concat, more parts": job((scale) => [range(scale * 2000).map(() => filled([1, 64], 1)), { axis: 0 }], halfmat.concat),
  "tidy, more tensors": job((scale) => [range(scale * 10_000)], (items) => items.map(() => halfmat.zeros([4]))),
  "load, more entries": job((scale) => [writeFile(range(scale * 2000).map((i) => ({ name: `w${i}`, dtype: "F16", shape: [8], bytes: new Uint8Array(16) })))], load),
  "load, larger entry": job((scale) => [writeFile([{ name: "w", dtype: "F16", shape: [scale * 1e7], bytes: new Uint8Array(scale * 2e7) }])], load),
};

export const names = () => Object.keys(JOBS);

export async function measure(name, scale) {
  const size = watchWasmMemory();
  await init({ threads: 1 });
  const run = JOBS[name](scale);
  let ms = Infinity;
  for (let i = 0; i < 7; i++) {
    const start = performance.now();
    let result;
    tidy(() => void (result = run()));
    await result;
    ms = Math.min(ms, performance.now() - start);
  }
  return { ms, bytes: size() };
}
