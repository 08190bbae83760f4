// Choosing entries, q8 in files, and reading and writing one entry at a time.
import { cast, loadSafetensors, memory, readSafetensors, saveSafetensors, tensor, writeSafetensors, zeros } from "halfmat";
import { casesFor, equal, ok, rejectionOf, rejects, sameElements, throws } from "./kit/assert.js";
import { bytesOf, disposeLoaded, expectLoaded, expectRefused, randomEntry, readFile, streamOf, writeFile } from "./kit/files.js";
import { seeded } from "./kit/random.js";
import { own, sample, upload } from "./kit/tensors.js";

const MARK = "halfmat.quantized";
const floatEntry = (name, { shape, data }) => ({ name, dtype: "F32", shape, bytes: bytesOf(Float32Array.from(data)) });
const bytesIn = async (body) => new Uint8Array(await new Response(body).arrayBuffer());
const dtypesOf = ({ tensors }) => Object.fromEntries(Object.entries(tensors).map(([name, x]) => [name, x.dtype]));

const q8File = ({ mark, integers, scales } = {}) => writeFile(
  [{ name: "w", dtype: "I8", shape: [1, 33], bytes: new Uint8Array(33).fill(0x80), ...integers }, { ...floatEntry("s", { shape: [1, 2], data: [0.5, 2] }), ...scales }],
  { [MARK]: typeof mark === "string" ? mark : JSON.stringify({ version: 1, type: "q8", block: 32, scales: { w: "s" }, ...mark }) },
);

const DAMAGED = {
  "a mark that is not JSON": { mark: "{" },
  "a mark without a version": { mark: { version: "1" } },
  "another block": { mark: { block: 64 } },
  "missing scales": { mark: { scales: { w: "gone" } } },
  "integers that are their own scales": { mark: { scales: { w: "w" } } },
  "unsigned integers": { integers: { dtype: "U8" } },
  "integers with one axis": { integers: { shape: [33] } },
  "scales of another shape": { scales: { shape: [2, 1] } },
  "scales of another type": { scales: { dtype: "I32" } },
  "a negative scale": { scales: floatEntry("s", { shape: [1, 2], data: [1, -1] }) },
};

