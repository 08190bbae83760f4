// Downloading, saving and picking a model's files, tried on the search page since its model is the smaller.
import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { MINILM, SMOLLM2 } from "../../scripts/lib/models.js";
import { assertNoTensors, expectModelOn, startSession } from "./support/session.js";

const { site, visitor } = await startSession();
const { hub, origin } = site;

const weightRequests = () => hub.log.filter(({ isStorage }) => isStorage).map(({ headers }) => headers.range);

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

const FAILURES = { unavailable: /503/, unreachable: /could not be reached/, "sign-in page": /HTML/ };
for (const [fault, cause] of Object.entries(FAILURES)) {
  test(`a failed download (${fault}) names its cause, and leaves nothing in memory`, async () => {
    hub.fault = fault;
    await visitor.click("#load");
    await visitor.waitForText("#load-error", /^model\.safetensors/);
    assert.match(await visitor.detailOf("#load-error"), cause);
    await assertNoTensors(visitor);
  });
}

test("a download shows its progress, and after Cancel its pieces are listed and used", async () => {
  hub.fault = "stalled";
  await visitor.click("#load");
  await visitor.waitForText("#load-progress-text", /^(1\d|20) MB of 91 MB$/);
  assert.ok((await visitor.evaluate(() => document.getElementById("load-progress").position)) > 0.1);
  assert.equal(await visitor.evaluate(() => document.querySelector("#device-switch input").matches(":disabled")), true);
  await visitor.doubleTap("#cancel-load");
  await visitor.waitForText("#load-status", /^Cancelled/);
  assert.match(await visitor.text("#saved"), /MB, partial\) Delete/);
  await assertNoTensors(visitor);

  hub.fault = undefined;
  await loadModel();
  assert.match(weightRequests().at(-1), /^bytes=\d{8}-$/);
});

test("a stalled download ends with a message, and goes on when it is tried again", async (t) => {
  site.workerPreludes.push(() => {
    const { setTimeout } = globalThis;
    globalThis.setTimeout = (action, delay) => setTimeout(action, Math.min(delay, 3000));
  });
  t.after(() => site.workerPreludes.pop());
  hub.fault = "stalled";
  await visitor.open(site.urlOf("search"));
  await visitor.click("#load");
  await visitor.waitForText("#load-error", /^The download of model\.safetensors stalled/);
  await assertNoTensors(visitor);
  hub.fault = undefined;
  await loadModel();
  assert.match(weightRequests().at(-1), /^bytes=\d{8}-$/);
});

test("the next visit loads the saved copy offline, and can delete it", async () => {
  await loadModel();
  hub.fault = "offline";
  await visitor.open(site.urlOf("search"));
  await visitor.waitForText("#load", /^Load saved copy$/);
  await loadModel();

  await visitor.click("#unload");
  await visitor.waitForText("#saved button", /^Delete/);
  await visitor.click("#saved button");
  await visitor.waitForText("#load", /^Download/);
  assert.deepEqual(await visitor.evaluate(() => caches.keys()), []);
});

test("a saved copy that has lost a piece is downloaded again", async () => {
  await loadModel();
  await visitor.evaluate(async () => {
    const cache = await caches.open((await caches.keys())[0]);
    await cache.delete((await cache.keys()).find(({ url }) => url.includes("piece%203")));
  });
  hub.log = [];
  await visitor.open(site.urlOf("search"));
  await loadModel();
  assert.deepEqual(weightRequests(), [`bytes=${3 * 2 ** 23}-`]);
});

test("a cache that fills up does not stop the load, and the page says so", async (t) => {
  await visitor.devtools("Storage.overrideQuotaForOrigin", { origin, quotaSize: 30e6 });
  t.after(() => visitor.devtools("Storage.overrideQuotaForOrigin", { origin }));
  await loadModel();
  assert.match(await visitor.text("#load-status"), /no room to save/);
});

test("picking too few files names the missing ones", async () => {
  await visitor.pickFiles("#model-files", hub.pathsOf(MINILM).slice(0, 2));
  await visitor.waitForText("#load-error", /^tokenizer\.json is missing/);
  await assertNoTensors(visitor);
});

test("picking another model's files is refused, and leaves no tensors", async () => {
  await visitor.pickFiles("#model-files", hub.pathsOf(SMOLLM2));
  await visitor.waitForText("#load-error", /^config\.json describes something/);
  await assertNoTensors(visitor);
});

test("another model's tokenizer is refused by name", async () => {
  await visitor.pickFiles("#model-files", hub.pathsOf(MINILM).with(2, hub.pathsOf(SMOLLM2)[2]));
  await visitor.waitForText("#load-error", /^tokenizer\.json belongs to another model/);
});

test("on a phone, the best match comes into view", async () => {
  await visitor.devtools("Emulation.setDeviceMetricsOverride", { width: 360, height: 640, deviceScaleFactor: 1, mobile: false });
  await loadModel();
  assert.equal(await visitor.isInView("#results li"), true);
});
