// Runs the benchmark in a real browser. docs/performance.md lists the suites and options.
import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { launch } from "./lib/browser.js";
import { chart } from "./lib/chart.js";
import { ensureModels, MINILM, MINILM_ONNX, SMOLLM2 } from "./lib/models.js";
import { line, summarize } from "./lib/report.js";
import { ISOLATION, serve } from "./lib/server.js";
import { root, run } from "./lib/shell.js";
import { ensureBrowsers, ensureNodeModules, ensureRust, runForWasm } from "./lib/tools.js";

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    engine: { type: "string", default: "chromium" },
    threads: { type: "string", default: "1" },
    seed: { type: "string", default: "1" },
    rounds: { type: "string", default: "7" },
    filter: { type: "string", default: "" },
    chart: { type: "string" },
    json: { type: "string" },
    revectorize: { type: "boolean" },
    "skip-build": { type: "boolean" },
    "skip-peers": { type: "boolean" },
  },
});
const suites = positionals.length > 0 ? positionals : ["bfloat16", "casts", "models"];
const engine = /** @type {import("./lib/browser.js").Engine} */ (options.engine);
if (options.revectorize && engine !== "chromium") throw new Error("Only Chromium revectorises.");
const [threads, seed, rounds] = [options.threads, options.seed, options.rounds].map(Number);
const settings = { threads, seed, rounds, filter: options.filter, peers: !options["skip-peers"] };

async function prepare() {
  if (!options["skip-build"]) run(process.execPath, ["scripts/build.js"]);
  ensureRust();
  ensureBrowsers();
  ensureNodeModules(join(root, "bench"));
  const { build } = await import("esbuild");
  const alias = { "halfmat/models": join(root, "dist/models.js") };
  const external = ["halfmat", "/bench/*", "fs", "os", "path", "perf_hooks", "worker_threads"];
  await build({ absWorkingDir: root, entryPoints: ["bench/page.ts", "bench/startup.ts"], bundle: true, format: "esm", outdir: "bench/dist", external, alias, tsconfigRaw: "{}" });
  for (const [name, features] of [["simd", "+simd128"], ["relaxed", "+simd128,+relaxed-simd"]]) {
    const flags = ["--edition=2024", "-O", "--target=wasm32-unknown-unknown", "--crate-type=cdylib", "-Cllvm-args=--disable-lsr"];
    runForWasm("rustc", [...flags, `-Ctarget-feature=${features}`, "bench/ceilings.rs", "-o", `bench/dist/ceilings-${name}.wasm`]);
  }
  const models = await ensureModels(...(suites.includes("models") ? [SMOLLM2, MINILM, MINILM_ONNX] : []));
  // Without isolation no library can start a second thread.
  const mounts = { "/bench/": join(root, "bench"), "/dist/": join(root, "dist"), "/models/": models };
  return serve(mounts, { headers: threads > 1 ? ISOLATION : {} });
}

const server = await prepare();
let version = "";

/**
 * Runs `use` in a browser of its own, once that has calmed down after starting.
 * @template T @param {string} suite @param {(browser: Awaited<ReturnType<typeof launch>>) => Promise<T>} use
 */
async function inFreshBrowser(suite, use) {
  // Asked for hardware, Chromium offers no software adapter, which is all that the host's time needs.
  const args = suite === "webgpu" ? ["--enable-gpu", "--enable-features=Vulkan"] : [];
  if (options.revectorize) args.push("--js-flags=--wasm-revectorize");
  const browser = await launch(engine, { webgpu: suite === "host" || suite === "webgpu", sharedMemory: threads > 1, args });
  try {
    version = browser.version;
    await browser.open(`${server.url}/bench/`);
    await sleep(3000);
    return await use(browser);
  } finally {
    await browser.close();
  }
}

/** @type {import("./lib/report.js").Row[]} */
const rows = [];

/** @param {import("./lib/report.js").Row} row */
function report(row) {
  if (rows.at(-1)?.group !== row.group) console.log(`\n${row.group}`);
  rows.push(row);
  console.log(line(row));
}

async function startup() {
  /** @type {import("./lib/report.js").Time[]} */
  const times = [{ name: "halfmat", role: "ours", ms: Infinity }, { name: "onnxruntime-web", role: "peer", ms: Infinity }];
  for (const time of [...times, ...times, ...times]) {
    const first = `async (name) => (await window.load("startup")).firstResultMs(name)`;
    time.ms = Math.min(time.ms, await inFreshBrowser("startup", (browser) => browser.evaluate(first, time.name)));
  }
  report({ group: "start-up", name: "import to result", times });
}

/** @param {string} suite */
const timeSuite = (suite) =>
  inFreshBrowser(suite, async (browser) => {
    const call = (/** @type {string} */ name) => `async (...args) => (await window.load("page")).${name}(...args)`;
    await browser.evaluate(call("begin"), suite, settings);
    for (let row; (row = await browser.evaluate(call("next"), settings)); ) report(row);
  });

for (const suite of suites) await (suite === "startup" ? startup() : timeSuite(suite));
await server.close();

const method = `${engine} ${version.split(".")[0]}${options.revectorize ? " revectorised" : ""}, ${threads === 1 ? "one thread" : `${threads} threads`}, ${cpus()[0].model}`;
console.log(`\n${method}, seed ${seed}`);
for (const { label, count, mean, worst } of summarize(rows)) {
  console.log(`${label}: mean ${mean.toFixed(2)}×, worst ${worst.toFixed(2)}× over ${count}`);
}
if (options.json) writeFileSync(options.json, JSON.stringify(rows));
// The first eight shapes stand for the products.
const charted = rows.filter((row) => rows.filter(({ group }) => group === row.group).indexOf(row) < 8);
if (options.chart) writeFileSync(options.chart, chart(`halfmat's speed over the fastest peer's (${method})`, charted));
