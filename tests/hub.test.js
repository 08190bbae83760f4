// Downloads from a stand-in hub, in Node: pinning, caching, resuming and failing.
import assert from "node:assert/strict";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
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
  Object.assign(hub, { fault: undefined, token: undefined, etag: undefined, commit: "a".repeat(40), log: [] });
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

const FAILURES = {
  unavailable: /503/, unreachable: /could not be reached/, "sign-in page": /HTML/, "error reply": /error reply/,
  "message as settings": /error reply/, "error reply as a template": /no chat template/,
};
for (const [fault, message] of Object.entries(FAILURES)) {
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

test("a page that comes in place of a download's rest does not join it", async () => {
  hub.fault = "page in place of the rest";
  await assert.rejects(loadLarge(), { code: "load-failed", message: /not the file that it was/ });
});

test("on a mirror that names no commit, a changed config.json means a new revision", async () => {
  for (const etag of ["one", "one", "two"]) {
    Object.assign(hub, { commit: undefined, etag });
    await loadTiny({ timeout: Number.MAX_SAFE_INTEGER });
  }
  assert.deepEqual((await listCachedModels()).map(({ revision }) => revision).sort(), ["main@one", "main@two"]);
});

test("a folder loads from a host that answers 403 for missing files", async () => {
  hub.fault = "403 for missing files";
  assert.equal(used(await loadLanguageModel(new URL(`${hub.url}/tiny/mistral/resolve/main`))).dtype, "bfloat16");
});

test("a model that is deleted while it loads is not called saved", async () => {
  const onProgress = (loaded) => loaded > 3e7 && loaded < 5e7 && rmSync(process.env.HALFMAT_CACHE, { recursive: true, force: true });
  assert.equal((await loadLarge({ onProgress })).cached, false);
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
