// Loading and saving valid safetensors files.
import { loadSafetensors, memory, saveSafetensors, tensor } from "halfmat";
import { equal, every, ok, rejectionOf, sameElements } from "./kit/assert.js";
import { ARRAY_TYPES, RARE_TAGS, bytesOf, disposeLoaded, expectLoaded, expectRefused, hexOf, layOut, randomEntry, rawFile, readFile, streamOf, writeFile } from "./kit/files.js";
import { FLOATS, round } from "./kit/floats.js";
import { range, seeded } from "./kit/random.js";
import { expectValues, own } from "./kit/tensors.js";

const METADATA = { format: "pt", "κλειδί": "a \"quoted\"\n😀" };
const everyDtype = (random) => Object.keys(ARRAY_TYPES).map((dtype) => randomEntry(random, `layer.${dtype}`, dtype, [3, 3]));
const floatEntry = (name, values) => ({ name, dtype: "F32", shape: [values.length], bytes: bytesOf(Float32Array.from(values)) });
const bytesOfBlob = async (blob) => new Uint8Array(await blob.arrayBuffer());

export default {
  async "every dtype from every kind of source"({ origin, device }) {
    const entries = everyDtype(seeded(90));
    const file = writeFile(entries, METADATA);
    const url = `${origin}/fixture?hex=${hexOf(file)}`;
    const padded = Uint8Array.of(9, ...file, 9);
    const sources = [
      file, file.slice().buffer, padded.subarray(1, -1), new DataView(padded.buffer, 1, file.length), new Blob([file]), new Response(file),
      url, new URL(url), await fetch(url), streamOf(file, () => 1), streamOf(file, () => 7),
    ];
    for (const source of sources) {
      const loaded = await loadSafetensors(source);
      equal(loaded.tensors["layer.F16"].device, device);
      await expectLoaded(loaded, entries, METADATA);
    }
  },

  async "odd offsets, any header padding, and empty or scalar entries"() {
    const random = seeded(91);
    const rows = [["U8", [1]], ["F32", [3]], ["F16", [0]], ["BF16", []], ["I64", [2]], ["F32", [2, 0, 3]], ["F16", [5]], ["F64", []], ["I32", [0]]];
    const entries = rows.map(([dtype, shape], i) => randomEntry(random, `entry ${i}`, dtype, shape));
    const { pairs, body } = layOut(entries);
    for (const padding of range(8)) {
      await expectLoaded(await loadSafetensors(rawFile(JSON.stringify(Object.fromEntries(random.shuffle(pairs))) + " ".repeat(padding), body)), entries);
    }
    await expectLoaded(await loadSafetensors(rawFile({})), []);
  },

  async "names such as __proto__ are just names"() {
    const random = seeded(92);
    const metadata = Object.fromEntries([["__proto__", "text"], ["toString", "more"]]);
    for (const dtype of ["F16", "I8"]) {
      const entries = ["__proto__", "constructor", "hasOwnProperty", "then", "", "0", "重み"].map((name) => randomEntry(random, name, dtype, [2]));
      const loaded = await loadSafetensors(writeFile(entries, metadata));
      const saved = await saveSafetensors(loaded);
      await expectLoaded(loaded, entries, metadata);
      await expectLoaded(await loadSafetensors(saved), entries, metadata);
    }
    equal([{}.dtype, {}.shape], [undefined, undefined]);
  },

  async "entries larger than any window, in uneven chunks"() {
    const random = seeded(93);
    const entries = [["U8", [3]], ["BF16", [1501, 1001]], ["F32", [700_001]], ["I16", [300_001]]].map(([dtype, shape]) => randomEntry(random, dtype, dtype, shape));
    await expectLoaded(await loadSafetensors(streamOf(writeFile(entries), () => random.pick([1, 4097, 65_535, 1_000_003]))), entries);
  },

  async "complex, 4-bit, 6-bit and the rarer 8-bit entries arrive untouched"() {
    const entries = Object.keys(RARE_TAGS).map((dtype) => randomEntry(seeded(96), dtype, dtype, [3, 4]));
    await expectLoaded(await loadSafetensors(writeFile(entries)), entries);
  },

  async "dtype converts the tensors alone"() {
    const random = seeded(94);
    const values = new Float32Array(300_001).map(() => random.between(-9, 9));
    const file = writeFile([randomEntry(random, "ids", "U8", [3]), floatEntry("w", values), { name: "h", dtype: "F16", shape: [], bytes: Uint8Array.of(1, 0x3c) }]);
    for (const dtype of FLOATS) {
      const loaded = await loadSafetensors(streamOf(file, () => 50_001), { dtype });
      equal([loaded.tensors.w.dtype, loaded.tensors.h.dtype, loaded.arrays.ids.dtype], [dtype, dtype, "U8"]);
      expectValues(loaded.tensors.w, values.map((x) => round(x, dtype)));
      expectValues(loaded.tensors.h, [round(1 + 2 ** -10, dtype)]);
      disposeLoaded(loaded);
    }
  },

  async "a conversion overflows only on request"() {
    const file = writeFile([floatEntry("first", [1]), floatEntry("outlier", [1e6, -Infinity])]);
    await expectRefused(file, { dtype: "float16" }, "overflow", "outlier", "saturate");
    for (const [saturate, expected] of [[true, [65504, -65504]], ["finite", [65504, -Infinity]]]) {
      const loaded = await loadSafetensors(file, { dtype: "float16", saturate });
      expectValues(loaded.tensors.outlier, expected);
      disposeLoaded(loaded);
    }
  },

  async "a load keeps no hold on its buffer"() {
    const entries = [floatEntry("w", [1, 2, 3])];
    const file = writeFile(entries);
    const loaded = await loadSafetensors(file);
    file.fill(0);
    await expectLoaded(loaded, entries);
  },

  async "progress rises to the size of the file"() {
    const file = writeFile([floatEntry("w", new Float32Array(500_000))]);
    for (const source of [file, new Blob([file]), streamOf(file, () => 100_000)]) {
      const calls = [];
      disposeLoaded(await loadSafetensors(source, { onProgress: (...args) => calls.push(args) }));
      equal(calls.at(-1), [file.length, file.length]);
      every(calls.length, (i) => calls[i][0] <= calls[i][1] && calls[i][0] >= (calls[i - 1]?.[0] ?? 0), (i) => `progress ${calls[i]}`);
      ok(!(source instanceof ReadableStream) || calls.length > 1, "a stream reports progress on the way");
    }
  },

  async "an aborted load rejects with the signal's reason and leaves nothing"({ origin }) {
    const file = writeFile([floatEntry("a", range(300)), floatEntry("b", range(300))]);
    const reason = new Error("the visitor left");
    const aborts = {
      "at the start": (abort) => (abort(), [file]),
      "from onProgress": (abort) => [streamOf(file, () => 100), { onProgress: (loaded) => loaded > 1500 && abort() }],
      "while a stream stalls": (abort) => [streamOf(file.subarray(0, -9), () => 100, () => new Promise(() => abort()))],
      "while a download stalls": (abort) => (setTimeout(abort, 100), [`${origin}/fixture?stall=2000&hex=${hexOf(file)}`]),
    };
    for (const [when, prepare] of Object.entries(aborts)) {
      const before = memory();
      const controller = new AbortController();
      const [source, options] = prepare(() => controller.abort(reason));
      const error = await rejectionOf(() => loadSafetensors(source, { signal: controller.signal, ...options }));
      ok(error === reason, `${when}: got ${error}`);
      equal(memory(), before, when);
    }
  },

  async "a load and a save lose nothing"() {
    const entries = everyDtype(seeded(95));
    const loaded = await loadSafetensors(writeFile(entries, METADATA));
    const saved = await saveSafetensors(loaded);
    ok(saved instanceof Blob);
    const { entries: found, metadata } = readFile(await bytesOfBlob(saved));
    await expectLoaded(loaded, found, metadata);
    await expectLoaded(await loadSafetensors(saved), entries, METADATA);
  },

  async "a save holds a view's values as they were at the call"() {
    const x = tensor([[1, 2, 3], [4, 5, 6]], { dtype: "bfloat16" });
    const ids = Int32Array.of(9, 1, 2).subarray(1);
    const saving = saveSafetensors({ tensors: { view: own(x.transpose()) }, arrays: { ids: { dtype: "I32", shape: [2], data: ids } } });
    tensor([[0, 0, 0], [0, 0, 0]], { out: x }).dispose();
    ids.fill(0);
    const { tensors, arrays } = await loadSafetensors(await saving);
    equal(own(tensors.view).shape, [3, 2]);
    expectValues(tensors.view, [1, 4, 2, 5, 3, 6]);
    sameElements(arrays.ids.data, [1, 2]);
  },
};
