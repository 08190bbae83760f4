// The search page. The tests are one visit, in order.
import assert from "node:assert/strict";
import { test } from "node:test";
import { MINILM } from "../../scripts/lib/models.js";
import { MINILM_CASES } from "./support/reference.js";
import { MARKUP, assertNoMarkupParsed, chooseDevice, expectModelOn, otherVisitor, startSession, unloadModel } from "./support/session.js";
import { KEYS } from "./support/visitor.js";

/** Scores are shown to three decimals. */
const SCORE_TOLERANCE = 0.002;
const { site, visitor } = await startSession();

async function search(visitor, query, lines) {
  await visitor.paste("#lines", lines.join("\n"));
  await visitor.type("#query", query + KEYS.enter);
  await visitor.waitForText("#status", /^Ranked/);
  return visitor.texts("#results .label");
}

async function assertScoresMatchReference(visitor) {
  const [query] = MINILM_CASES;
  const cosine = ({ embedding }) => embedding.reduce((sum, value, index) => sum + value * query.embedding[index], 0);
  const expected = MINILM_CASES.toSorted((a, b) => cosine(b) - cosine(a));
  const ranked = await search(visitor, query.text, expected.toReversed().map(({ text }) => text));
  assert.deepEqual(ranked, expected.map(({ text }) => text));
  for (const [index, score] of (await visitor.texts("#results .value")).entries()) {
    assert.ok(Math.abs(score - cosine(expected[index])) <= SCORE_TOLERANCE, `${score} for ${cosine(expected[index])}`);
  }
}

test("once the model has loaded, the example lines are ranked by meaning", async () => {
  await visitor.open(site.urlOf("search"));
  await visitor.click("#load");
  assert.equal((await expectModelOn(visitor, /^wasm/)).Weights, "float16");
  await visitor.waitForText("#status", /^Ranked 7 lines/);
  assert.match(await visitor.text("#results li:first-child"), /lentils/);
});

test("the scores are the reference's cosines", () => assertScoresMatchReference(visitor));

test("over-long, repeated, blank and marked-up lines are all handled", async () => {
  const long = "The rocket reached orbit. ".repeat(300).trim();
  assert.deepEqual(await search(visitor, "space flight", [MARKUP, "", "  ", long, MARKUP]), [long, MARKUP, MARKUP]);
  assert.deepEqual(await visitor.texts("#results .note"), ["A long line: only its start was read."]);
  await assertNoMarkupParsed(visitor);
  await visitor.click("#results .more");
  assert.deepEqual(await visitor.texts("#results .cut"), []);
});

test("text that the model cannot read gets no score", async () => {
  await search(visitor, "a cat", ["แมวนั่งอยู่บนเสื่อ", "a kitten 🐈", "🎸"]);
  assert.deepEqual((await visitor.texts("#results .value")).slice(1), ["–", "–"]);
  assert.match(await visitor.text("#results .note"), /cannot read some.*\n.*multilingual/);
  await visitor.paste("#query", "🐈");
  await visitor.click("#search");
  await visitor.waitForText("#error", /cannot read your query.*multilingual/);
});

test("each line runs in the direction of its own script", async () => {
  await search(visitor, "a cat", ["a cat", "חתול יושב על השטיח"]);
  assert.deepEqual(await visitor.evaluate(() => [...document.querySelectorAll("#results .label")].map((label) => getComputedStyle(label).direction)), ["ltr", "rtl"]);
});

test("a changed query marks the ranking as old, and a long search counts its lines and stops", async () => {
  await search(visitor, "a cat", ["a kitten"]);
  await visitor.sendKeys("#query", "s");
  assert.equal((await visitor.texts("#results.stale")).length, 1);
  await visitor.paste("#lines", Array.from({ length: 20_000 }, (_, index) => `line ${index}`).join("\n"));
  await visitor.click("#search");
  await visitor.waitForText("#status", /^Read [\d,]+ of 20,000 lines/);
  await visitor.click("#stop");
  await visitor.waitForText("#status", /^Stopped/);
});

test("with no lines, the page asks for some", async () => {
  await visitor.paste("#lines", "\n");
  await visitor.click("#search");
  await visitor.waitForText("#status", /^Enter some lines/);
  assert.deepEqual(await visitor.texts("#results li"), []);
});

test("unloading frees every tensor", () => unloadModel(visitor));

test("in Firefox, the device switch moves the model to the GPU and back", async (t) => {
  const firefox = await otherVisitor(t, "firefox", { webgpu: true });
  await firefox.open(site.urlOf("search"));
  await firefox.pickFiles("#model-files", site.hub.pathsOf(MINILM));
  const { Memory } = await expectModelOn(firefox, /^wasm/);

  await chooseDevice(firefox, "webgpu");
  assert.equal((await expectModelOn(firefox, /^WebGPU, f16 shaders/)).Weights, "float16");
  await assertScoresMatchReference(firefox);

  await chooseDevice(firefox, "wasm");
  assert.equal((await expectModelOn(firefox, /^wasm/)).Memory, Memory);
});
