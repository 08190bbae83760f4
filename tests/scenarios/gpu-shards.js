// Matrices above the binding limit, on a device that is held to WebGPU's defaults.
import { add, cast, init, loadSafetensors, matmul, memory, saveSafetensors, take, tensor, tidy } from "halfmat";
import { holdToDefaultLimits } from "../suite/kit/adapter.js";
import { equal, every, ok, throws } from "../suite/kit/assert.js";
import { bytesOf, writeFile } from "../suite/kit/files.js";
import { expectValues, filled } from "../suite/kit/tensors.js";

const K = 512;
/** Whole numbers with 127 in every block, which every format holds exactly or nearly so. */
const valueAt = (row, column) => (column % 32 === 0 ? 127 : ((row + column) % 7) - 3 + (row >> 13));
const rowOf = (row) => Float32Array.from({ length: K }, (_, column) => valueAt(row, column));

function table(rows) {
  const [values, patterns] = [new Int8Array(rows * K), new Map()];
  for (let row = 0; row < rows; row++) {
    const key = `${row % 7} ${row >> 13}`;
    values.set(patterns.get(key) ?? patterns.set(key, Int8Array.from(rowOf(row))).get(key), row * K);
  }
  return values;
}

async function expectUsable(w, dtype, tolerance) {
  const [rows] = w.shape;
  equal([w.dtype, w.device], [dtype, "webgpu"]);
  const picked = [rows - 1, 0, 1, rows - 2, rows >> 1];
  const taken = await tidy(() => take(w, picked).data());
  every(taken.length, (i) => Math.abs(taken[i] - valueAt(picked[Math.floor(i / K)], i % K)) <= tolerance, (i) => `take gave ${taken[i]}`);
  const x = Float32Array.from({ length: K }, (_, column) => Number(column === 5));
  const bias = Float32Array.from({ length: rows }, (_, row) => row % 1000);
  const y = await tidy(() => matmul(tensor(x), w, { transposeB: true, bias: tensor(bias) }).data());
  every(rows, (row) => Math.abs(y[row] - valueAt(row, 5) - bias[row]) <= tolerance, (row) => `matmul gave ${y[row]}`);
}

async function start() {
  await holdToDefaultLimits();
  equal((await init({ device: "webgpu" })).maxTensorBytes, 2 ** 27);
}

export default {
  async "a float matrix loads, multiplies either way round, casts, moves and saves"() {
    await start();
    const rows = 66_001;
    const values = cast(table(rows), "float32");
    const { w } = (await loadSafetensors(writeFile([{ name: "w", dtype: "F32", shape: [rows, K], bytes: bytesOf(values) }]))).tensors;
    equal(memory(), { tensors: 1, bytes: rows * K * 4 });
    await expectUsable(w, "float32", 0);
    const ends = new Float32Array(rows).fill(1, 0, 1).fill(1, -1);
    await tidy(() => expectValues(matmul(tensor(ends), w, { bias: filled([K], 1), activation: "relu" }), rowOf(0).map((value, column) => Math.max(0, value + valueAt(rows - 1, column) + 1))));
    await expectUsable(cast(w, "q8"), "q8", 0);
    await expectUsable(await (await w.to("wasm")).to("webgpu"), "float32", 0);
    const saved = new Float32Array(await (await saveSafetensors({ tensors: { w } })).slice(-K * 4).arrayBuffer());
    equal(saved, rowOf(rows - 1));
    throws(() => add(w, 1), "unsupported", "maxTensorBytes");
  },

  async "half and quantised matrices work too"() {
    await start();
    const values = table(240_001);
    for (const [dtype, rows, tolerance] of [["bfloat16", 132_001, 0], ["q16", 132_001, 0.01], ["q8", 240_001, 0]]) {
      const w = tensor(values.subarray(0, rows * K), { shape: [rows, K], dtype });
      ok(memory().bytes > 2 ** 27);
      await expectUsable(w, dtype, tolerance);
      w.dispose();
    }
  },
};
