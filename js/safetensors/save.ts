import { readOptions } from "../arguments.js";
import { bytesOf, className, holds } from "../arrays.js";
import { Q16, Q8 } from "../dtypes.js";
import { explain, guard, invalid, refuse, show } from "../errors.js";
import { readQ8, readStored } from "../read.js";
import { core } from "../runtime.js";
import { cellOf, handleOf, isTensor, type Tensor } from "../tensor.js";
import type { TypedArray } from "../types.js";
import type { RawArray } from "./entries.js";
import { countOf, describeTag, encodeHeader, type EntryInfo, isCounts, isRecord, TAGS } from "./format.js";
import type { Safetensors } from "./load.js";
import { MARK, q8Entries, readMark, withMark } from "./quantized.js";

const PIECE_BYTES = 1 << 20;

/** Checks an entry's description, in which the dtype is a safetensors tag or "q8". */
function checkEntry({ name, dtype, shape }: EntryInfo): void {
  const label = `entry ${show(name)}`;
  if (typeof name !== "string") invalid("an entry's name", name, "pass a string");
  if (dtype === "q16") refuse("unsupported", `${label} is q16, which is no smaller than its source; save that, or cast it to "q8" or "float16"`);
  if (dtype !== "q8" && !describeTag(dtype)) invalid(`the dtype of ${label}`, dtype, 'use a safetensors tag, such as "I64"');
  if (!isCounts(shape) || (dtype === "q8" && shape.length !== 2)) invalid(`the shape of ${label}`, shape, "pass an array of whole numbers, two for q8");
}

function entryOfTensor(name: string, tensor: Tensor): EntryInfo {
  handleOf(`tensor ${show(name)}`, tensor);
  const { dtype, shape } = cellOf(tensor);
  return { name, dtype: dtype === Q8 ? "q8" : dtype === Q16 ? "q16" : TAGS[dtype], shape };
}

function checkedBytes({ name, dtype, shape }: EntryInfo, data: TypedArray): Uint8Array {
  const [{ ArrayClass, bits }, kind] = [describeTag(dtype) ?? invalid(`the data of ${show(name)}`, data, "pass a q8 tensor"), className(data)];
  if (kind !== ArrayClass.name && kind !== "Uint8Array" && !(dtype === TAGS[0] && holds(kind, 0))) {
    invalid(`the data of array ${show(name)}`, data, `for ${dtype} pass a ${ArrayClass.name}`);
  }
  const bytes = bytesOf(data);
  if (bytes.length * 8 !== countOf(shape) * bits) {
    refuse("shape-mismatch", `array ${show(name)} has ${bytes.length} bytes, which are not ${dtype} of shape ${show(shape)}; correct one of them`);
  }
  return bytes;
}

/** Hands `copy` the bytes of each of the file's entries that stand for this value, as they are now. */
async function capture<T>(call: string, entry: EntryInfo, value: Tensor | TypedArray, copy: (bytes: Uint8Array) => T): Promise<T[]> {
  if (!isTensor(value)) return [copy(checkedBytes(entry, value))];
  const { dtype, shape } = entryOfTensor(entry.name, value);
  if (dtype !== entry.dtype || `${shape}` !== `${entry.shape}`) {
    refuse("shape-mismatch", `${show(entry.name)} is ${dtype} ${show(shape)}, but the header says ${entry.dtype} ${show(entry.shape)}; make them agree`);
  }
  return dtype === "q8" ? (await readQ8(cellOf(value))).reverse().map(copy) : readStored(call, cellOf(value), copy);
}

const inFile = (entry: EntryInfo): EntryInfo[] => (entry.dtype === "q8" ? q8Entries(entry.name, entry.shape) : [entry]);

/** The file's metadata, with the mark of any q8 tensors. */
function markedMetadata(entries: readonly EntryInfo[], metadata: Record<string, string>): Record<string, string> {
  if (!isRecord(metadata) || className(metadata)) invalid("metadata", metadata, "pass a plain object");
  for (const [key, text] of Object.entries(metadata)) {
    if (typeof text !== "string") invalid(`metadata ${show(key)}`, text, "pass a string");
  }
  entries.forEach(checkEntry);
  const quantized = entries.filter(({ dtype }) => dtype === "q8").map(({ name }) => name);
  try {
    // A copy of a file's raw entries brings its mark along, which must then be true of them.
    if (readMark(metadata, entries).size > 0 && quantized.length > 0) throw new Error();
  } catch {
    invalid(`metadata ${show(MARK)}`, metadata[MARK], "leave it out, since halfmat writes that key itself");
  }
  return quantized.length > 0 ? withMark(metadata, quantized.map((name) => [name, `${name}.scales`])) : metadata;
}

