// The safetensors header: 8 bytes of length, then JSON that places each entry in the bytes after it.
import { ARRAY_CLASSES } from "../dtypes.js";
import { invalid, refuse, show } from "../errors.js";

export const MAX_HEADER_BYTES = 100_000_000;
export const METADATA = "__metadata__";

/** The tags of the dtypes, in their order. The first three become tensors. */
export const TAGS = ["F16", "BF16", "F32", "F64", "BOOL", "I8", "U8", "I16", "U16", "I32", "U32", "I64", "U64"];

/** The array that holds a tag's data and the bits of one element, or undefined for an unknown tag. */
export function describeTag(tag: unknown): { ArrayClass: (typeof ARRAY_CLASSES)[number]; bits: number } | undefined {
  const ArrayClass = ARRAY_CLASSES[TAGS.indexOf(tag as string)];
  if (ArrayClass) return { ArrayClass, bits: ArrayClass.BYTES_PER_ELEMENT * 8 };
  if (tag === "C64") return { ArrayClass: Float32Array, bits: 64 };
  const small = typeof tag === "string" && /^F(4|6_E2M3|6_E3M2|8_E8M0|8_(E4M3|E5M2)(FNUZ)?)$/.exec(tag);
  return small ? { ArrayClass: Uint8Array, bits: parseInt(small[1]) } : undefined;
}

/** An entry without its data. The dtype is a safetensors tag, such as "BF16". */
export interface EntryInfo {
  name: string;
  dtype: string;
  shape: readonly number[];
}

export interface Entry extends EntryInfo {
  start: number;
  end: number;
}

export interface Header {
  entries: Entry[];
  metadata: Record<string, string>;
  dataBytes: number;
}

export function badFile(problem: string, cause?: unknown): never {
  refuse("invalid-file", problem, cause);
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const isCounts = (value: unknown): value is number[] =>
  Array.isArray(value) && Array.from(value).every((count) => Number.isSafeInteger(count) && count >= 0);

const isMetadata = (value: unknown): value is Record<string, string> =>
  isRecord(value) && Object.values(value).every((text) => typeof text === "string");

export const countOf = (shape: readonly number[]): number => (shape.includes(0) ? 0 : shape.reduce((count, length) => count * length, 1));

/** Things that get mistaken for a checkpoint, by how they start. */
const IMPOSTORS: [RegExp, string][] = [
  [/^version /, "a Git LFS pointer, not the file itself; run git lfs pull, or download the file from its resolve/ address"],
  [/^\s*<[!?a-z]/i, "an HTML or XML page, probably an error page; check the address and your access to it"],
  [/^\s*[{[]/, "JSON, such as an error reply or the index of a sharded checkpoint; pass a .safetensors file"],
  [/^PK/, "a zip archive, such as a PyTorch .bin or .pt file; pass a .safetensors file"],
  [/^GGUF/, "a GGUF file; pass a .safetensors file"],
  [/^.NUMPY/, "a NumPy .npy file; pass a .safetensors file"],
  [/^.PNG/, "a PNG image; pass a .safetensors file"],
];

/** The header's length, from the file's first 8 bytes. */
export function headerLength(start: Uint8Array): number {
  const length = new DataView(start.buffer, start.byteOffset).getBigUint64(0, true);
  if (length <= MAX_HEADER_BYTES) return Number(length);
  const text = new TextDecoder().decode(start);
  const impostor = IMPOSTORS.find(([pattern]) => pattern.test(text))?.[1];
  badFile(impostor ? `this is not a safetensors file, but ${impostor}`
    : length < 2 ** 32 ? `the header claims ${length} bytes, over the limit of 100 MB; check that this is a safetensors file`
    : "this is not a safetensors file, since its first 8 bytes are no header's length; pass a .safetensors file");
}

export function corrupt(problem: string, cause?: unknown): never {
  badFile(`${problem}; the file is damaged, so save or download it again`, cause);
}

function parseEntry(name: string, fields: unknown): Entry {
  const { dtype: tag, shape, data_offsets: offsets } = isRecord(fields) ? fields : corrupt(`entry ${show(name)} is not an object`);
  const { bits } = describeTag(tag) ?? corrupt(`entry ${show(name)} has the unknown dtype ${show(tag)}`);
  if (!isCounts(shape)) corrupt(`entry ${show(name)} has the shape ${show(shape)}`);
  if (!isCounts(offsets) || offsets.length !== 2 || (offsets[1] - offsets[0]) * 8 !== countOf(shape) * bits) {
    corrupt(`entry ${show(name)} has offsets ${show(offsets)}, which do not fit ${tag} of shape ${show(shape)}`);
  }
  return { name, dtype: tag as string, shape, start: offsets[0], end: offsets[1] };
}

/** The entries in the order of their data, which they must cover without gap or overlap. */
export function parseHeader(bytes: Uint8Array): Header {
  let header: unknown;
  try {
    header = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (cause) {
    corrupt("the header is not valid JSON", cause);
  }
  if (!isRecord(header)) corrupt("the header is not a JSON object");
  const metadata = header[METADATA] ?? {};
  if (!isMetadata(metadata)) corrupt("the metadata is not an object of strings");
  const entries = Object.entries(header)
    .filter(([name]) => name !== METADATA)
    .map(([name, fields]) => parseEntry(name, fields))
    .sort((a, b) => a.start - b.start || a.end - b.end);
  let dataBytes = 0;
  for (const { name, start, end } of entries) {
    if (start !== dataBytes) corrupt(`entry ${show(name)} ${start < dataBytes ? "overlaps another" : "follows a gap"}, at offset ${start}`);
    dataBytes = end;
  }
  return { entries, metadata, dataBytes };
}

/** Padded with spaces, so that the data starts at a multiple of 8 bytes. */
export function encodeHeader(entries: readonly EntryInfo[], metadata: Record<string, string>): Uint8Array<ArrayBuffer> {
  const fields = new Map<string, object>(Object.keys(metadata).length > 0 ? [[METADATA, metadata]] : []);
  let end = 0;
  for (const { name, dtype, shape } of entries) {
    if (name === METADATA || fields.has(name)) invalid("an entry's name", name, "that one is taken, so choose another");
    fields.set(name, { dtype, shape, data_offsets: [end, (end += (countOf(shape) * (describeTag(dtype)?.bits ?? 0)) / 8)] });
  }
  const json = new TextEncoder().encode(JSON.stringify(Object.fromEntries(fields)));
  if (json.length > MAX_HEADER_BYTES) refuse("invalid-argument", `the header has ${json.length} bytes, over the limit of 100 MB; shorten the metadata`);
  const header = new Uint8Array(8 + Math.ceil(json.length / 8) * 8).fill(0x20);
  new DataView(header.buffer).setBigUint64(0, BigInt(header.length - 8), true);
  header.set(json, 8);
  return header;
}