export default {
  async "a quantised dtype applies to matrices as they stream, and a function chooses for each entry"() {
    const random = seeded(40);
    const [matrix, wide] = [sample(random, [301, 1001]), sample(random, [2, 300_000])];
    const file = writeFile([floatEntry("matrix", matrix), floatEntry("wide", wide), floatEntry("bias", sample(random, [5])), randomEntry(random, "ids", "I8", [2, 2])]);
    const loaded = await loadSafetensors(streamOf(file, () => 77_777), { dtype: "q8" });
    equal([dtypesOf(loaded), Object.keys(loaded.arrays)], [{ matrix: "q8", wide: "q8", bias: "float32" }, ["ids"]]);
    for (const [name, x] of Object.entries({ matrix, wide })) sameElements(await loaded.tensors[name].data(), await own(upload({ ...x, dtype: "q8" })).data(), name);
    disposeLoaded(loaded);

    const chosen = await loadSafetensors(file, { dtype: (name, shape) => (shape.length === 1 ? "float16" : undefined), filter: (name) => !["wide", "ids"].includes(name) });
    equal([dtypesOf(chosen), chosen.arrays], [{ matrix: "float32", bias: "float16" }, {}]);
    disposeLoaded(chosen);
    await expectRefused(file, { dtype: () => "int8" }, "invalid-argument", "dtype");
    const [before, failure] = [memory(), new Error("the caller's own")];
    ok((await rejectionOf(() => loadSafetensors(file, { filter: (name) => name !== "bias" || (() => { throw failure; })() }))) === failure);
    equal(memory(), before);
  },

  async "q8 is saved as ordinary entries, and comes back bit for bit"() {
    const w = own(upload({ ...sample(seeded(41), [19, 70]), dtype: "q8" }));
    const file = await bytesIn(await saveSafetensors({ tensors: { w, none: own(cast(own(zeros([0, 3])), "q8")), b: own(tensor([1])) }, metadata: { by: "test" } }));
    const [integers, scales] = ["w", "w.scales"].map((wanted) => readFile(file).entries.find(({ name }) => name === wanted));
    equal([integers.dtype, integers.shape, scales.dtype, scales.shape], ["I8", [19, 70], "F32", [19, 3]]);
    const factors = new Float32Array(scales.bytes.slice().buffer);
    sameElements(await w.data(), Float32Array.from(new Int8Array(integers.bytes), (whole, i) => whole * factors[Math.floor(i / 70) * 3 + ((i % 70) >> 5)]));

    const loaded = await loadSafetensors(file, { dtype: "float32" });
    equal([loaded.tensors.w.dtype, Object.keys(loaded.tensors).sort(), loaded.arrays, loaded.metadata], ["q8", ["b", "none", "w"], {}, { by: "test" }]);
    sameElements(await bytesIn(await saveSafetensors({ ...loaded, tensors: { w: loaded.tensors.w, none: loaded.tensors.none, b: loaded.tensors.b } })), file);
    disposeLoaded(loaded);
    await rejects(() => saveSafetensors({ tensors: { w: own(cast(w, "q16")) } }), "unsupported", "q16");
    await rejects(() => saveSafetensors({ tensors: { w, "w.scales": w } }), "invalid-argument", "taken");
    await rejects(() => saveSafetensors({ tensors: { w }, metadata: { [MARK]: "mine" } }), "invalid-argument", MARK);
  },

  async "a filtered copy of a q8 file marks only the tensors that it keeps"() {
    for (const [filter, names] of [[(name) => name === "s", []], [() => true, ["w"]]]) {
      const source = readSafetensors(q8File(), { filter });
      const values = async function* () {
        for await (const { data } of source) yield data;
      };
      const { tensors } = await loadSafetensors(writeSafetensors(await source.header(), values()));
      equal(Object.keys(tensors).filter((name) => own(tensors[name]).dtype === "q8"), names);
    }
    throws(() => writeSafetensors({ entries: [] }, 5), "invalid-argument", "values");
  },

  async "a source is let go of before its iteration has begun"() {
    for (const end of [(entries) => entries.close(), (entries) => entries.header().then(() => entries[Symbol.asyncIterator]().return())]) {
      const reason = await new Promise((cancel) => end(readSafetensors(new ReadableStream({ start: (controller) => controller.enqueue(q8File()), cancel }))));
      equal(reason, undefined);
    }
  },

  async "a q8 file of version 1 loads, and a later version is refused"() {
    const { w } = (await loadSafetensors(q8File())).tensors;
    sameElements(await own(w).data(), [...Array(32).fill(-64), -256]);
    await expectRefused(q8File({ mark: { version: 2 } }), undefined, "unsupported", "version 2");
  },

  ...casesFor(Object.entries(DAMAGED), ([name]) => `a q8 file with ${name} is refused`, ([, change]) => async () => expectRefused(q8File(change), undefined, "invalid-file")),

  async "a file that is no safetensors at all is called that"() {
    const starts = ["\x08\x07\x12\x07pytorch\x1a\x052.1.0", "\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "\x93NUMPY\x01\0v\0{'descr'", "Just some notes.", "\x10\0\0\0\0\0\0\0 not JSON at all"];
    for (const start of starts) await expectRefused(Uint8Array.from(start.padEnd(64), (letter) => letter.charCodeAt(0)), undefined, "invalid-file", "not a safetensors file");
  },

  async "entries are read one at a time, and written back as a stream"() {
    const entries = [["a", "BF16", [3, 5]], ["skipped", "F32", [400_000]], ["b", "I64", [2]], ["c", "F8_E4M3", [3]]].map((entry, i) => randomEntry(seeded(i), ...entry));
    const file = writeFile(entries, { note: "kept" });
    const reading = readSafetensors(file, { filter: (name) => name !== "skipped" });
    file.fill(0);
    async function* values() {
      for await (const { data } of reading) yield data;
    }
    const copy = writeSafetensors(await reading.header(), values());
    await expectLoaded(await loadSafetensors(copy), entries.filter(({ name }) => name !== "skipped"), { note: "kept" });
  },

  async "a stream takes tensors, q8 among them, and checks them against its header"() {
    const w = own(upload({ ...sample(seeded(42), [3, 40]), dtype: "q8" }));
    const entries = [{ name: "w", dtype: "q8", shape: [3, 40] }, { name: "b", dtype: "F32", shape: [2] }];
    const loaded = await loadSafetensors(writeSafetensors({ entries }, [w, own(tensor([1, 2]))]));
    sameElements(await loaded.tensors.w.data(), await w.data());
    disposeLoaded(loaded);
    const drain = (values) => writeSafetensors({ entries }, values).pipeTo(new WritableStream());
    await rejects(() => drain([w]), "invalid-argument", "fewer");
    await rejects(() => drain([w, w]), "shape-mismatch", "b");
    throws(() => writeSafetensors({ entries: [{ name: "x", dtype: "float32", shape: [1] }] }, []), "invalid-argument", "tag");
  },

  async "a reading that is cut off rejects, and one that is left lets go of its source"() {
    const file = writeFile(["a", "b"].map((name) => randomEntry(seeded(3), name, "F16", [600])));
    await rejects(async () => {
      for await (const { name } of readSafetensors(streamOf(file.subarray(0, -1), () => 500))) equal(name, "a");
    }, "invalid-file", "readSafetensors", "cut off");
    await new Promise((cancel, fail) => {
      (async () => {
        for await (const { name } of readSafetensors(new ReadableStream({ start: (stream) => stream.enqueue(file), cancel }))) return equal(name, "a");
      })().catch(fail);
    });
  },
};
