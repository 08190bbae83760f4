// Users' own tests, under Jest and Vitest with jsdom.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { emptyProject, execute, installTarball } from "../harness/project.js";

const CASE = `
import { init, loadSafetensors, matmul, saveSafetensors, tensor } from "halfmat";
import { f16round } from "halfmat/cast";

test("halfmat runs", async () => {
  await init();
  const { tensors: { w } } = await loadSafetensors(await saveSafetensors({ tensors: { w: tensor([[1, 2], [3, 4]], { dtype: "bfloat16" }) } }));
  expect([await matmul(w, w).toArray(), f16round(0.1)]).toEqual([[[7, 10], [15, 22]], 0.0999755859375]);
});`;

/** The line from docs/guides/testing.md. */
const JEST_SETUP = `import { Blob } from "node:buffer"; import { TextDecoder, TextEncoder } from "node:util"; Object.assign(globalThis, { Blob, TextDecoder, TextEncoder });`;

const project = emptyProject({ "halfmat.test.js": CASE, "setup.js": JEST_SETUP });
for (const file of ["package.json", "package-lock.json"]) cpSync(new URL(file, import.meta.url), join(project, file));
installTarball(project);
const run = (script, ...args) => void execute(process.execPath, ["--experimental-vm-modules", join("node_modules", script), ...args], { cwd: project });

test("Jest", () => run("jest/bin/jest.js", "--transform={}"));
test("Jest with jsdom", () => run("jest/bin/jest.js", "--transform={}", "--env=jsdom", "--setupFiles=./setup.js"));
test("Vitest with jsdom", () => run("vitest/vitest.mjs", "run", "--globals", "--environment=jsdom"));
