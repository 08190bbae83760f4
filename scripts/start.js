// Builds the package, shows that it works, and serves the site.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { root, run } from "./lib/shell.js";

run(process.execPath, ["scripts/build.js"]);

/** @type {typeof import("../dist/index.js")} */
const { cast, init, matmul, tensor, tidy } = await import(pathToFileURL(join(root, "dist/index.js")).href);

/** The best milliseconds of half a second's runs. @param {() => unknown} action */
async function bestMs(action) {
  let best = Infinity;
  for (const end = performance.now() + 500; performance.now() < end; ) {
    const start = performance.now();
    await action();
    best = Math.min(best, performance.now() - start);
  }
  return best;
}

console.log(`\n${(await init()).reason}`);

// Small whole numbers, so that every result is exact.
const SIDE = 512;
const values = Float32Array.from({ length: SIDE * SIDE }, (_, index) => ((index * 7919) % 17) - 8);

const halves = cast(values, "bfloat16");
if (!cast(halves, "float32", { from: "bfloat16" }).every((value, index) => value === values[index])) throw new Error("The cast is wrong.");
const castMs = await bestMs(() => cast(values, "bfloat16", { out: halves }));
console.log(`cast    ${values.length} float32 to bfloat16: right, ${(values.length / castMs / 1e6).toFixed(1)} G elements/s`);

const matrix = tensor(halves, { from: "bfloat16", shape: [SIDE, SIDE] });
const square = () => tidy(() => matmul(matrix, matrix).data());
const lastRow = values.subarray(-SIDE);
const expected = lastRow.map((_, column) => lastRow.reduce((sum, value, term) => sum + value * values[term * SIDE + column], 0));
if (!(await square()).subarray(-SIDE).every((value, column) => value === expected[column])) throw new Error("The product is wrong.");
console.log(`matmul  ${SIDE}×${SIDE}×${SIDE} bfloat16: right, ${((2 * SIDE ** 3) / (await bestMs(square)) / 1e6).toFixed(0)} GFLOP/s\n`);

const { createServer } = await import("vite");
const server = await createServer({ root: join(root, "www"), clearScreen: false, server: { port: Number(process.env.PORT ?? 5173) } });
(await server.listen()).printUrls();
