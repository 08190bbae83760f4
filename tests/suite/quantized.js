// q16 and q8 weights: their values, their products, and what they refuse.
import * as halfmat from "halfmat";
import { casesFor, equal, every, ok, rejects, sameElements, throws } from "./kit/assert.js";
import { FORMATS, round } from "./kit/floats.js";
import { UNARY } from "./kit/functions.js";
import { rmsNorm } from "./kit/layers.js";
import * as model from "./kit/model.js";
import { QUANTIZED, quantizedProduct, roundingOf } from "./kit/quantized.js";
import { combinations, range, seeded } from "./kit/random.js";
import { sweep } from "./kit/sweep.js";
import { expectClose, expectValues, LAYOUTS, own, sample, upload } from "./kit/tensors.js";

const { cast, matmul, memory, take, tensor, tidy, zeros } = halfmat;
const TRANSPOSED = { transposeB: true };

/** A quantised tensor, checked against its source, and the values that it holds. */
async function quantize(x, dtype, byCast = false) {
  const w = own(tidy(() => (byCast ? cast(LAYOUTS.sliced(x), dtype) : upload({ ...x, dtype }))));
  const rounding = roundingOf(x, dtype).data;
  const held = model.fromValues(await w.data(), x.shape);
  equal([w.dtype, w.shape], [dtype, x.shape]);
  every(held.data.length, (i) => Math.abs(held.data[i] - x.data[i]) <= rounding[i], (i) => `[${x.shape}] holds ${held.data[i]} for ${x.data[i]}`);
  return [w, held];
}

async function expectProduct(a, x, dtype, byCast) {
  const [w, held] = await quantize(x, dtype, byCast);
  const expected = quantizedProduct(a, held);
  await tidy(() => expectClose(matmul(upload(a), w, TRANSPOSED), expected, expected.tolerance, `[${a.shape}] × ${dtype} [${x.shape}]`));
}

const scaled = (x, factor) => model.map((value) => round(value * factor, "float32"), x);

