// The chat page. The tests in Chromium are one visit, in order, since loading the model is the slow part.
import assert from "node:assert/strict";
import { test } from "node:test";
import { SMOLLM2 } from "../../scripts/lib/models.js";
import { SMOLLM2_CASES } from "./support/reference.js";
import {
  MARKUP, assertNoMarkupParsed, assertNoTensors, chooseDevice, expectModelOn, otherVisitor, startSession, unloadModel,
} from "./support/session.js";
import { KEYS } from "./support/visitor.js";
import { readWasmBytes, watchWasmMemory } from "./support/wasm-memory.js";

const WASM_BUDGET_BYTES = 340e6;
const WEIGHT_BYTES = 269e6;
const [FRANCE] = SMOLLM2_CASES;
const LAST_REPLY = ".bubble:last-child .body";
const LAST_NOTES = ".bubble:last-child .note";
const countTo = (last) => `Continue this list: ${Array.from({ length: last }, (_, index) => index + 1).join(", ")},`;

const { site, visitor } = await startSession();
site.workerPreludes.push(watchWasmMemory);

async function openWithoutSampling(visitor) {
  await visitor.open(site.urlOf("chat"));
  await visitor.sendKeys("#temperature", KEYS.home);
}

async function send(visitor, message) {
  await visitor.paste("#message", message);
  await visitor.sendKeys("#message", KEYS.enter);
}

async function ask(visitor, message) {
  await send(visitor, message);
  await visitor.waitForText("#send", /Send/);
  return visitor.text(LAST_REPLY);
}

async function assertWithinWasmBudget(t) {
  const bytes = await visitor.evaluate(readWasmBytes);
  t.diagnostic(`wasm memory: ${bytes / 1e6} MB`);
  assert.ok(bytes > WEIGHT_BYTES && bytes < WASM_BUDGET_BYTES, `${bytes} bytes of wasm memory`);
}

test("a failed download is reported, and trying again loads the model", async (t) => {
  t.after(() => (site.hub.fault = undefined));
  await openWithoutSampling(visitor);
  site.hub.fault = "unavailable";
  await visitor.click("#load");
  await visitor.waitForText("#load-error", /^model\.safetensors could not be fetched/);
  assert.match(await visitor.detailOf("#load-error"), /503/);
  await assertNoTensors(visitor);
  assert.deepEqual(await visitor.texts("#send:enabled"), []);

  site.hub.fault = undefined;
  await visitor.doubleTap("#load");
  assert.equal(await visitor.text("#temperature-value"), "0.0");
  assert.equal((await expectModelOn(visitor, /^wasm/)).Weights, "bfloat16");
});

test("the reply is the reference's, with its speed, in under 340 MB of wasm memory", async (t) => {
  assert.equal(await ask(visitor, FRANCE.user), FRANCE.greedyText);
  assert.match(await visitor.text("#speed"), /^7 tokens at [\d.]+ tokens per second$/);
  await assertWithinWasmBudget(t);
});

test("a follow-up gets the same reply from the kept cache as from a fresh one", async () => {
  const fromKeptCache = await ask(visitor, "And of Italy?");
  assert.match(fromKeptCache, /Rome/);

  await visitor.click("#clear");
  await ask(visitor, FRANCE.user);
  await chooseDevice(visitor, "wasm");
  await expectModelOn(visitor, /^wasm/);
  assert.equal(await ask(visitor, "And of Italy?"), fromKeptCache);
});

test("text streams in until Stop is pressed, and markup stays text", async () => {
  await visitor.click("#clear");
  await visitor.paste("#message", `${MARKUP} \`\`\`foo\`\`\` ${countTo(30)}`);
  await visitor.doubleTap("#send");
  await visitor.waitForText(LAST_REPLY, /\S/);
  assert.equal(await visitor.focusedId(), "stop");
  await visitor.press(KEYS.space);
  await visitor.waitForText(LAST_NOTES, /Stopped/);
  assert.equal(await visitor.focusedId(), "send");
  assert.ok((await visitor.text(".bubble.user .body")).startsWith(`${MARKUP} \`\`\`foo`));
  await assertNoMarkupParsed(visitor);
});

