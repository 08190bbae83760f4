// Bad calls: each gets a HalfmatError that names the call and the value, leaks nothing, and leaves the library working.
import * as halfmat from "halfmat";
import { casesFor, equal, isFailure, ok, rejectionOf, rejects, thrownBy, throws } from "./kit/assert.js";
import { ARITHMETIC, EXACT, REDUCTIONS, UNARY } from "./kit/functions.js";
import { expectWorking, own } from "./kit/tensors.js";

const { add, attention, cast, concat, finfo, init, inspect, keep, layerNorm, loadSafetensors, matmul, memory, neg } = halfmat;
const { rmsNorm, rope, saveSafetensors, softmax, sum, take, tensor, tidy, topk, zeros } = halfmat;
const [ARGUMENT, SHAPE] = ["invalid-argument", "shape-mismatch"];
const EITHER = [ARGUMENT, SHAPE];

/** By call: the code, a bad call with tensors `v` [3], `m` [2, 3] and `h` [2, 4, 6], and what the message must hold. */
const BAD_CALLS = {
  init: [
    [ARGUMENT, () => init({ device: "cuda" }), "cuda"],
    ...[0, -1, 1.5, NaN, "2"].map((threads) => [ARGUMENT, () => init({ threads }), "threads"]),
    [ARGUMENT, () => init({ deterministic: "yes" }), "deterministic"],
    [ARGUMENT, () => init({ deterministic: true, device: "webgpu" }), "deterministic"],
    [ARGUMENT, () => init({ thread: 2 }), "thread"],
  ],
  finfo: [[ARGUMENT, () => finfo("int8"), "int8"], [ARGUMENT, () => finfo("toString"), "toString"]],
  cast: [
    [ARGUMENT, () => cast([1], "half"), "half"],
    [ARGUMENT, () => cast([1], "constructor"), "constructor"],
    [ARGUMENT, () => cast([1], "float16", { saturate: "yes" }), "yes"],
    [ARGUMENT, () => cast([1], "float16", { saturated: true }), "saturated"],
    [ARGUMENT, ({ v }) => cast(v, "int32"), "int32"],
    [ARGUMENT, ({ v }) => cast(v, "float16", { out: v }), "float16"],
    [ARGUMENT, ({ v }) => cast(v, "float16", { out: new Uint16Array(3) })],
    ...[null, "12", {}, ["1"], [1n], [[1]], new ArrayBuffer(4), new DataView(new ArrayBuffer(4))].map((data) => [ARGUMENT, () => cast(data, "float16")]),
  ],
  inspect: [[ARGUMENT, () => inspect([1], "float32"), "float32"], [ARGUMENT, () => inspect([1], "float16", { form: 1 }), "form"]],
  tensor: [
    [SHAPE, () => tensor([1, 2, 3], { shape: [2, 2] }), "3"],
    ...[[[1, 2], [3]], [[1], 2], [1, [2]]].map((ragged) => [EITHER, () => tensor(ragged)]),
    ...[undefined, "1", [null], [1, "2"], Array(2), {}].map((data) => [ARGUMENT, () => tensor(data)]),
    [EITHER, () => tensor(((cycle) => Object.assign(cycle, [cycle]))([]))],
    [ARGUMENT, () => tensor([1], { dtype: "float64" }), "float64"],
    [ARGUMENT, () => tensor([1], { device: "cpu" }), "cpu"],
    [ARGUMENT, () => tensor([1], { type: "float16" }), "type"],
    [ARGUMENT, () => tensor([1], "float16")],
    [ARGUMENT, ({ v }) => tensor([1, 2, 3], { out: v, dtype: "float16" }), "float16"],
  ],
  zeros: [
    ...[[-1], [1.5], [NaN], [Infinity], ["2"], 3, undefined, Array(9).fill(1)].map((shape) => [EITHER, () => zeros(shape)]),
    [ARGUMENT, () => zeros([1], { dtype: "int8" }), "int8"],
    [ARGUMENT, ({ v }) => zeros([3], { out: v }), "out"],
  ],
  reshape: [
    [SHAPE, ({ m }) => m.reshape([4, 2]), "4"],
    [SHAPE, ({ m }) => m.reshape([4, -1]), "4"],
    ...[[-1, -1], [-2, -3], [0, -1], [2 ** 32 + 6], 6].map((shape) => [EITHER, ({ m }) => m.reshape(shape)]),
  ],
  transpose: [[0], [0, 0], [0, 2], [-3, 0], [0, 1, 2], [0.5, 1], [2 ** 32, 1]].map((axes) => [EITHER, ({ m }) => m.transpose(axes)]),
  slice: [[2, 0], [-3, 0], [0, 3], [0, -3], [1, 0, 4], [1, 2, 1], [0, 0.5], [0, NaN], [0, 2 ** 32], [0]].map((args) => [EITHER, ({ m }) => m.slice(...args)]),
  to: [[ARGUMENT, ({ v }) => v.to("gpu"), "gpu"]],
  tidy: [[ARGUMENT, () => tidy(3)]],
  keep: [[ARGUMENT, () => keep({})]],
  matmul: [
    [SHAPE, ({ m }) => matmul(m, m), "2", "3"],
    [SHAPE, () => tidy(() => matmul(zeros([2, 1, 1]), zeros([3, 1, 1])))],
    [EITHER, ({ v }) => tidy(() => matmul(tensor(1), v))],
    [SHAPE, ({ m, v }) => matmul(m, m, { transposeB: true, bias: v }), "bias"],
    [ARGUMENT, ({ m, v }) => matmul(m, v, { activation: "tanh" }), "tanh"],
    [ARGUMENT, ({ m }) => matmul(m, m, { transposeb: true }), "transposeb"],
    [ARGUMENT, ({ m }) => matmul(m, m, { transposeB: "yes" }), "transposeB"],
    [ARGUMENT, ({ m, v }) => matmul(m, m, { transposeA: true, dtype: "int8", bias: v }), "int8"],
    [ARGUMENT, ({ m }) => matmul(m, [1, 2, 3])],
    [ARGUMENT, ({ m }) => matmul(m)],
  ],
  add: [
    [SHAPE, ({ m, h }) => add(m, h), "3", "6"],
    [ARGUMENT, ({ v }) => add(v, "1")],
    [ARGUMENT, ({ v }) => add(v)],
    [ARGUMENT, ({ v }) => add(v, v, v)],
    [ARGUMENT, ({ v }) => add(v, 1, { out: v, dtype: "bfloat16" }), "bfloat16"],
    [ARGUMENT, ({ v }) => add(v, 1, { out: new Float32Array(3) }), "out"],
  ],
  sum: [2, -3, [0, 0], [1, -1], 0.5, "0"].map((axis) => [EITHER, ({ m }) => sum(m, { axis })]),
  concat: [
    [EITHER, () => concat([], { axis: 0 })],
    [SHAPE, ({ m, v }) => concat([m, v], { axis: 0 })],
    [SHAPE, ({ m }) => tidy(() => concat([m, m.transpose()], { axis: 0 }))],
    [EITHER, ({ m }) => concat([m, m], { axis: 2 }), "2"],
    [ARGUMENT, ({ m }) => concat(m, { axis: 0 })],
  ],
  take: [[2], [-1], [0.5], [NaN], [2 ** 32], BigInt64Array.of(2n ** 32n), Float32Array.of(0.5), 0].map((rows) => [EITHER, ({ m }) => take(m, rows)]),
  topk: [4, -1, 1.5, undefined].map((k) => [EITHER, ({ m }) => topk(m, k)]),
  softmax: [[ARGUMENT, ({ m }) => softmax(m, { axis: 2 }), "axis"]],
  layerNorm: [
    [ARGUMENT, ({ m, v }) => layerNorm(m, v, v), "eps"],
    [ARGUMENT, ({ m, v }) => layerNorm(m, v, v, { eps: NaN }), "eps"],
    [SHAPE, ({ h, v }) => layerNorm(h, v, v, { eps: 1e-5 })],
  ],
  rmsNorm: [
    [ARGUMENT, ({ m, v }) => rmsNorm(m, v, {}), "eps"],
    [ARGUMENT, ({ m, v }) => rmsNorm(m, v, { eps: -1 }), "eps"],
    [SHAPE, ({ h, v }) => rmsNorm(h, v, { eps: 1e-5 })],
  ],
  rope: [
    [ARGUMENT, ({ h }) => rope(h, {}), "theta"],
    [ARGUMENT, ({ h }) => rope(h, { theta: 0 }), "theta"],
    [ARGUMENT, ({ h }) => rope(h, { theta: 100, offset: -1 }), "offset"],
    [EITHER, ({ m }) => rope(m, { theta: 100 })],
  ],
  attention: [
    [SHAPE, ({ v }) => attention(v, v, v)],
    [SHAPE, ({ h }) => tidy(() => attention(h, h.slice(2, 1), h))],
    [SHAPE, ({ h }) => tidy(() => attention(h, h, h.slice(1, 1)))],
    [SHAPE, ({ h, m }) => attention(h, h, h, { mask: m }), "mask"],
    [ARGUMENT, ({ h }) => attention(h, h, h, { scale: "1" }), "scale"],
    [ARGUMENT, ({ h }) => attention(h, h, h, { casual: true }), "casual"],
  ],
  loadSafetensors: [
    ...[undefined, 3, {}].map((source) => [ARGUMENT, () => loadSafetensors(source)]),
    [ARGUMENT, () => loadSafetensors(new Uint8Array(9), { dtype: "int8" }), "int8"],
    [ARGUMENT, () => loadSafetensors(new Uint8Array(9), { progress() {} }), "progress"],
  ],
  saveSafetensors: [
    [ARGUMENT, () => saveSafetensors()],
    [ARGUMENT, () => saveSafetensors({ tensors: { weight: [1] } }), "weight"],
    [ARGUMENT, ({ v }) => saveSafetensors({ tensors: { __metadata__: v } }), "__metadata__"],
    [ARGUMENT, () => saveSafetensors({ tensors: {}, metadata: { step: 3 } }), "step"],
    [EITHER, () => saveSafetensors({ tensors: {}, arrays: { ids: { dtype: "I32", shape: [3], data: new Int32Array(2) } } }), "ids"],
    [ARGUMENT, ({ v }) => saveSafetensors({ tensors: { twice: v }, arrays: { twice: { dtype: "U8", shape: [1], data: new Uint8Array(1) } } }), "twice"],
  ],
};

