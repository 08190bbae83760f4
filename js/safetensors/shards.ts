// A checkpoint in several files, which an index lists.
import { show } from "../errors.js";
import { badFile, isRecord, MAX_HEADER_BYTES } from "./format.js";
import { ByteReader } from "./reader.js";
import type { FileSource } from "./source.js";

export interface ShardIndex {
  /** Each shard's address, and the entries that it must hold. */
  shards: [source: string, names: string[]][];
  /** The bytes of all entries, or 0 if the index does not say. */
  dataBytes: number;
}

const INDEX_NAME = /[^/\\]*\.safetensors\.index(\.\w+)?\.json(?=[?#]|$)/;

export const isIndex = (source: FileSource): source is string | URL => (typeof source === "string" || source instanceof URL) && INDEX_NAME.test(String(source));

export async function readIndex(source: string | URL, signal?: AbortSignal): Promise<ShardIndex> {
  const reader = new ByteReader(source, signal);
  const text = await reader.run(reader.text(MAX_HEADER_BYTES)).finally(() => reader.close());
  let index: unknown;
  try {
    index = JSON.parse(text);
  } catch (cause) {
    badFile("the index is not valid JSON; check the address, or download it again", cause);
  }
  if (!isRecord(index) || !isRecord(index.weight_map)) badFile('the index has no "weight_map"; check the address, or download it again');
  const address = String(source);
  const isPath = !/^[a-z][a-z\d+.-]+:/i.test(address) && globalThis.location === undefined;
  const shards = new Map<string, string[]>();
  for (const [name, file] of Object.entries(index.weight_map)) {
    // An index names its neighbours only, so that a foreign one cannot have other files read.
    if (typeof file !== "string" || !/^[^/\\:]+\.safetensors$/.test(file)) badFile(`the index puts ${show(name)} in ${show(file)}, which is no shard beside it`);
    const shard = address.replace(INDEX_NAME, () => (isPath ? file : encodeURIComponent(file)));
    if (!shards.get(shard)?.push(name)) shards.set(shard, [name]);
  }
  const size = isRecord(index.metadata) ? Number(index.metadata.total_size) : 0;
  return { shards: [...shards].sort(([a], [b]) => (a < b ? -1 : 1)), dataBytes: Number.isSafeInteger(size) ? size : 0 };
}
