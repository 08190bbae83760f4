// The safetensors reader: a valid file loads bit for bit, and a damaged one is refused or loads as its header says.
import { loadSafetensors, memory } from "halfmat";
import { equal, isFailure, ok } from "../kit/assert.js";
import { ARRAY_TYPES, expectLoaded, layOut, randomEntry, rawFile, readFile, streamOf } from "../kit/files.js";
import { range } from "../kit/random.js";

const NAMES = ["a", "b.weight", "__proto__", "constructor", "", "1", "é", "\"\\", "😀"];
const ODD_VALUES = [-1, 0, 1, 2, 0.5, 2 ** 31, 2 ** 32, 2 ** 32 + 4, 2 ** 53, 1e308, null, true, "4", "F16", "F64", "toString", [], [0], [[1]], Array(9).fill(1), {}];

/** Each changes the header in place, or returns the damaged file. */
const DAMAGE = [
  (random, { pairs }) => void (random.pick(pairs)[1][random.pick(["dtype", "shape", "data_offsets"])] = random.pick(ODD_VALUES)),
  (random, { pairs }) => void random.pick(pairs)[1][random.pick(["shape", "data_offsets"])]?.splice(random.integer(0, 2), random.integer(0, 1), random.pick(ODD_VALUES)),
  (random, { pairs }) => void (random.pick(pairs)[1].data_offsets = random.pick(pairs)[1].data_offsets),
  (random, { pairs }) => void (random.pick(pairs)[1] = random.pick(ODD_VALUES)),
  (random, { pairs }) => void pairs.splice(random.integer(0, pairs.length - 1), 1),
  (random, { file }) => file.slice(0, random.integer(0, file.length - 1)),
  (random, { file }) => file.with(random.integer(0, file.length - 1), random.word()),
  (random, { file }) => file.with(random.integer(0, file.length - 1), random.pick([..."0123456789-,[]{}\"e. "]).charCodeAt(0)),
  (random, { file }) => file.with(random.integer(0, 7), random.word()),
];

export async function readerProperty(random) {
  const shape = () => range(random.integer(0, 3)).map(() => random.integer(0, 5));
  const entries = random.shuffle(NAMES).slice(0, random.integer(1, 5)).map((name) => randomEntry(random, name, random.pick(Object.keys(ARRAY_TYPES)), shape()));
  const metadata = random.pick([undefined, {}, { [random.pick(NAMES)]: random.pick(NAMES) }]);
  const { pairs, body } = layOut(entries, structuredClone(metadata));
  const write = () => rawFile(JSON.stringify(Object.fromEntries(random.shuffle(pairs))) + " ".repeat(random.integer(0, 7)), body);
  const load = (file) => loadSafetensors(random.chance(0.5) ? file : streamOf(file, () => random.integer(1, 90)));
  const before = memory();

  const file = write();
  await expectLoaded(await load(file), entries, metadata);

  const damaged = random.pick(DAMAGE)(random, { pairs, file }) ?? write();
  const loaded = await load(damaged).catch((error) => {
    isFailure(error, ["invalid-file", "unsupported", "out-of-memory"]);
    // Only a valid file may be too large: one with an empty entry that has a huge axis.
    if (error.code === "out-of-memory") ok(readFile(damaged).entries.some(({ shape }) => Math.max(...shape) >= 2 ** 31), error.message);
  });
  if (loaded) {
    const claimed = readFile(damaged);
    await expectLoaded(loaded, claimed.entries, claimed.metadata);
  }
  equal(memory(), before, "memory");
}