/** A Blob cannot be made from shared memory, so that goes through a small buffer and is never held twice. */
function blobOf(bytes: Uint8Array): Blob {
  if (bytes.buffer instanceof ArrayBuffer) return new Blob([bytes as Uint8Array<ArrayBuffer>]);
  const [buffer, parts] = [new Uint8Array(Math.min(bytes.length, PIECE_BYTES)), [] as Blob[]];
  for (let start = 0; start < bytes.length; start += buffer.length) {
    const part = bytes.subarray(start, start + buffer.length);
    buffer.set(part);
    parts.push(new Blob([buffer.subarray(0, part.length)]));
  }
  return new Blob(parts);
}

/** Writes a safetensors file of the values as they are now. It takes what `loadSafetensors` returns. */
export async function saveSafetensors(contents: Pick<Safetensors, "tensors"> & Partial<Safetensors>): Promise<Blob> {
  try {
    core();
    const { tensors, arrays = {}, metadata = {} } = readOptions(contents, ["tensors", "arrays", "metadata"]);
    for (const [name, value] of Object.entries({ tensors, arrays })) {
      if (!isRecord(value) || className(value)) invalid(name, value, "pass a plain object");
    }
    const ofArray = ([name, array]: [string, RawArray]) =>
      isRecord(array) ? { entry: { name, dtype: array.dtype, shape: array.shape }, value: array.data } : invalid(`array ${show(name)}`, array, "pass { dtype, shape, data }");
    const items = [...Object.entries(tensors ?? {}).map(([name, value]) => ({ entry: entryOfTensor(name, value), value })), ...Object.entries(arrays).map(ofArray)];
    const marked = markedMetadata(items.map(({ entry }) => entry), metadata);

    // The widest elements go first, which aligns every entry.
    const width = ({ dtype }: EntryInfo) => describeTag(dtype)?.bits ?? 0;
    const parts = items.flatMap(({ entry }, item) => inFile(entry).map((entry, part) => ({ entry, item, part }))).sort((a, b) => width(b.entry) - width(a.entry));
    const header = encodeHeader(parts.map(({ entry }) => entry), marked);
    const blobs = await Promise.all(items.map(({ entry, value }) => capture("saveSafetensors", entry, value, blobOf)));
    const pieces = parts.flatMap(({ entry, item, part }) => (items[item].entry === entry ? blobs[item] : [blobs[item][part]]));
    return new Blob([header, ...pieces], { type: "application/octet-stream" });
  } catch (thrown) {
    throw explain("saveSafetensors", thrown);
  }
}

/**
 * Streams a file of any size. `entries` describes all its entries, each with a safetensors tag or "q8" as its dtype,
 * and `values` then gives their tensors or arrays in that order. Each is copied before the next is asked for.
 */
export function writeSafetensors(
  header: { entries: readonly EntryInfo[]; metadata?: Record<string, string> },
  values: AsyncIterable<Tensor | TypedArray> | Iterable<Tensor | TypedArray>,
): ReadableStream<Uint8Array<ArrayBuffer>> {
  const call = "writeSafetensors";
  const [entries, start] = guard(call, () => {
    const { entries: given, metadata = {} } = readOptions(header, ["entries", "metadata"]);
    if (!Array.isArray(given)) invalid("entries", given, "pass an array of { name, dtype, shape }");
    if (!(Symbol.iterator in Object(values) || Symbol.asyncIterator in Object(values))) invalid("values", values, "pass an array or a generator");
    const [marked, entries] = [markedMetadata(given, metadata), given.map(({ name, dtype, shape }: EntryInfo) => ({ name, dtype, shape: [...shape] }))];
    return [entries, encodeHeader(entries.flatMap(inFile), marked)] as const;
  });
  const miscount = (count: string) => guard(call, () => refuse("invalid-argument", `there are ${count} values than the header's ${entries.length} entries; give one for each`));
  async function* chunks(): AsyncGenerator<Uint8Array<ArrayBuffer>> {
    yield start;
    let index = 0;
    for await (const value of values) {
      if (index === entries.length) miscount("more");
      // A tensor's bytes are only lent, but an array's can be copied bit by bit.
      const parts = await capture(call, entries[index++], value, (bytes) => (isTensor(value) ? bytes.slice() : bytes)).catch((thrown) => Promise.reject(explain(call, thrown)));
      for (const part of parts) for (let at = 0; at < part.length; at += PIECE_BYTES) yield part.slice(at, at + PIECE_BYTES);
    }
    if (index < entries.length) miscount("fewer");
  }
  const iterator = chunks();
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array<ArrayBuffer>>) => {
    const { done, value } = await iterator.next();
    if (done) controller.close();
    else controller.enqueue(value);
  };
  return new ReadableStream({ pull, cancel: async () => void (await iterator.return(undefined)) }, { highWaterMark: 0 });
}
