// This side of the exchange with Python. Files are described as interop.py describes them.
import { writeFileSync } from "node:fs";
import { init, loadSafetensors, saveSafetensors } from "halfmat";
import { ARRAY_TYPES, TENSOR_TAGS, bytesOf, hexOf, randomEntry, writeFile } from "../suite/kit/files.js";
import { seeded } from "../suite/kit/random.js";

const described = ({ dtype, shape, bytes }) => ({ dtype, shape, hex: hexOf(bytes) });

export async function describe(path) {
  await init();
  const { tensors, arrays, metadata } = await loadSafetensors(path);
  const entries = {};
  for (const [name, x] of Object.entries(tensors)) {
    const dtype = Object.keys(TENSOR_TAGS).find((tag) => TENSOR_TAGS[tag] === x.dtype);
    entries[name] = described({ dtype, shape: x.shape, bytes: bytesOf(await x.bits()) });
  }
  for (const [name, { data, ...entry }] of Object.entries(arrays)) entries[name] = described({ ...entry, bytes: bytesOf(data) });
  return { entries, metadata };
}

/** Saves random bits of every dtype, and returns what the file should hold. */
export async function write(path) {
  await init();
  const random = seeded(1);
  const entries = Object.keys(ARRAY_TYPES).flatMap((dtype) => [[3, 5], [], [0, 2]].map((shape) => randomEntry(random, `${dtype} é [${shape}]`, dtype, shape)));
  const metadata = { author: "halfmat é" };
  const saved = await saveSafetensors(await loadSafetensors(writeFile(entries, metadata)));
  writeFileSync(path, new Uint8Array(await saved.arrayBuffer()));
  return { entries: Object.fromEntries(entries.map((entry) => [entry.name, described(entry)])), metadata };
}
