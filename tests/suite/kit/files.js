// The safetensors format, written and read by its specification, and checks of a load against it.
import { memory, loadSafetensors } from "halfmat";
import { equal, isFailure, rejectionOf, sameElements } from "./assert.js";
import { sizeOf } from "./model.js";

export const TENSOR_TAGS = { F16: "float16", BF16: "bfloat16", F32: "float32" };

/** The class of the array that holds each tag's data. */
export const ARRAY_TYPES = {
  F16: Uint16Array, BF16: Uint16Array, F32: Uint32Array, F64: Float64Array, F8_E4M3: Uint8Array, F8_E5M2: Uint8Array, BOOL: Uint8Array,
  I8: Int8Array, U8: Uint8Array, I16: Int16Array, U16: Uint16Array, I32: Int32Array, U32: Uint32Array, I64: BigInt64Array, U64: BigUint64Array,
};

/** The rarer tags: the class of the array, and the bits of one element. */
export const RARE_TAGS = {
  C64: [Float32Array, 64], F4: [Uint8Array, 4], F6_E2M3: [Uint8Array, 6], F6_E3M2: [Uint8Array, 6],
  F8_E8M0: [Uint8Array, 8], F8_E4M3FNUZ: [Uint8Array, 8], F8_E5M2FNUZ: [Uint8Array, 8],
};

const arrayTypeOf = (dtype) => ARRAY_TYPES[dtype] ?? RARE_TAGS[dtype][0];
const byteLengthOf = (dtype, shape) => sizeOf(shape) * (ARRAY_TYPES[dtype]?.BYTES_PER_ELEMENT ?? RARE_TAGS[dtype][1] / 8);

export const bytesOf = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
export const hexOf = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

export const randomEntry = (random, name, dtype, shape) => ({ name, dtype, shape, bytes: random.bytes(byteLengthOf(dtype, shape)) });

/** A file with any header, as text or as an object, and no padding. `declared` is the header length that it claims. */
export function rawFile(header, body = [], declared) {
  const text = new TextEncoder().encode(typeof header === "string" ? header : JSON.stringify(header));
  const file = new Uint8Array(8 + text.length + body.length);
  new DataView(file.buffer).setBigUint64(0, BigInt(declared ?? text.length), true);
  file.set(text, 8);
  file.set(body, 8 + text.length);
  return file;
}

/** The header, as pairs of name and value, and the body of a valid file that holds the entries in this order. */
export function layOut(entries, metadata) {
  const body = new Uint8Array(entries.reduce((sum, { bytes }) => sum + bytes.length, 0));
  let end = 0;
  const pairs = entries.map(({ name, dtype, shape, bytes }) => {
    body.set(bytes, end);
    return [name, { dtype, shape, data_offsets: [end, (end += bytes.length)] }];
  });
  return { pairs: metadata ? [["__metadata__", metadata], ...pairs] : pairs, body };
}

export function writeFile(entries, metadata) {
  const { pairs, body } = layOut(entries, metadata);
  return rawFile(Object.fromEntries(pairs), body);
}

/** Throws unless the entries have the sizes that they claim and fill the body, with no overlap and no hole. */
export function readFile(file) {
  const start = 8 + Number(new DataView(file.buffer, file.byteOffset).getBigUint64(0, true));
  const { __metadata__: metadata, ...header } = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(file.subarray(8, start)));
  const pairs = Object.entries(header).sort(([, { data_offsets: a }], [, { data_offsets: b }]) => a[0] - b[0] || a[1] - b[1]);
  let reached = 0;
  const entries = pairs.map(([name, { dtype, shape, data_offsets: [begin, end, ...more] }]) => {
    const whole = [...shape, begin, end].every((size) => Number.isInteger(size) && size >= 0) && more.length === 0;
    if (!whole || begin !== reached || end - begin !== byteLengthOf(dtype, shape)) throw new Error(`bad entry ${name}`);
    reached = end;
    return { name, dtype, shape, bytes: file.subarray(start + begin, start + end) };
  });
  if (start + reached > file.length) throw new Error("the file is too short");
  return { entries, metadata: metadata ?? {} };
}

export function disposeLoaded({ tensors }) {
  for (const x of Object.values(tensors)) x.dispose();
}

/** Checks that a load holds exactly these entries, bit for bit, and disposes it. */
export async function expectLoaded(loaded, entries, metadata = {}) {
  const isTensor = ({ dtype }) => Object.hasOwn(TENSOR_TAGS, dtype);
  const names = (wanted) => entries.filter((entry) => isTensor(entry) === wanted).map(({ name }) => name).sort();
  equal([Object.keys(loaded.tensors).sort(), Object.keys(loaded.arrays).sort()], [names(true), names(false)], "names");
  equal(Object.entries(loaded.metadata).sort(), Object.entries(metadata).sort(), "metadata");
  await Promise.all(entries.map(async (entry) => {
    const found = (isTensor(entry) ? loaded.tensors : loaded.arrays)[entry.name];
    const data = isTensor(entry) ? await found.bits() : found.data;
    equal([found.dtype, found.shape, data.constructor.name], [TENSOR_TAGS[entry.dtype] ?? entry.dtype, entry.shape, arrayTypeOf(entry.dtype).name], entry.name);
    sameElements(bytesOf(data), entry.bytes, entry.name);
  }));
  disposeLoaded(loaded);
}

/** Checks that a load fails in this way and leaves nothing behind. */
export async function expectRefused(source, options, ...failure) {
  const before = memory();
  isFailure(await rejectionOf(() => loadSafetensors(source, options)), ...failure);
  equal(memory(), before, "memory after a failed load");
}

/** Delivers bytes in chunks whose sizes `nextSize` gives. At the end it closes, unless `finish` does something else. */
export function streamOf(bytes, nextSize, finish = (controller) => controller.close()) {
  let at = 0;
  const pull = (controller) => (at < bytes.length ? controller.enqueue(bytes.slice(at, (at += nextSize()))) : finish(controller));
  return new ReadableStream({ pull }, { highWaterMark: 0 });
}
