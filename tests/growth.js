// Measures how time and wasm memory grow from a usual size to ten times that. It times things, so it is no test:
// run `node tests/growth.js` on a quiet machine. It fails on growth that caches cannot explain.
import { withEngine } from "./harness/engine.js";

const [JOBS, SCALE] = ["scenarios/growth.js", 10];
const LIMITS = { time: 3 * SCALE, memory: 1.1 * SCALE };

await withEngine("node", async ({ call, reset }) => {
  const table = {};
  for (const name of await call(JOBS, "names")) {
    const measure = async (scale) => (await reset(), call(JOBS, "measure", name, scale));
    const [usual, large] = [await measure(1), await measure(SCALE)];
    const [time, memory] = [large.ms / usual.ms, large.bytes / usual.bytes];
    const within = time <= LIMITS.time && memory <= LIMITS.memory;
    const brief = (value) => Number(value.toPrecision(3));
    table[name] = { ms: brief(usual.ms), "time ×": brief(time), MB: brief(usual.bytes / 1e6), "memory ×": brief(memory), within };
    if (!within) process.exitCode = 1;
  }
  console.table(table);
});
