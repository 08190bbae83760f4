// Every JavaScript example in the README and docs/ runs on the packed package, and prints what its comments say.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { ensureModels, MINILM, SMOLLM2 } from "../scripts/lib/models.js";
import { root } from "../scripts/lib/shell.js";
import { engineTest } from "./harness/cases.js";
import { casesProject, writeFiles } from "./harness/project.js";

const PRINTS = {
  "README.md": /^\["Wasm SIMD runs because .+"\]\n\[\[16256,16416\]\]\n\[\[180000,900\]\]$/,
  "README.md 2": /^\["The"\]\n[^]*\[" Paris"\]/,
  "docs/models.md": /^\[\[\[[\d.]+,0\.76/,
  "docs/api.md": /^\[\[0.0999755859375,65504\]\]\n\[1\]$/,
  "docs/guides/checkpoints.md": /^\["90868376 bytes"\]\n\[\[3,384\]\]$/,
  "docs/guides/checkpoints.md 2": /float16.*384, ?384/,
  "docs/guides/vector-search.md": /^\[\[1,2\]\]$/,
  "docs/guides/formats.md": /^\["bfloat16"\]$/,
  "docs/guides/master-weights.md": /^\[\[0\.(899|900)\d*,1\.(899|900)\d*\]\]$/,
  "docs/guides/memory.md": /^\[\[41,60,85,124\]\]\n\[\{"(tensors":3,"bytes":24|bytes":24,"tensors":3)\}\]$/,
  "docs/guides/threads.md": /^\[2,".+"\]$/,
  "docs/guides/webgpu.md": /^\[\[20\]\]$/,
};

const pages = ["README.md", ...readdirSync(join(root, "docs"), { recursive: true }).filter((name) => name.endsWith(".md")).map((name) => `docs/${name}`)];
const textOf = (page) => readFileSync(join(root, page), "utf8");
const examples = pages.flatMap((page) => [...textOf(page).matchAll(/```js\n([^]*?)```/g)].map(([, code], index) => ({ page: index > 0 ? `${page} ${index + 1}` : page, code })));

test("each example has its expected output here", () => {
  assert.deepEqual(examples.map(({ page }) => page).sort(), Object.keys(PRINTS).sort());
});

test("links within the project lead somewhere", () => {
  const links = pages.flatMap((page) => [...textOf(page).matchAll(/\]\(([^):#]+)[)#]/g)].map(([, target]) => join(dirname(page), target)));
  assert.ok(links.length > 10);
  assert.deepEqual(links.filter((path) => !existsSync(join(root, path))), []);
});

symlinkSync(join(await ensureModels(MINILM), MINILM.repository, "model.safetensors"), join(casesProject(), "model.safetensors"));

// In Node a folder that is named like a Hub id stands in for it.
for (const { repository } of [MINILM, SMOLLM2]) {
  mkdirSync(dirname(join(casesProject(), repository)), { recursive: true });
  symlinkSync(join(await ensureModels(MINILM, SMOLLM2), repository), join(casesProject(), repository));
}

for (const name of ["node", "chromium-webgpu"]) {
  engineTest(name, "the docs' examples", async (t, engine) => {
    for (const { page, code } of examples.filter(({ code }) => !code.includes(name === "node" ? "gpuDevice" : "halfmat/models"))) {
      await t.test(page, async () => {
        const file = `${page.replace(" ", "-")}.js`;
        writeFiles(casesProject(), { [file]: code });
        await engine.reset();
        const logged = await engine.call("scenarios/example.js", "loggedBy", file);
        assert.match(logged.map((values) => JSON.stringify(values)).join("\n"), PRINTS[page]);
      });
    }
  });
}
