// Runs the one suite against the packed package on every engine and device.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { describe } from "node:test";
import { engineTest, runCases, runScenarios } from "./harness/cases.js";

const wasm = (relaxedSimd) => ({
  options: { threads: 2 },
  path: { device: "wasm", halfType: "bfloat16", shaderF16: false, relaxedSimd, threads: 2 },
});
const webgpu = (shaderF16, more) => ({ options: { device: "webgpu", threads: 1 }, path: { device: "webgpu", shaderF16, threads: 1, ...more } });

/** The slowest come first, so that the last two end together. */
const RUNS = {
  "chromium-webgpu": { ...webgpu(false, { maxTensorBytes: 128 * 2 ** 20 }), defaultLimits: true },
  "firefox-webgpu": webgpu(true),
  "node-dawn": webgpu(true, { subgroups: true }),
  webkit: wasm(false),
  chromium: wasm(true),
  node: wasm(parseInt(process.versions.node) >= 22),
};

const modules = (folder) =>
  readdirSync(new URL(folder, import.meta.url)).filter((name) => name.endsWith(".js")).map((name) => `${folder}/${name}`);

// Compiling shaders keeps only one core busy, so two engines run at a time.
describe("engines", { concurrency: 2 }, () => {
  for (const [name, { options, path, defaultLimits }] of Object.entries(RUNS)) {
    engineTest(name, `the suite on ${path.device}`, async (t, engine) => {
      const start = async () => {
        await engine.reset();
        if (defaultLimits) await engine.call("suite/kit/adapter.js", "holdToDefaultLimits");
        const taken = await engine.call("suite/kit/runner.js", "start", options);
        assert.deepEqual(taken, { ...taken, ...path });
        return { ...taken, thorough: path.device === "wasm" || process.env.HALFMAT_THOROUGH === "1" };
      };
      const info = await start();
      t.diagnostic(JSON.stringify(info));
      for (const module of [...modules("suite"), ...modules(`suite/${path.device}`)]) await runCases(t, engine, module, info, start);
      if (path.shaderF16) await runScenarios(t, engine, "scenarios/gpu-tiles.js", info);
    });
  }
});
