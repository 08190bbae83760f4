// Making, reading and disposing tensors.
import { Tensor, add, cast, copy, keep, matmul, memory, neg, tensor, tidy, zeros } from "halfmat";
import { defer, equal, ok, throws, thrownBy } from "./kit/assert.js";
import { FLOATS, FORMATS, HALVES } from "./kit/floats.js";
import { expectValues, own } from "./kit/tensors.js";

/** Returns a function that gives the handles and bytes added since this call. */
function growth() {
  const before = memory();
  return () => [memory().tensors - before.tensors, memory().bytes - before.bytes];
}

export default {
  "shape, dtype, size and device"({ device }) {
    const rows = [
      [tensor(3), [], "float32", [3]],
      [tensor([]), [0], "float32", []],
      [tensor([[], []]), [2, 0], "float32", []],
      [tensor([[[1], [2]], [[3], [4]]]), [2, 2, 1], "float32", [1, 2, 3, 4]],
      [tensor([1, 2, 3, 4], { shape: [2, 2], dtype: "float16" }), [2, 2], "float16", [1, 2, 3, 4]],
      [tensor(Float64Array.of(0.1)), [1], "float32", [Math.fround(0.1)]],
      [tensor(Int8Array.of(-3), { shape: [] }), [], "float32", [-3]],
      [tensor([1 + 2 ** -11 + 2 ** -40], { dtype: "float16" }), [1], "float16", [1 + 2 ** -10]],
      [zeros([1, 1, 1, 1, 1, 1, 1, 2]), [1, 1, 1, 1, 1, 1, 1, 2], "float32", [0, 0]],
      [zeros([3], { dtype: "bfloat16" }), [3], "bfloat16", [0, 0, 0]],
      [zeros([]), [], "float32", [0]],
    ];
    for (const [x, shape, dtype, values] of rows) {
      ok(x instanceof Tensor);
      equal([x.shape, x.dtype, x.size, x.device], [shape, dtype, values.length, device]);
      expectValues(x, values);
    }
  },

  "a shape is the tensor's own"() {
    const shape = [2, 1];
    const x = tensor([1, 2], { shape });
    shape[0] = 7;
    Reflect.set(x.shape, 0, 9);
    equal(x.shape, [2, 1]);
  },

  async "data and bits are the caller's own copies"() {
    for (const [dtype, Type, pattern] of [["float16", Uint16Array, 0x3c00], ["bfloat16", Uint16Array, 0x3f80], ["float32", Uint32Array, 0x3f800000]]) {
      const x = own(tensor([1], { dtype }));
      const [values, bits] = await Promise.all([x.data(), x.bits()]);
      ok(values instanceof Float32Array && bits instanceof Type, dtype);
      ok(values.buffer instanceof ArrayBuffer && bits.buffer instanceof ArrayBuffer, "not shared memory");
      equal([values, bits], [[1], [pattern]]);
      values[0] = bits[0] = 0;
      expectValues(x, [1]);
    }
  },

  "inputs are copied, and a read captures the values at the call"() {
    const input = Float32Array.of(1, 2, 3);
    const x = tensor(input);
    input.fill(9);
    expectValues(x, [1, 2, 3]);
    const doubled = add(x, x);
    ok(tensor([4, 5, 6], { out: x }) === x, "out is returned");
    expectValues(x, [4, 5, 6]);
    neg(x, { out: x });
    expectValues(x, [-4, -5, -6]);
    x.dispose();
    tensor([7, 7, 7]);
    expectValues(doubled, [2, 4, 6]);
  },

  "zeros are zero in recycled memory"() {
    for (const dtype of FLOATS) {
      tidy(() => void neg(tensor(new Float32Array(1001).fill(5), { dtype }), { dtype }));
      for (let i = 0; i < 2; i++) expectValues(zeros([1001], { dtype }), new Float32Array(1001));
    }
  },

  "a finite value becomes infinite only on request"() {
    for (const [dtype, large] of [["float16", 65520], ["bfloat16", 3.4e38], ["float32", 1e39]]) {
      const { max } = FORMATS[dtype];
      const values = [-large, Infinity, NaN];
      throws(() => tensor(values, { dtype }), "overflow", "tensor", "saturate");
      expectValues(tensor(values, { dtype, saturate: true }), [-max, max, NaN]);
      expectValues(tensor(values, { dtype, saturate: "finite" }), [-max, Infinity, NaN]);
      expectValues(tensor([max, -Infinity, NaN], { dtype }), [max, -Infinity, NaN]);
    }
    throws(() => tensor(Int32Array.of(70_000), { dtype: "float16" }), "overflow");
    expectValues(cast(tensor([1e6]), "float16"), [Infinity]);
  },

  "an upload that overflows leaves out as it was"() {
    const out = zeros([300_000], { dtype: "float16" });
    throws(() => tensor(new Float32Array(out.size).fill(1).fill(1e6, -1), { out }), "overflow");
    expectValues(out, new Float32Array(out.size));
  },

  "memory counts handles, and each storage once"() {
    const grown = growth();
    const x = zeros([10, 10]);
    const row = x.slice(0, 0, 1);
    equal(grown(), [2, 400]);
    x.dispose();
    x.dispose();
    equal(grown(), [1, 400]);
    expectValues(row, new Float32Array(10));
    row[Symbol.dispose ?? Symbol.for("Symbol.dispose")]();
    equal(grown(), [0, 0]);
  },

  "a half weight occupies two bytes, also after use"() {
    for (const dtype of HALVES) {
      const grown = growth();
      const weight = zeros([128, 128], { dtype });
      for (const rows of [1, 40]) tidy(() => void matmul(zeros([rows, 128]), weight));
      equal(grown(), [1, 2 * 128 * 128]);
    }
  },

  "a stale handle does not reach the tensor made after it"() {
    const stale = tensor([1]);
    stale.dispose();
    const fresh = tensor([2]);
    stale.dispose();
    throws(() => neg(stale), "disposed");
    expectValues(fresh, [2]);
  },

  "a call without out returns a new handle and new storage"() {
    const x = tensor([1, 2]);
    const results = [cast(x, "float32"), copy(x), add(x, 0)];
    tensor([8, 9], { out: x });
    for (const result of results) expectValues(result, [1, 2]);
    for (const view of [x.reshape([2]), x.slice(0, 0)]) view.dispose();
    expectValues(x, [8, 9]);
  },

  async "to its own device gives a new handle"({ device }) {
    const x = tensor([1, 2], { dtype: "float16" });
    const pending = x.to(device);
    x.dispose();
    const moved = own(await pending);
    equal([moved.device, moved.dtype], [device, "float16"]);
    expectValues(moved, [1, 2]);
  },

  "tidy spares what is returned or kept, and what was made before"() {
    const before = tensor([1]);
    const grown = growth();
    let kept, lost;
    const result = tidy(() => {
      lost = neg(before, { out: tensor([0]) });
      neg(before, { out: before });
      ok(keep((kept = tensor([2]))) === kept, "keep returns its argument");
      const cyclic = { list: [tensor([3]), { deep: tensor([9, 4]).slice(0, 1) }], other: [null, "text", new Float32Array(3)] };
      return Object.assign(cyclic, { cyclic });
    });
    equal(grown()[0], 3);
    throws(() => neg(lost), "disposed");
    [before, own(kept), result.list[0], result.list[1].deep].forEach((x, i) => expectValues(x, [[-1, 2, 3, 4][i]]));
  },

  "tidies nest, and keep outlasts them all"() {
    const grown = growth();
    let kept;
    tidy(() => {
      const inner = tidy(() => {
        kept = own(keep(tensor([5])));
        return add(tensor([1]), 1);
      });
      equal(grown()[0], 2);
      expectValues(inner, [2]);
    });
    equal(grown()[0], 1);
    expectValues(kept, [5]);
  },

  "tidy cleans up after a throw, and passes it on"() {
    const grown = growth();
    const failure = new RangeError("the caller's own");
    ok(thrownBy(() => tidy(() => {
      tensor([1]);
      throw failure;
    })) === failure);
    equal(grown(), [0, 0]);
  },

  "tidy may return a read, but refuses an async function"() {
    const grown = growth();
    defer(tidy(() => neg(tensor([1])).data()).then((values) => equal(values, [-1])));
    throws(() => tidy(async () => tensor([1])), "invalid-argument", "tidy", "async");
    equal(grown(), [0, 0]);
  },
};
