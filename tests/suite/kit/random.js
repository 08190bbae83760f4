// A seeded generator (Mulberry32), so that every engine sees the same data.
export function seeded(seed) {
  let state = seed;
  const word = () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return (mixed ^ (mixed >>> 14)) >>> 0;
  };
  const between = (low, high) => low + (word() / 2 ** 32) * (high - low);
  /** Both ends are included. */
  const integer = (low, high) => Math.floor(between(low, high + 1));
  return {
    word,
    between,
    integer,
    chance: (probability) => between(0, 1) < probability,
    pick: (items) => items[integer(0, items.length - 1)],
    shuffle: (items) => items.map((item) => [word(), item]).sort(([a], [b]) => a - b).map(([, item]) => item),
    bytes: (length) => new Uint8Array(length).map(word),
  };
}

export const range = (length) => Array.from({ length }, (_, i) => i);

/** Every way to take one item from each list. */
export const combinations = (...lists) => lists.reduce((rows, list) => rows.flatMap((row) => list.map((item) => [...row, item])), [[]]);
