// Runs a property for a run of seeds, and names the seed that breaks it.
import { ok, settle } from "../kit/assert.js";
import { seeded } from "../kit/random.js";
import { programProperty } from "./programs.js";
import { readerProperty } from "./reader.js";
import { shapesProperty } from "./shapes.js";

const PROPERTIES = { programs: programProperty, reader: readerProperty, shapes: shapesProperty };

export async function checkProperty(name, firstSeed, count) {
  let assertions = 0;
  for (let seed = firstSeed; seed < firstSeed + count; seed++) {
    try {
      await PROPERTIES[name](seeded(seed));
      assertions += await settle();
    } catch (error) {
      throw new Error(`${name}, seed ${seed}: ${error.message}\n${error.stack}`, { cause: error });
    }
  }
  ok(assertions >= count, `${name} made only ${assertions} assertions`);
}
