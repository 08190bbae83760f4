// Downloading, saving and picking a model's files, tried on the search page since its model is the smaller.
import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { MINILM, SMOLLM2 } from "../../scripts/lib/models.js";
import { assertNoTensors, expectModelOn, startSession } from "./support/session.js";

const { site, visitor } = await startSession();
const { hub, origin } = site;

const savedWeights = () => visitor.evaluate(async () => (await caches.keys()).filter((name) => name.endsWith(".safetensors")));

async function loadModel() {
  await visitor.click("#load");
  await expectModelOn(visitor, /^wasm/);
  await visitor.waitForText("#results li:first-child", /lentils/);
}

beforeEach(async () => {
  hub.fault = undefined;
  await visitor.devtools("Storage.clearDataForOrigin", { origin, storageTypes: "cache_storage" });
  await visitor.open(site.urlOf("search"));
  await visitor.waitForText("#load", /^Download 91 MB$/);
});

const FAILURES = { unavailable: /503/, unreachable: /could not be reached/, "sign-in page": /HTML/, "cut off": /cut off|cut-off|ended/i };
for (const [fault, cause] of Object.entries(FAILURES)) {
  test(`a failed download (${fault}) names its cause, and is neither saved nor left in memory`, async () => {
    hub.fault = fault;
    await visitor.click("#load");
    assert.match(await visitor.waitForText("#load-error", cause), /model\.safetensors/);
    assert.deepEqual(await savedWeights(), []);
    await assertNoTensors(visitor);
  });
}

test("a download shows its progress, and can be cancelled and started again", async () => {
  hub.fault = "stalled";
  await visitor.click("#load");
  await visitor.waitForText("#load-progress-text", /^(1\d|20) MB of 91 MB$/);
  assert.ok((await visitor.evaluate(() => document.getElementById("load-progress").position)) > 0.1);
  await visitor.click("#cancel-load");
  await visitor.waitForText("#load-status", /^Cancelled/);
  assert.deepEqual(await savedWeights(), []);
  await assertNoTensors(visitor);

  hub.fault = undefined;
  await loadModel();
});

test("the next visit loads the saved copy with no request, and can delete it", async () => {
  await loadModel();
  const requests = hub.requests;
  await visitor.open(site.urlOf("search"));
  await visitor.waitForText("#load", /^Load saved copy$/);
  await loadModel();
  assert.equal(hub.requests, requests);

  await visitor.click("#unload");
  await visitor.waitForText("#forget", /^Delete/);
  await visitor.click("#forget");
  await visitor.waitForText("#load", /^Download/);
  assert.deepEqual(await visitor.evaluate(() => caches.keys()), []);
});

test("a saved copy that has lost a piece is downloaded again", async () => {
  await loadModel();
  await visitor.evaluate(async (name) => {
    const cache = await caches.open(name);
    await cache.delete((await cache.keys())[3]);
  }, ...(await savedWeights()));
  const requests = hub.requests;
  await visitor.open(site.urlOf("search"));
  await loadModel();
  assert.equal(hub.requests, requests + 1);
});

test("a cache that fills up does not stop the load, and keeps no part of the file", async (t) => {
  await visitor.devtools("Storage.overrideQuotaForOrigin", { origin, quotaSize: 30e6 });
  t.after(() => visitor.devtools("Storage.overrideQuotaForOrigin", { origin }));
  await loadModel();
  assert.deepEqual(await savedWeights(), []);
});

test("picking too few files names the missing ones", async () => {
  await visitor.pickFiles("#model-files", hub.pathsOf(MINILM).slice(0, 2));
  await visitor.waitForText("#load-error", /Missing: tokenizer\.json, tokenizer_config\.json/);
  await assertNoTensors(visitor);
});

test("picking another model's files is refused, and leaves no tensors", async () => {
  await visitor.pickFiles("#model-files", hub.pathsOf(SMOLLM2));
  await visitor.waitForText("#load-error", /Is it the right model/);
  await assertNoTensors(visitor);
});