test("a message that cannot fit is refused and handed back", async () => {
  await visitor.click("#clear");
  await send(visitor, countTo(400));
  await visitor.waitForText("#error", /too long/);
  assert.deepEqual(await visitor.texts(".bubble"), []);
  assert.equal(await visitor.evaluate(() => document.getElementById("message").value), countTo(400));
});

test("a reply ends where the cache does, and the next one still sees its end", async (t) => {
  await ask(visitor, countTo(165));
  assert.match(await visitor.text(LAST_NOTES), /ran out of room/);
  assert.match(await ask(visitor, "Please continue"), /\d+, \d+/);
  assert.match(await visitor.text(LAST_NOTES), /no longer sees the start/);
  await assertWithinWasmBudget(t);
});

test("stopping before the first word takes the exchange back", async () => {
  await visitor.click("#clear");
  await send(visitor, countTo(160).replace("Continue", "Extend"));
  await visitor.evaluate(() => document.getElementById("stop").click());
  await visitor.waitForText("#send", /Send/);
  assert.deepEqual(await visitor.texts(".bubble"), []);
});

test("q8 weights take less memory, and reply", async () => {
  await visitor.click('#weights [value="q8"]');
  await visitor.waitForText("#model-facts", /q8\s+Memory\s+15\d MB/);
  assert.match(await ask(visitor, FRANCE.user), /Paris/);
});

test("choosing a GPU that is not there leaves the model working", async () => {
  await chooseDevice(visitor, "webgpu");
  await visitor.waitForText("#load-error", /^This browser has no GPU/);
  assert.match((await visitor.facts("#model-facts")).Device, /^wasm/);
  assert.deepEqual(await visitor.texts("#send:enabled"), ["Send"]);
});

test("unloading frees every tensor", () => unloadModel(visitor));

test("the conversation and a draft survive a reload, and a code block loses its fence", async () => {
  await visitor.paste("#message", "a draft");
  await visitor.open(site.urlOf("benchmark"));
  await visitor.evaluate(() => {
    const key = Object.keys(sessionStorage).find((name) => name.endsWith("history"));
    sessionStorage[key] = sessionStorage[key].replace("Paris", "Paris\\n```c++\\nint x;\\n```\\n");
  });
  await visitor.open(site.urlOf("chat"));
  assert.deepEqual([await visitor.text(".bubble.user .body"), await visitor.text(".bubble pre")], [FRANCE.user, "int x;"]);
  assert.equal(await visitor.evaluate(() => document.getElementById("message").value), "a draft");
});

test("any Hub id can be entered, and one that does not exist is called that", async () => {
  await visitor.click('#model [value=""]');
  await visitor.type("#model-id", "nobody/nothing");
  await visitor.click("#load");
  await visitor.waitForText("#load-error", /^That model does not exist/);
});

test("in WebKit, the model downloads and replies", async (t) => {
  const webkit = await otherVisitor(t, "webkit");
  await openWithoutSampling(webkit);
  await webkit.click("#load");
  await expectModelOn(webkit, /^wasm/);
  assert.equal(await ask(webkit, FRANCE.user), FRANCE.greedyText);
});

test("in Firefox, the visitor's own files reply on the GPU", async (t) => {
  const firefox = await otherVisitor(t, "firefox", { webgpu: true });
  const requests = site.hub.log.length;
  await openWithoutSampling(firefox);
  await chooseDevice(firefox, "webgpu");
  await firefox.pickFiles("#model-files", site.hub.pathsOf(SMOLLM2));
  await expectModelOn(firefox, /^WebGPU, f16 shaders/);
  assert.equal(await ask(firefox, FRANCE.user), FRANCE.greedyText);
  assert.equal(site.hub.log.length, requests);
  await unloadModel(firefox);
});
