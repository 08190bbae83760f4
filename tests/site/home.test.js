// The front page, and what every page shares.
import assert from "node:assert/strict";
import { test } from "node:test";
import { chooseDevice, otherVisitor, startSession } from "./support/session.js";
import { KEYS } from "./support/visitor.js";

const PAGES = ["index", "chat", "search", "precision", "benchmark"];
const { site, visitor } = await startSession();

async function expectChecksPassOn(visitor, device) {
  await visitor.waitForText("#device", device);
  await visitor.waitForText("#cast-verdict", /Every bit right/);
  await visitor.waitForText("#product-verdict", /Within the bound/);
  assert.deepEqual(site.notFound.splice(0), []);
  assert.match(await visitor.text("#reason"), /\w+ \w+/);
  assert.deepEqual(await visitor.texts("#cast-rows tr:nth-child(2) td"), ["π", "0x4248", "0x4049"]);
}

test("without an adapter, the front page runs on wasm and explains why the GPU cannot be chosen", async () => {
  await visitor.open(site.urlOf("index"));
  await expectChecksPassOn(visitor, /^wasm/);
  await chooseDevice(visitor, "webgpu");
  await visitor.waitForText("#error", /^This browser has no GPU/);
  assert.equal(await visitor.evaluate(() => document.querySelector("#device-switch :checked").value), "auto");
  await expectChecksPassOn(visitor, /^wasm/);
});

test("if the wasm file does not download, the front page says so and can try again", async () => {
  site.blocked.push(/\.wasm$/);
  await visitor.open(site.urlOf("index"));
  await visitor.waitForText("#error", /^A part of this page did not download/);
  assert.equal(await visitor.text("#device"), "Did not start");
  site.blocked.pop();
  await visitor.click("#retry");
  await expectChecksPassOn(visitor, /^wasm/);
});

test("on a host that sets no headers, the service worker brings threads", async () => {
  await visitor.open(site.bareUrl);
  // The page reloads itself, which may interrupt a look at it.
  await visitor.waitForText("#device", /threads/).catch(() => visitor.waitForText("#device", /threads/));
  assert.equal(await visitor.evaluate(() => crossOriginIsolated), true);
});

test("the front page runs in WebKit", async (t) => {
  const webkit = await otherVisitor(t, "webkit");
  await webkit.open(site.urlOf("index"));
  await expectChecksPassOn(webkit, /^wasm/);
});

test("the front page switches to the GPU by keyboard", async (t) => {
  const withGpu = await otherVisitor(t, "chromium", { webgpu: true });
  await withGpu.open(site.urlOf("index"));
  await expectChecksPassOn(withGpu, /^wasm/);
  await withGpu.sendKeys("#device-switch :checked", KEYS.right + KEYS.right);
  await expectChecksPassOn(withGpu, /^WebGPU, packed halves/);
});

test("the navigation reaches every demo by keyboard", async () => {
  for (const [index, page] of PAGES.slice(1).entries()) {
    await visitor.open(site.urlOf("index"));
    // The skip link and the wordmark come first.
    await visitor.press(...Array(index + 3).fill(KEYS.tab), KEYS.enter);
    await visitor.waitForText("nav [aria-current]", new RegExp(`^${page}$`, "i"));
  }
});

for (const page of PAGES) {
  test(`${page}.html fits a phone, and every control has a name`, async () => {
    await visitor.devtools("Emulation.setDeviceMetricsOverride", { width: 320, height: 640, deviceScaleFactor: 1, mobile: false });
    await visitor.open(site.urlOf(page));
    assert.equal(await visitor.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth), 0);

    const { nodes } = await visitor.devtools("Accessibility.getFullAXTree");
    const controls = nodes.filter(({ role }) => /^(button|link|radio|checkbox|combobox|slider|textbox|searchbox)$/.test(role?.value));
    assert.ok(controls.length > PAGES.length);
    assert.deepEqual(controls.filter(({ name }) => !name?.value.trim()).map(({ role }) => role.value), []);
  });
}
