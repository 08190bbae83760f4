// How a `q8` tensor is saved: as an I8 entry of its own name and shape, an F32 entry of scales, and a mark in the metadata.
import { refuse, show } from "../errors.js";
import { corrupt, type EntryInfo, isRecord } from "./format.js";

export const MARK = "halfmat.quantized";
const VERSION = 1;
export const Q8_BLOCK = 32;

const scalesShape = ([rows, columns]: readonly number[]): number[] => [rows, Math.ceil(columns / Q8_BLOCK)];

/** The entries that stand for a `q8` tensor: its scales, and its integers. */
export function q8Entries(name: string, shape: readonly number[]): [EntryInfo, EntryInfo] {
  return [{ name: `${name}.scales`, dtype: "F32", shape: scalesShape(shape) }, { name, dtype: "I8", shape }];
}

/** The metadata with a mark for these tensors and their scales, or with no mark if there are none. */
export function withMark(metadata: Record<string, string>, pairs: [name: string, scales: string][]): Record<string, string> {
  const marked: Record<string, string> = { ...metadata, [MARK]: JSON.stringify({ version: VERSION, type: "q8", block: Q8_BLOCK, scales: Object.fromEntries(pairs) }) };
  if (pairs.length === 0) delete marked[MARK];
  return marked;
}

/** A file's metadata as it holds for some of its entries. */
export function markOnly(some: readonly EntryInfo[], metadata: Record<string, string>, entries: readonly EntryInfo[]): Record<string, string> {
  const names = new Set(some.map(({ name }) => name));
  return withMark(metadata, [...readMark(metadata, entries)].filter((pair) => pair.every((name) => names.has(name))));
}

/** For each of a file's `q8` tensors, the name of its scales. */
export function readMark(metadata: Record<string, string>, entries: readonly EntryInfo[]): Map<string, string> {
  if (!Object.hasOwn(metadata, MARK)) return new Map();
  let mark: unknown;
  try {
    mark = JSON.parse(metadata[MARK]);
  } catch (cause) {
    corrupt(`the metadata's ${show(MARK)} is not valid JSON`, cause);
  }
  if (!isRecord(mark) || !Number.isSafeInteger(mark.version)) corrupt(`the metadata's ${show(MARK)} has no version`);
  if (mark.version !== VERSION) refuse("unsupported", `the file's quantised tensors have version ${mark.version}; use a newer halfmat`);
  if (mark.type !== "q8" || mark.block !== Q8_BLOCK || !isRecord(mark.scales)) corrupt(`the metadata's ${show(MARK)} does not describe q8 tensors`);

  const unclaimed = new Map(entries.map((entry) => [entry.name, entry]));
  const claim = (name: unknown) => {
    const entry = unclaimed.get(name as string) ?? corrupt(`the entry ${show(name)} of a q8 tensor is missing, or serves twice`);
    unclaimed.delete(entry.name);
    return entry;
  };
  return new Map(Object.entries(mark.scales).map(([name, scalesName]) => {
    const [integers, scales] = [claim(name), claim(scalesName)];
    const fits = integers.dtype === "I8" && integers.shape.length === 2 && scales.dtype === "F32" && `${scales.shape}` === `${scalesShape(integers.shape)}`;
    if (!fits) corrupt(`the q8 tensor ${show(name)} is ${integers.dtype} ${show(integers.shape)} with ${scales.dtype} ${show(scales.shape)} scales`);
    return [name, scales.name];
  }));
}

/** NaN stands for a block that was not finite. No block has a negative or an infinite scale. */
export function checkScales(scales: Float32Array): void {
  const bad = scales.find((scale) => scale < 0 || scale === Infinity);
  if (bad !== undefined) corrupt(`a scale is ${bad}`);
}
