// Set-up that the page tests share.
import assert from "node:assert/strict";
import { after } from "node:test";
import { startSite } from "./site.js";
import { startVisitor } from "./visitor.js";

/** Parsed as HTML, this would leave an element with the id "injected". */
export const MARKUP = '<b id="injected">bold</b>';

export async function assertNoMarkupParsed(visitor) {
  assert.equal(await visitor.evaluate(() => document.getElementById("injected") === null), true);
}

/** The site, and a visitor in Chromium without a GPU, both until the end of the test file. */
export async function startSession(models) {
  const site = await startSite(models);
  const visitor = await startVisitor("chromium");
  after(() => visitor.close().finally(site.close));
  return { site, visitor };
}

/** A visitor in another browser, until the end of test `t`. */
export async function otherVisitor(t, engine, options) {
  const visitor = await startVisitor(engine, options);
  t.after(visitor.close);
  return visitor;
}

export const chooseDevice = (visitor, device) => visitor.click(`#device-switch [value="${device}"]`);

/** Waits for the model panel, checks the device that it names, and returns its facts. */
export async function expectModelOn(visitor, device) {
  await visitor.waitForText("#load-status", /^Ready/);
  const facts = await visitor.facts("#model-facts");
  assert.match(facts.Device, device);
  return facts;
}

export async function assertNoTensors(visitor) {
  assert.deepEqual(await visitor.facts("#model-facts"), { Memory: "0 kB in 0 tensors" });
}

export async function unloadModel(visitor) {
  await visitor.click("#unload");
  await visitor.waitForText("#load-status", /^Unloaded/);
  await assertNoTensors(visitor);
}
