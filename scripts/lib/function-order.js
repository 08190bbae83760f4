// Finds an order for a wasm module's functions in which neighbours are alike. That saves about 3 kB gzipped, because
// gzip can only refer to the last 32 kB. wasm-opt sorts by name, so the order is written down as names.

const CODE_SECTION = 10;

/** Functions are alike where they share runs of this many bytes. */
const RUN_BYTES = 6;

/** A run counts less the further back it was last seen, and nothing beyond this. */
const MEMORY_BYTES = 16_000;

/** @param {Buffer} module */
function functionBodies(module) {
  let at = 8;
  /** Reads a LEB128 number. @returns {number} */
  const number = () => (module[at] < 128 ? module[at++] : module[at++] - 128 + 128 * number());
  /** @param {number} length */
  const take = (length) => module.subarray(at, (at += length));
  while (number() !== CODE_SECTION) take(number());
  number();
  return Array.from({ length: number() }, () => take(number()));
}

/** Each body's place, if the next is always the one that repeats most of what came just before. @param {Buffer[]} bodies */
function ranks(bodies) {
  /** @type {Map<number, number>} */
  const ids = new Map();
  const waiting = new Set(bodies.map((body, index) => {
    const runs = Array.from({ length: body.length - RUN_BYTES + 1 }, (_, at) => ids.getOrInsert(body.readUIntLE(at, RUN_BYTES), ids.size));
    return { index, runs: Int32Array.from(new Set(runs)) };
  }));
  const [lastSeen, result] = [new Int32Array(ids.size).fill(-MEMORY_BYTES), bodies.map(() => 0)];
  for (let rank = 0, position = 0; rank < bodies.length; rank++) {
    let [best] = waiting;
    let bestScore = 0;
    for (const candidate of waiting) {
      let score = 0;
      for (const run of candidate.runs) if (position - lastSeen[run] < MEMORY_BYTES) score += 2 * MEMORY_BYTES - position + lastSeen[run];
      // The constant keeps tiny functions from always winning.
      score /= candidate.runs.length + 20;
      if (score > bestScore) [best, bestScore] = [candidate, score];
    }
    waiting.delete(best);
    result[best.index] = rank;
    position += bodies[best.index].length;
    for (const run of best.runs) lastSeen[run] = position;
  }
  return result;
}

/** @param {number} value @returns {number[]} */
const leb128 = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...leb128(value >> 7)]);

/** @param {number[] | Buffer} bytes */
const withLength = (bytes) => [...leb128(bytes.length), ...bytes];

/** A module that has no names, with a name section added whose names sort in that order. @param {Buffer<ArrayBuffer>} module */
export function withOrderAsNames(module) {
  const imported = WebAssembly.Module.imports(new WebAssembly.Module(module)).filter(({ kind }) => kind === "function").length;
  const names = ranks(functionBodies(module)).map((rank, index) => [...leb128(imported + index), ...withLength(Buffer.from(`f${1e5 + rank}`))]);
  const functionNames = [1, ...withLength([...leb128(names.length), ...names.flat()])];
  return Buffer.concat([module, Buffer.from([0, ...withLength([...withLength(Buffer.from("name")), ...functionNames])])]);
}
