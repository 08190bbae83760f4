// The kinds of array that `cast` and `tensor` read and write.
import { Float16Array as Polyfill } from "@petamoriken/float16";
import { cast, inspect, tensor } from "halfmat";
import { equal, every, ok, sameElements, throws } from "./kit/assert.js";
import { bytesOf } from "./kit/files.js";
import { decodeAll, round } from "./kit/floats.js";
import { range, seeded } from "./kit/random.js";
import { expectValues, own } from "./kit/tensors.js";

const FLOAT16_CLASSES = [Polyfill, ...(globalThis.Float16Array ? [Float16Array] : [])];

/** Checks that both calls read these values. */
function expectRead(data, options, values, dtype = "float32") {
  sameElements(cast(data, "float32", options), values);
  const x = own(tensor(data, options));
  equal(x.dtype, dtype);
  expectValues(x, values);
}

async function otherRealm() {
  if (!globalThis.document) return (await import("node:vm")).runInNewContext("({ Array, Float32Array, Uint16Array })");
  return document.body.appendChild(document.createElement("iframe")).contentWindow;
}

export default {
  "halves come back in a Uint16Array"() {
    for (const [to, bits] of [["bfloat16", [0x3f80, 0x4020]], ["float16", [0x3c00, 0x4100]]]) {
      const result = cast(Float32Array.of(1, 2.5), to);
      ok(result instanceof Uint16Array);
      equal(result, bits);
      equal(cast(new Float32Array(0), to), []);
    }
  },

  "a Uint16Array needs from"() {
    const one = Uint16Array.of(0x3c00);
    expectRead(one, { from: "float16" }, [1], "float16");
    expectRead(one, { from: "bfloat16" }, [0.0078125], "bfloat16");
    expectRead(one, { from: "uint16" }, [15360]);
    for (const call of [() => cast(one, "float32"), () => tensor(one), () => inspect(one, "float16")]) throws(call, "invalid-argument", "from");
  },

  "from must fit the class"() {
    const misfits = [[Uint32Array.of(1), "float32"], [Float32Array.of(1), "float16"], [Int16Array.of(1), "bfloat16"], [Uint16Array.of(1, 2), "float32"], [[1], "float16"]];
    for (const [data, from] of misfits) {
      throws(() => cast(data, "float32", { from }), "invalid-argument", from);
      throws(() => tensor(data, { from }), "invalid-argument", from);
    }
  },

  "a Float16Array, native or polyfilled, as source and as out"() {
    for (const Type of FLOAT16_CLASSES) {
      expectRead(new Type([1]), undefined, [1], "float16");
      expectRead(new Type([9, 1.5, -2, 9]).subarray(1, 3), undefined, [1.5, -2], "float16");
      const whole = new Type(4);
      const out = whole.subarray(1, 3);
      ok(cast([0.1, 7], "float16", { out }) === out, "out is returned");
      equal([...whole], [0, round(0.1, "float16"), 7, 0]);
      throws(() => cast([1, 2], "bfloat16", { out }), "invalid-argument", "cast");
    }
  },

  async "arrays from another realm"() {
    const realm = await otherRealm();
    expectRead(realm.Float32Array.of(1, 2.5), undefined, [1, 2.5]);
    expectRead(realm.Array.of(1, 2.5), undefined, [1, 2.5]);
    equal(cast([1], "float16", { out: new realm.Uint16Array(1) }), [0x3c00]);
  },

  "subarrays and subclasses, such as Node's Buffer"() {
    expectRead(Float32Array.of(9, 1, 2, 9).subarray(1, 3), undefined, [1, 2]);
    expectRead(Uint8ClampedArray.of(0, 255), undefined, [0, 255]);
    const Bytes = globalThis.Buffer ?? class extends Uint8Array {};
    const bytes = Bytes.from([7, 0x00, 0x3c, 0x00, 0xc0]);
    expectRead(bytes, undefined, [7, 0, 0x3c, 0, 0xc0]);
    expectRead(bytes.subarray(1), { from: "float16" }, [1, -2], "float16");
  },

  "a Uint8Array with from is raw bytes at any offset"() {
    const sources = { float32: Float32Array.of(1, -2.5), float64: Float64Array.of(1, -2.5), int64: BigInt64Array.of(1n, -3n), int16: Int16Array.of(1, -3) };
    for (const [from, source] of Object.entries(sources)) {
      for (const offset of range(8)) {
        const bytes = new Uint8Array(offset + source.byteLength).subarray(offset);
        bytes.set(bytesOf(source));
        expectRead(bytes, { from }, Array.from(source, Number));
      }
      throws(() => cast(new Uint8Array(9), "float16", { from }), ["invalid-argument", "shape-mismatch"], "cast");
    }
  },

  "out must have the result's class and length"() {
    throws(() => cast([1, 2], "float16", { out: new Float32Array(2) }), "invalid-argument", "cast");
    for (const length of [1, 3]) throws(() => cast([1, 2], "float16", { out: new Uint16Array(length) }), ["shape-mismatch", "invalid-argument"], "cast");
  },

  "out may overlap the source"() {
    const random = seeded(4);
    const length = 300_000;
    const values = new Float32Array(length).map(() => round(random.between(-9, 9), "float16"));
    for (const shift of [0, 2, length, 2 * length]) {
      const floats = values.slice();
      const halves = new Uint16Array(floats.buffer, shift, length);
      sameElements(decodeAll(cast(floats, "float16", { out: halves }), "float16"), values, `narrowing, shift ${shift}`);
      sameElements(cast(halves, "float32", { from: "float16", out: floats }), values, `widening, shift ${shift}`);
    }
  },

  "20 million elements"() {
    const source = new Float32Array(20_000_001);
    for (let i = 0; i < source.length; i++) source[i] = i % 251;
    const back = cast(cast(source, "bfloat16"), "float32", { from: "bfloat16" });
    equal(back.length, source.length);
    every(source.length, (i) => back[i] === source[i], (i) => `got ${back[i]}`);
  },
};
