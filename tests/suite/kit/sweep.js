// A software GPU takes a good part of a second to compile each shader variant, so a run on one tries a part of
// each long sweep, and each kind of GPU a different part. Wasm, and any run with HALFMAT_THOROUGH=1, tries all.
import { seeded } from "./random.js";

let random;

export function planSweeps({ thorough, shaderF16, subgroups }, caseName) {
  const seed = [...`${caseName}${shaderF16}${subgroups}`].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) | 0, 0);
  random = thorough ? undefined : seeded(seed);
}

/** All the rows, or `count` of them. */
export const sweep = (rows, count) => (random ? random.shuffle(rows).slice(0, count) : rows);
