// Runs the property tests with fresh seeds against the packed package.
// Usage: node tests/fuzz.js [minutes for each = 10] [reader | shapes | programs …]
// HALFMAT_SEED repeats a run from the seed that a failure names; HALFMAT_DEVICE=webgpu runs on Dawn.
import { randomInt } from "node:crypto";
import { withEngine } from "./harness/engine.js";

const BATCH = 50;
const [minutes = 10, ...chosen] = process.argv.slice(2);
const device = process.env.HALFMAT_DEVICE ?? "wasm";
if (!(Number(minutes) > 0)) throw new Error(`"${minutes}" is not a number of minutes`);

await withEngine(device === "webgpu" ? "node-dawn" : "node", async ({ call }) => {
  const info = await call("suite/kit/runner.js", "start", { device });
  for (const property of chosen.length > 0 ? chosen : ["reader", "shapes"]) {
    const first = Number(process.env.HALFMAT_SEED ?? randomInt(2 ** 31));
    let seed = first;
    for (const end = Date.now() + minutes * 60_000; Date.now() < end; seed += BATCH) {
      await call("suite/properties/run.js", "checkProperty", property, seed, BATCH);
    }
    console.log(`${property} on ${info.device}: ${seed - first} cases passed, from seed ${first}`);
  }
});
