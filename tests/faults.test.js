// Lost devices, full memory, failed downloads and long runs, each case in a new page or process.
import { engineTest, runScenarios, THOROUGH } from "./harness/cases.js";

/** These start the GPU dozens of times, which takes seconds each in Chromium. Dawn is its WebGPU too. */
const RESTARTING = ["gpu-memory", "gpu-faults", "gpu-pacing"];

const PLAN = {
  node: { context: { device: "wasm", threads: 1 }, topics: ["wasm-memory", "forgotten"] },
  chromium: { context: { device: "wasm", threads: 2 }, topics: ["wasm-memory", "wasm-fetch", "forgotten"] },
  webkit: { context: { device: "wasm", threads: 2 }, topics: ["leaks", "wasm-memory", "forgotten"] },
  "chromium-webgpu": { context: { device: "webgpu" }, topics: ["leaks", "device-loss", "forgotten", ...(THOROUGH ? RESTARTING : [])] },
  "firefox-webgpu": { context: { device: "webgpu", shaderF16: true }, topics: ["leaks", "device-loss", "gpu-faults", "forgotten"] },
  "node-dawn": { context: {}, topics: ["gpu-shards"] },
  "node-dawn-basic": { context: { device: "webgpu" }, topics: RESTARTING },
};

for (const [name, { context, topics }] of Object.entries(PLAN)) {
  engineTest(name, "faults", async (t, engine) => {
    for (const topic of topics) await runScenarios(t, engine, `scenarios/${topic}.js`, context);
  });
}
