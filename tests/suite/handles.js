// Copies, proxies and frozen forms of tensors, and arrays that change behind the library's back.
import { cast, inspect, keep, loadSafetensors, memory, neg, saveSafetensors, take, tensor, tidy } from "halfmat";
import { casesFor, equal, rejects, throws } from "./kit/assert.js";
import { expectLoaded, expectRefused, randomEntry, writeFile } from "./kit/files.js";
import { seeded } from "./kit/random.js";
import { expectValues, own } from "./kit/tensors.js";
import { DISGUISES, HOLDERS } from "./kit/wrappers.js";

const FORMS = Object.entries({ ...DISGUISES, "the frozen tensor itself": Object.freeze });

/** Arrays that once had four elements. */
function emptied(ArrayClass) {
  const detached = new ArrayClass(4);
  structuredClone(detached.buffer, { transfer: [detached.buffer] });
  const buffer = new ArrayBuffer(64, { maxByteLength: 64 });
  const outOfBounds = new ArrayClass(buffer, 0, 4);
  buffer.resize(0);
  return [detached, outOfBounds];
}

export default {
  ...casesFor(FORMS, ([name]) => `${name} ends with its tensor, and reaches no other`, ([, disguise]) => () => {
    const x = tensor([1, 2]);
    const other = disguise(x);
    expectValues(neg(other), [-1, -2]);
    x.dispose();
    const next = tensor([8, 9]);
    rejects(() => other.data(), "disposed");
    throws(() => neg(next, { out: other }), "disposed");
    other.dispose();
    expectValues(next, [8, 9]);
    disguise(next).dispose();
    next.dispose();
    const [a, b] = [tensor([3]), tensor([4])];
    expectValues(a, [3]);
    expectValues(b, [4]);
  }),

  ...casesFor(FORMS, ([name]) => `${name} can be kept, returned or left to tidy`, ([, disguise]) => () => {
    const before = memory().tensors;
    let kept;
    const returned = tidy(() => {
      disguise(tensor([0]));
      kept = own(keep(disguise(tensor([1]))));
      return disguise(tensor([2]));
    });
    equal(memory().tensors, before + 2);
    expectValues(kept, [1]);
    expectValues(returned, [2]);
  }),

  ...casesFor(Object.entries(HOLDERS), ([name]) => `tidy spares a tensor in ${name}`, ([, hold]) => () => {
    let x;
    tidy(() => hold((x = neg(tensor([1])))));
    expectValues(x, [-1]);
  }),

  "tidy spares a tensor in another tensor's property"() {
    const y = tidy(() => Object.assign(tensor([2]), { grad: neg(tensor([1])) }));
    expectValues(y.grad, [-1]);
    expectValues(y, [2]);
  },

  "changing a tensor's properties does not change what is read"() {
    expectValues(Object.assign(tensor([1, 2]), { size: 100, dtype: "float16", shape: [100] }), [1, 2]);
  },

  async "bytes are loaded as they were at the call, also from within tidy"() {
    const entries = [randomEntry(seeded(1), "w", "BF16", [3, 200_000]), randomEntry(seeded(2), "ids", "I32", [5])];
    const file = writeFile(entries);
    const loading = tidy(() => loadSafetensors(file, { onTensor() {} }));
    file.fill(0);
    await expectLoaded(await loading, entries);
  },

  async "a detached or out-of-bounds array is an error, not an empty one"() {
    const table = own(tensor([1]));
    for (const data of emptied(Float32Array)) {
      const calls = [() => tensor(data), () => cast(data, "float16"), () => inspect(data, "float16"), () => cast([], "float32", { out: data })];
      for (const call of calls) throws(call, "invalid-argument", "detached");
      await rejects(() => saveSafetensors({ tensors: {}, arrays: { data: { dtype: "F32", shape: [0], data } } }), "invalid-argument", "detached");
    }
    for (const rows of emptied(Int32Array)) throws(() => take(table, rows), "invalid-argument", "detached");
    for (const file of emptied(Uint8Array)) await expectRefused(file, undefined, "invalid-argument", "detached");
    await expectRefused(emptied(Uint8Array)[0].buffer, undefined, "invalid-argument");
  },
};
