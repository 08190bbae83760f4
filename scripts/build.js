// Builds the package into dist/. Name some of the wasm builds, or "js", to rebuild only those.
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { root, run } from "./lib/shell.js";
import { ensureNodeModules, ensureRust } from "./lib/tools.js";
import { BUILDS, buildWasm } from "./lib/wasm.js";

ensureNodeModules();
ensureRust();
const { build } = await import("esbuild");

const only = process.argv.slice(2);
const [dist, staging] = [join(root, "dist"), mkdtempSync(join(tmpdir(), "halfmat-build-"))];
try {
  await buildWasm(staging, BUILDS.filter((name) => only.length === 0 || only.includes(name)));

  const options = /** @type {const} */ ({ absWorkingDir: root, bundle: true, minify: true, target: "es2022" });
  const work = await build({ ...options, entryPoints: ["js/work.ts"], format: "iife", globalName: "module", write: false });
  const define = {
    WORKER_SOURCE: JSON.stringify(`(()=>{${work.outputFiles[0].text}return module.work})()`),
    CAST_MODULE: JSON.stringify(readFileSync(join(root, "js/generated/halfmat-cast.wasm"), "latin1")),
  };
  const entryPoints = { index: "js/index.ts", worker: "js/worker.ts", cast: "js/cast-entry.ts" };
  const { outputFiles } = await build({ ...options, entryPoints, format: "esm", outdir: staging, define, write: false });
  // A line for each function, since Node prints the whole line of an uncaught error. esbuild's `lineLimit` would not
  // do: it also breaks the expressions by which bundlers find the wasm files.
  for (const { path, text } of outputFiles) writeFileSync(path, text.replaceAll("}function ", "}\nfunction "));
  await build({ ...options, entryPoints: { models: "js/models/index.ts" }, format: "esm", outdir: staging, minify: false, external: ["halfmat", "@huggingface/*"] });
  run(process.execPath, ["node_modules/@typescript/native/bin/tsc", "--outDir", staging]);

  mkdirSync(dist, { recursive: true });
  const stale = readdirSync(dist).filter((name) => only.length === 0 && !readdirSync(staging).includes(name));
  for (const name of stale) rmSync(join(dist, name), { recursive: true });
  cpSync(staging, dist, { recursive: true });
} finally {
  rmSync(staging, { recursive: true });
}