const OPERAND_COUNTS = [
  ...Object.keys({ ...UNARY, ...REDUCTIONS, copy: 1, softmax: 1 }).map((name) => [name, 1]),
  ...Object.entries({ ...ARITHMETIC, ...EXACT }).map(([name, operation]) => [name, operation.length]),
  ["pow", 2], ["fma", 3], ["matmul", 2], ["attention", 3],
];

export default {
  "a HalfmatError is an Error with its own name"() {
    const error = thrownBy(() => zeros([-1]));
    ok(error instanceof Error);
    equal(error.name, "HalfmatError");
  },

  ...casesFor(Object.entries(BAD_CALLS), ([name]) => `bad calls of ${name}`, ([name, rows]) => async () => {
    const operands = { v: own(zeros([3])), m: own(zeros([2, 3])), h: own(zeros([2, 4, 6])) };
    const before = memory();
    const problems = [];
    for (const [index, [codes, call, ...mentions]] of rows.entries()) {
      await rejectionOf(() => call(operands))
        .then((error) => isFailure(error, codes, name, ...mentions))
        .catch((problem) => problems.push(`row ${index}: ${problem.message}`));
    }
    ok(problems.length === 0, problems.join("\n"));
    equal(memory(), before, "memory");
    expectWorking();
  }),

  "every operation refuses unknown options, disposed tensors and other values"() {
    const [live, gone] = [zeros([2, 2, 2]), zeros([2, 2, 2])];
    gone.dispose();
    for (const [name, count] of OPERAND_COUNTS) {
      const operands = Array(count).fill(live);
      throws(() => halfmat[name](...operands, { bogus: 1 }), ARGUMENT, name, "bogus");
      throws(() => halfmat[name](...operands, { out: gone }), "disposed", name);
      for (let i = 0; i < count; i++) {
        throws(() => halfmat[name](...operands.with(i, gone)), "disposed", name);
        throws(() => halfmat[name](...operands.with(i, { shape: [2, 2, 2], dtype: "float32" })), ARGUMENT, name);
      }
    }
    expectWorking();
  },

  "every use of a disposed tensor is refused"({ device }) {
    const [live, gone] = [zeros([2, 2]), zeros([2, 2])];
    gone.dispose();
    const calls = [
      () => gone.data(), () => gone.bits(), () => gone.reshape([4]), () => gone.transpose(), () => gone.slice(0, 0), () => gone.to(device),
      () => gone.gpuView(), () => cast(gone, "float16"), () => concat([live, gone], { axis: 0 }), () => take(gone, [0]), () => topk(gone, 1),
      () => rope(gone, { theta: 1 }), () => tensor([[1, 2], [3, 4]], { out: gone }), () => saveSafetensors({ tensors: { gone } }),
    ];
    for (const call of calls) rejects(call, "disposed");
  },

  "an option that is undefined counts as left out"() {
    equal(neg(zeros([1]), { dtype: undefined, out: undefined }).dtype, "float32");
    equal(matmul(zeros([1, 2]), zeros([2, 3]), { bias: undefined, activation: undefined, transposeB: undefined }).shape, [1, 3]);
  },

  "a tensor or result above maxTensorBytes is refused"({ maxTensorBytes }) {
    const side = Math.ceil(Math.sqrt(maxTensorBytes / 4)) + 1;
    const [column, row] = [zeros([side, 1]), zeros([1, side])];
    throws(() => zeros([Math.floor(maxTensorBytes / 4) + 1]), "out-of-memory", "zeros");
    throws(() => zeros([Math.floor(maxTensorBytes / 2) + 1], { dtype: "float16" }), "out-of-memory", "zeros");
    throws(() => matmul(column, row), "out-of-memory", "matmul");
    throws(() => add(column, row), "out-of-memory", "add");
    throws(() => take(row, new Int32Array(side)), "out-of-memory", "take");
    throws(() => concat(Array(side).fill(row), { axis: 0 }), "out-of-memory", "concat");
    for (const shape of [[2 ** 16, 2 ** 16], [2 ** 30, 4], Array(8).fill(2 ** 8), [2 ** 30, 2 ** 30, 2 ** 30]]) throws(() => zeros(shape), "out-of-memory");
    for (const size of [2 ** 32, 2 ** 32 + 1, 2 ** 53]) throws(() => zeros([size]), ["out-of-memory", ARGUMENT]);
    expectWorking();
  },
};
