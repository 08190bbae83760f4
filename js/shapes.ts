// The shapes that tensors show.

interface Shape {
  shape: readonly number[];
  /** The same numbers in an array that is quicker to read than a frozen one. */
  lengths: number[];
  size: number;
}

/** Freezing an array costs as much as the rest of a small call, so tensors share the shapes seen lately. */
const recentShapes = new Array<Shape | undefined>(256).fill(undefined);

export function shapeAt(words: Uint32Array, start: number, rank: number): Shape {
  let hash = rank;
  for (let axis = 0; axis < rank; axis++) hash = Math.imul(hash ^ words[start + axis], 0x9e3779b9) + 1;
  const recent = recentShapes[hash >>> 24];
  let matches = recent?.lengths.length === rank;
  for (let axis = 0; matches && axis < rank; axis++) matches = recent?.lengths[axis] === words[start + axis];
  if (recent && matches) return recent;
  const lengths = Array.from(words.subarray(start, start + rank));
  return (recentShapes[hash >>> 24] = { lengths, shape: Object.freeze([...lengths]), size: lengths.reduce((size, length) => size * length, 1) });
}
