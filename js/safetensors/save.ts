import { readOptions } from "../arguments.js";
import { bytesOf, className, holds } from "../arrays.js";
import { sizeOf } from "../dtypes.js";
import { explain, invalid, refuse, show } from "../errors.js";
import { read } from "../read.js";
import { core } from "../runtime.js";
import { cellOf, handleOf, type Tensor } from "../tensor.js";
import { countOf, describeTag, isCounts, isRecord, MAX_HEADER_BYTES, METADATA, TAGS } from "./format.js";
import type { RawArray, Safetensors } from "./load.js";

interface Part {
  name: string;
  dtype: string;
  shape: readonly number[];
  bits: number;
  /** Captures the values as they are now. */
  capture(): Promise<Blob>;
}

const blobOf = (bytes: Uint8Array) => new Blob([bytes.buffer instanceof ArrayBuffer ? (bytes as Uint8Array<ArrayBuffer>) : bytes.slice()]);

function tensorPart([name, tensor]: [string, Tensor]): Part {
  handleOf(`tensor ${show(name)}`, tensor);
  const cell = cellOf(tensor);
  const capture = async () => blobOf(bytesOf(await read("saveSafetensors", cell, true)));
  return { name, dtype: TAGS[cell.dtype], shape: cell.shape, bits: sizeOf(cell.dtype) * 8, capture };
}

function arrayPart([name, array]: [string, RawArray]): Part {
  const label = `array ${show(name)}`;
  const { dtype, shape, data } = isRecord(array) ? array : invalid(label, array, "pass { dtype, shape, data }");
  const { ArrayClass, bits } = describeTag(dtype) ?? invalid(`the dtype of ${label}`, dtype, 'use a safetensors tag, such as "I64"');
  if (!isCounts(shape)) invalid(`the shape of ${label}`, shape, "pass an array of whole numbers");
  const kind = className(data);
  if (kind !== ArrayClass.name && kind !== "Uint8Array" && !(dtype === TAGS[0] && holds(kind, 0))) {
    invalid(`the data of ${label}`, data, `for ${dtype} pass a ${ArrayClass.name}`);
  }
  if (bytesOf(data).length * 8 !== countOf(shape) * bits) {
    refuse("shape-mismatch", `${label} has ${data.byteLength} bytes, which are not ${dtype} of shape ${show(shape)}; correct one of them`);
  }
  return { name, dtype, shape, bits, capture: async () => blobOf(bytesOf(data)) };
}

/** Padded with spaces, so that the data starts at a multiple of 8 bytes. */
function encodeHeader(parts: Part[], metadata: Record<string, string>): Uint8Array<ArrayBuffer> {
  const fields = new Map<string, object>(Object.keys(metadata).length > 0 ? [[METADATA, metadata]] : []);
  let end = 0;
  for (const { name, dtype, shape, bits } of parts) {
    if (name === METADATA || fields.has(name)) invalid("an entry's name", name, "that one is taken, so choose another");
    fields.set(name, { dtype, shape, data_offsets: [end, (end += (countOf(shape) * bits) / 8)] });
  }
  const json = new TextEncoder().encode(JSON.stringify(Object.fromEntries(fields)));
  if (json.length > MAX_HEADER_BYTES) refuse("invalid-argument", `the header has ${json.length} bytes, over the limit of 100 MB; shorten the metadata`);
  const header = new Uint8Array(8 + Math.ceil(json.length / 8) * 8).fill(0x20);
  new DataView(header.buffer).setBigUint64(0, BigInt(header.length - 8), true);
  header.set(json, 8);
  return header;
}

/** Writes a safetensors file of the values as they are now. It takes what `loadSafetensors` returns. */
export async function saveSafetensors(contents: Pick<Safetensors, "tensors"> & Partial<Safetensors>): Promise<Blob> {
  try {
    core();
    const { tensors, arrays = {}, metadata = {} } = readOptions(contents, ["tensors", "arrays", "metadata"]);
    for (const [name, value] of Object.entries({ tensors, arrays, metadata })) {
      if (!isRecord(value) || className(value)) invalid(name, value, "pass a plain object");
    }
    for (const [key, text] of Object.entries(metadata)) {
      if (typeof text !== "string") invalid(`metadata ${show(key)}`, text, "pass a string");
    }
    const parts = [...Object.entries(tensors ?? {}).map(tensorPart), ...Object.entries(arrays).map(arrayPart)];
    // The widest elements go first, which aligns every entry.
    parts.sort((a, b) => b.bits - a.bits);
    const header = encodeHeader(parts, metadata);
    return new Blob([header, ...(await Promise.all(parts.map((part) => part.capture())))], { type: "application/octet-stream" });
  } catch (thrown) {
    throw explain("saveSafetensors", thrown);
  }
}
