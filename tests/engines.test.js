// Runs the one suite against the packed package on every engine and device.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { engineTest, runCases, runScenarios, THOROUGH } from "./harness/cases.js";

const wasm = (relaxedSimd) => ({
  options: { threads: 2 },
  path: { device: "wasm", halfType: "bfloat16", shaderF16: false, relaxedSimd, threads: 2 },
});
const webgpu = (shaderF16, more) => ({ options: { device: "webgpu", threads: 1 }, path: { device: "webgpu", shaderF16, threads: 1, ...more } });

const RUNS = {
  node: wasm(true),
  chromium: wasm(true),
  webkit: wasm(false),
  "node-dawn": webgpu(true, { subgroups: true }),
  "firefox-webgpu": webgpu(true),
  "node-dawn-basic": webgpu(false, { subgroups: false, maxTensorBytes: 128 * 2 ** 20 }),
  // Its adapter caches no shaders, and these topics compile the most. The row above runs them without f16 too.
  "chromium-webgpu": { ...webgpu(false), slow: /\/(large|layers|matmul|matmul-sizes|properties|quantized|range)\.js$/ },
};

const modules = (folder) =>
  readdirSync(new URL(folder, import.meta.url)).filter((name) => name.endsWith(".js")).map((name) => `${folder}/${name}`);

for (const [name, { options, path, slow }] of Object.entries(RUNS)) {
  engineTest(name, `the suite on ${path.device}`, async (t, engine) => {
    const start = async () => {
      await engine.reset();
      const taken = await engine.call("suite/kit/runner.js", "start", options);
      assert.deepEqual(taken, { ...taken, ...path });
      return { ...taken, thorough: path.device === "wasm" || THOROUGH };
    };
    const info = await start();
    t.diagnostic(JSON.stringify(info));
    const topics = [...modules("suite"), ...modules(`suite/${path.device}`)].filter((module) => THOROUGH || !slow?.test(module));
    for (const module of topics) await runCases(t, engine, module, info, start);
    if (path.shaderF16) await runScenarios(t, engine, "scenarios/gpu-tiles.js", info);
  });
}
