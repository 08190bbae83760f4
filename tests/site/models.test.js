// SmolLM2 and MiniLM against PyTorch's results, in real browsers.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { build } from "esbuild";
import { launch } from "../../scripts/lib/browser.js";
import { MINILM, SMOLLM2, ensureModels } from "../../scripts/lib/models.js";
import { serve } from "../../scripts/lib/server.js";
import { root } from "../../scripts/lib/shell.js";
import { MINILM_CASES, SMOLLM2_CASES } from "./support/reference.js";

const LOGIT_TOLERANCE = 0.01;
const EMBEDDING_TOLERANCE = 0.001;
/** A software GPU is too slow for whole replies. */
const FIRST_STEPS = [{ ...SMOLLM2_CASES[0], top5: SMOLLM2_CASES[0].top5.slice(0, 4) }];

const ENVIRONMENTS = [
  { name: "wasm in Chromium", engine: "chromium", device: "wasm", replies: SMOLLM2_CASES, countedSteps: 0 },
  { name: "wasm in WebKit", engine: "webkit", device: "wasm", replies: SMOLLM2_CASES, countedSteps: 0 },
  { name: "WebGPU with f16 shaders in Firefox", engine: "firefox", device: "webgpu", replies: FIRST_STEPS, countedSteps: 6 },
];

const entryPoints = [join(root, "tests/site/support/model-runs.js")];
const { outputFiles } = await build({ entryPoints, bundle: true, format: "esm", external: ["halfmat"], alias: { "halfmat/models": join(root, "dist/models.js") }, write: false });
const PAGE = `<!doctype html>
  <script type="importmap">{ "imports": { "halfmat": "/dist/index.js" } }</script>
  <script type="module">import * as modelRuns from "/model-runs.js"; window.modelRuns = modelRuns;</script>`;
const GENERATED = { "/": ["text/html", PAGE], "/model-runs.js": ["text/javascript", outputFiles[0].text] };
const server = await serve({ "/dist/": join(root, "dist"), "/models/": await ensureModels(SMOLLM2, MINILM) }, {
  intercept(request, response) {
    const [type, body] = GENERATED[request.url] ?? [];
    return Boolean(type && response.writeHead(200, { "Content-Type": type }).end(body));
  },
});
after(server.close);

/** NaN if either list holds anything but numbers: NaN arrives from the browser as null. */
function largestDifference(actual, expected) {
  assert.equal(actual.length, expected.length);
  return Math.max(...expected.map((value, index) => Math.abs((actual[index] ?? NaN) - value)));
}

for (const { name, engine, device, replies, countedSteps } of ENVIRONMENTS) {
  describe(name, () => {
    let browser;
    before(async () => {
      browser = await launch(engine, { webgpu: device === "webgpu" });
      await browser.open(server.url);
    });
    after(() => browser.close());

    async function run(method, { repository }, dtype, ...inputs) {
      const setup = { folder: `/models/${repository}`, device, dtype };
      const result = await browser.evaluate((name, ...args) => window.modelRuns[name](...args), method, setup, ...inputs);
      assert.equal(result.device, device);
      if (device === "webgpu") assert.equal(result.shaderF16, true);
      return result;
    }

    describe("SmolLM2", () => {
      let result;
      before(async () => (result = await run("runLlama", SMOLLM2, undefined, replies, countedSteps)));

      test(`has every top-5 logit within ${LOGIT_TOLERANCE}`, (t) => {
        const steps = result.replies.flat();
        const expected = replies.flatMap(({ top5 }) => top5);
        const error = largestDifference(steps.flatMap((step) => step.logits), expected.flatMap((step) => step.logits));
        t.diagnostic(`largest error over ${steps.length} steps: ${error}`);
        assert.deepEqual(result.weights, [`bfloat16 on ${device}`]);
        assert.ok(error <= LOGIT_TOLERANCE, `a logit is off by ${error}`);
        assert.deepEqual(steps.map((step) => step.bestId), expected.map((step) => step.ids[0]));
        assert.deepEqual(steps[0].shape, [1, 49152]);
      });

      test("frees everything when disposed", () => assert.deepEqual(result.memoryAfter, result.memoryBefore));

      if (device === "webgpu") {
        test("decodes with at most 250 dispatches, a few submissions, one small readback and no new pipeline or storage buffer", (t) => {
          t.diagnostic(JSON.stringify([result.firstStep, result.gpuCounts.at(-1)]));
          assert.equal(result.gpuCounts.length, countedSteps);
          for (const { submissions, readbackBytes, pipelines, storageBuffers, dispatches } of result.gpuCounts) {
            assert.ok(dispatches <= 250, `${dispatches} dispatches`);
            // Four batches that double in size, and on a software adapter further cuts that keep each submission short.
            assert.ok(submissions >= 1 && submissions <= 8, `${submissions} submissions`);
            assert.equal(readbackBytes.length, 1);
            assert.ok(readbackBytes[0] <= 1024, `a readback of ${readbackBytes[0]} bytes`);
            assert.deepEqual({ pipelines, storageBuffers }, { pipelines: 0, storageBuffers: 0 });
          }
        });
      }
    });

    for (const [dtype, tolerance, meanTolerance] of device === "wasm" ? [["q16", 0.02, 0.004], ["q8", 1, 0.14]] : []) {
      test(`SmolLM2 as ${dtype} has every top-5 logit within ${tolerance}, and ${meanTolerance} on average`, async (t) => {
        const { replies: steps } = await run("runLlama", SMOLLM2, dtype, replies, 0);
        const [actual, expected] = [steps.flat(), replies.flatMap(({ top5 }) => top5)].map((list) => list.flatMap((step) => step.logits));
        const mean = actual.reduce((sum, logit, index) => sum + Math.abs(logit - expected[index]), 0) / actual.length;
        t.diagnostic(`largest error ${largestDifference(actual, expected)}, mean ${mean}`);
        assert.ok(largestDifference(actual, expected) <= tolerance && mean <= meanTolerance);
      });
    }

    describe("MiniLM with float16 weights", () => {
      let result;
      before(async () => (result = await run("runBert", MINILM, "float16", MINILM_CASES.map(({ text }) => text))));

      test(`has every component within ${EMBEDDING_TOLERANCE}`, (t) => {
        const error = largestDifference(result.embeddings.flat(), MINILM_CASES.flatMap(({ embedding }) => embedding));
        t.diagnostic(`largest error: ${error}`);
        assert.deepEqual(result.weights, [`float16 on ${device}`]);
        assert.ok(error <= EMBEDDING_TOLERANCE, `a component is off by ${error}`);
      });

      test("frees everything when disposed", () => assert.deepEqual(result.memoryAfter, result.memoryBefore));
    });
  });
}