const CASES = {
  async "products around every edge"(dtype) {
    const random = seeded(30);
    const shapes = [...combinations([1, 2, 3, 17], [1, 33, 128, 257], [1, 15, 32, 70]), [200, 800, 130], [1, 70, 4200], [5, 9001, 3], [0, 8, 8], [2, 0, 5], [2, 8, 0]];
    for (const [m, k, n] of sweep(shapes, 5)) await expectProduct(sample(random, [m, k]), sample(random, [n, k], "bfloat16"), dtype, random.chance(0.5));
  },

  async "outliers of 10,000 times"(dtype) {
    const random = seeded(31);
    const spiked = (shape) => model.map((value) => (random.chance(0.01) ? Math.fround(value * 1e4) : value), sample(random, shape));
    for (const m of [1, 20]) await expectProduct(spiked([m, 300]), spiked([20, 300]), dtype);
  },

  async "inputs built to overflow the integer sums"(dtype) {
    const patterns = [() => 1, (i) => (i % 2 ? -1 : 1), (i) => Number(i % 128 < 2), (i) => -Number(i % 128 < 3), (i) => Number(i % 128 === 0)];
    const rows = model.array([patterns.length, 1024], (i) => patterns[Math.floor(i / 1024)](i));
    await expectProduct(rows, rows, dtype);
    await expectProduct(rows, rows, dtype, true);
  },

  async "any scale keeps its relative accuracy"(dtype) {
    const random = seeded(32);
    for (const [aScale, wScale] of [[1e-30, 1], [1, 1e-30], [1e30, 1], [1, 1e30], [1e-30, 1e30], [1e30, 1e-30], [1e-15, 1e-15], [1e-20, 3e38]]) {
      await expectProduct(scaled(sample(random, [3, 200]), aScale), scaled(sample(random, [20, 200]), wScale), dtype, aScale === 1);
    }
    const [, { data }] = await quantize(model.fromValues([FORMATS.float32.max, -FORMATS.float32.max, 0, 0, 0, 0], [2, 3]), dtype);
    equal([...data.slice(2)].map(Math.abs), [0, 0, 0, 0]);
  },

  async "NaN and infinity never give a finite result"(dtype) {
    const spoiled = (value) => tensor(range(80).map((i) => (i === 35 ? value : 1)), { shape: [2, 40] });
    const finiteness = async (y) => [...(await y.data())].map(Number.isFinite);
    for (const value of [NaN, Infinity, -Infinity]) {
      equal(await tidy(() => finiteness(matmul(spoiled(0), cast(spoiled(value), dtype), TRANSPOSED))), [false, true, false, true]);
      equal(await tidy(() => finiteness(matmul(spoiled(value), cast(spoiled(0), dtype), TRANSPOSED))), [false, false, true, true]);
    }
  },

  async "every option of matmul, and any batch"(dtype) {
    const random = seeded(33);
    const [w, held] = await quantize(sample(random, [24, 72]), dtype);
    for (const shape of [[72], [2, 3, 72], [30, 72]]) {
      const [a, weight, bias] = [shape, [72], [24]].map((shape) => sample(random, shape));
      const sums = quantizedProduct(rmsNorm(a, weight, 0.1), held);
      const [gate, residual] = [0, 1].map(() => sample(random, sums.shape));
      const expected = model.map((value, gate, residual) => value * gate + residual, model.map((sum, bias) => UNARY.gelu(sum + bias), sums, bias), gate, residual);
      await tidy(() => {
        const options = { rmsNorm: { weight: upload(weight), eps: 0.1 }, bias: upload(bias), activation: "gelu", gate: upload(gate), residual: upload(residual) };
        const left = upload(shape.length > 1 ? model.transpose(a) : a);
        const out = LAYOUTS.sliced({ ...gate, dtype: "float16" });
        return expectClose(matmul(left, w, { ...TRANSPOSED, transposeA: true, ...options, out }), expected, (i) => 2 * sums.tolerance(i));
      });
    }
  },

  async "take, cast and to give the values that it holds"(dtype, { device }) {
    const [w, held] = await quantize(sample(seeded(34), [37, 131]), dtype, true);
    const onWasm = own(await w.to("wasm"));
    for (const x of [w, onWasm, own(await onWasm.to(device))]) {
      equal(x.dtype, dtype);
      tidy(() => {
        expectClose(take(x, [36, 0, 17, 36]), model.take(held, [36, 0, 17, 36]));
        expectClose(cast(x, "bfloat16"), held);
        expectValues(cast(x, dtype), held.data);
      });
    }
    const other = own(cast(w, QUANTIZED.find((name) => name !== dtype)));
    await expectClose(own(cast(other, "float32")), held, 0.005);
  },

  async "it takes little more than its integers, and any other use names the cast"(dtype) {
    const before = memory().bytes;
    const w = own(tensor(new Float32Array(7 * 4096), { shape: [7, 4096], dtype }));
    ok((memory().bytes - before) / w.size <= { q16: 2.07, q8: 1.13 }[dtype], `${memory().bytes - before} bytes`);
    sameElements(await w.data(), new Float32Array(w.size));
    const x = own(zeros([7, 4096]));
    const uses = [
      () => matmul(x.transpose(), w), () => matmul(w, x, TRANSPOSED), () => halfmat.add(w, 1), () => halfmat.sum(w), () => halfmat.copy(w), () => halfmat.neg(x, { out: w }),
      () => w.reshape([-1]), () => w.transpose(), () => w.slice(0, 0, 1), () => w.gpuView(), () => halfmat.concat([w, w]), () => halfmat.softmax(w), () => w.bits(),
      () => tensor([1], { out: w }), () => cast(x.reshape([-1]), dtype), () => tensor([1, 2], { dtype }),
    ];
    for (const use of uses) await rejects(() => tidy(use), "unsupported", "cast");
    throws(() => take(w, [7]), "invalid-argument", "7");
    throws(() => tidy(() => matmul(x.slice(1, 1), w, TRANSPOSED)), "shape-mismatch");
    throws(() => tensor([[1e39]], { dtype }), "overflow");
  },
};

export default casesFor(combinations(QUANTIZED, Object.keys(CASES)), ([dtype, name]) => `${dtype}: ${name}`, ([dtype, name]) => async (context) => CASES[name](dtype, context));
