// Downloads from a stand-in hub, in Node: pinning, caching, resuming and failing.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, beforeEach, test } from "node:test";
import { memory } from "halfmat";
import { deleteCachedModel, listCachedModels, loadEmbeddingModel, loadLanguageModel } from "halfmat/models";
import { ensureModels, MINILM } from "../scripts/lib/models.js";
import { root } from "../scripts/lib/shell.js";
import { startHub } from "./harness/hub.js";
import { temporaryFolder } from "./harness/project.js";

const tiny = temporaryFolder("mistral");
for (const part of ["mistral", "tokenizer"]) cpSync(join(root, "tests/reference/families", part), tiny, { recursive: true });
const hub = await startHub({ "tiny/mistral": tiny, [MINILM.repository]: join(await ensureModels(MINILM), MINILM.repository) });
after(hub.close);

beforeEach(() => {
  process.env.HALFMAT_CACHE = temporaryFolder("cache");
  Object.assign(hub, { fault: undefined, token: undefined, commit: "a".repeat(40), log: [] });
});

const used = (model) => (model.dispose(), model);
const loadTiny = (options) => loadLanguageModel("tiny/mistral", { hub: hub.url, ...options }).then(used);
const loadLarge = (options) => loadEmbeddingModel(MINILM.repository, { hub: hub.url, ...options }).then(used);

test("all files come from one commit, and load offline afterwards", async () => {
  assert.equal((await loadTiny()).cached, true);
  assert.deepEqual(hub.log.slice(1).filter(({ url }) => !url.includes(hub.commit)), []);
  hub.fault = "offline";
  await loadTiny();

  Object.assign(hub, { fault: undefined, commit: "b".repeat(40) });
  await loadTiny();
  assert.deepEqual((await listCachedModels()).map(({ revision, complete }) => [revision[0], complete]).sort(), [["a", true], ["b", true]]);
  await deleteCachedModel("tiny/mistral");
  assert.deepEqual(await listCachedModels(), []);
});

test("a folder loads by its path", async () => assert.equal(used(await loadLanguageModel(tiny)).dtype, "bfloat16"));

test("a gated model says so, and loads with a token that goes to the hub alone", async () => {
  hub.token = "secret";
  await assert.rejects(loadTiny(), { code: "load-failed", message: /401.*accessToken/ });
  await loadTiny({ accessToken: "secret" });
  assert.deepEqual([...new Set(hub.log.filter(({ isStorage }) => isStorage).map(({ headers }) => headers.authorization))], [undefined]);
});

for (const [fault, message] of Object.entries({ unavailable: /503/, unreachable: /could not be reached/, "sign-in page": /HTML/, "error reply": /error reply/ })) {
  test(`a failure (${fault}) is named and not kept`, async () => {
    hub.fault = fault;
    await assert.rejects(loadTiny(), { message });
    hub.fault = undefined;
    await loadTiny();
    assert.equal(memory().tensors, 0);
  });
}

test("a download that is cut off goes on by itself", async () => {
  hub.fault = "cut off";
  await loadLarge();
  assert.ok(hub.log.some(({ headers }) => headers.range));
});

test("a stalled download fails, is listed, and later goes on from what was saved", async () => {
  hub.fault = "stalled";
  await assert.rejects(loadLarge({ timeout: 1500 }), { code: "load-failed", file: "model.safetensors", message: /stalled/ });
  const [{ bytes, complete }] = await listCachedModels();
  assert.deepEqual([bytes > 16e6, complete, memory().tensors], [true, false, 0]);
  Object.assign(hub, { fault: undefined, log: [] });
  await loadLarge();
  assert.deepEqual(hub.log.filter(({ isStorage }) => isStorage).map(({ headers }) => headers.range), [`bytes=${2 ** 24}-`]);
});

test("cancelling one load leaves another's copy whole", async () => {
  const controller = new AbortController();
  const cancelled = assert.rejects(loadLarge({ signal: controller.signal, onProgress: (loaded) => loaded > 5e7 && controller.abort() }), { name: "AbortError" });
  await Promise.all([loadLarge(), cancelled]);
  hub.fault = "offline";
  await loadLarge();
  assert.equal(memory().tensors, 0);
});

test("a cache that cannot be written is reported once, and the model loads", async () => {
  const errors = [];
  writeFileSync((process.env.HALFMAT_CACHE += "/file"), "");
  assert.equal((await loadTiny({ onCacheError: (error) => errors.push(error) })).cached, false);
  assert.equal(errors.length, 1);
});

test("a config that cannot run is refused before any weights are asked for", async (t) => {
  const [path, config] = [join(tiny, "config.json"), readFileSync(join(tiny, "config.json"), "utf8")];
  t.after(() => writeFileSync(path, config));
  writeFileSync(path, config.replace('"silu"', '"mish"'));
  await assert.rejects(loadTiny(), { code: "unsupported", file: "config.json" });
  assert.deepEqual(hub.log.filter(({ url }) => url.includes("safetensors")), []);
});
