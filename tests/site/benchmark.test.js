// The benchmark page. Only the presence and form of its figures is checked, never their size.
import assert from "node:assert/strict";
import { test } from "node:test";
import { otherVisitor, startSession } from "./support/session.js";

const CASES = 14;
const { site, visitor } = await startSession();

async function runBenchmark(visitor) {
  await visitor.click("#run");
  await visitor.waitForText("#status", /^Finished/);
  return visitor.texts("#devices li");
}

async function assertCharted(visitor, device, count) {
  const rates = await visitor.texts(`#charts .${device} .value`);
  assert.equal(rates.length, count);
  assert.ok(rates.every((rate) => Number.isFinite(Number(rate)) && rate > 0), rates.join());
}

test("a run can be stopped", async () => {
  await visitor.open(site.urlOf("benchmark"));
  await visitor.doubleTap("#run");
  await visitor.click("#stop");
  await visitor.waitForText("#status", /^Stopped, so the run is partial/);
  assert.equal(await visitor.text("#error"), "");
  assert.equal(await visitor.focusedId(), "run");
});

for (const part of [/\.wasm$/, /benchmark\.worker/]) {
  test(`if ${part} does not download, the run fails, and the next one starts`, async () => {
    site.blocked.push(part);
    await visitor.open(site.urlOf("benchmark"));
    await visitor.click("#run");
    await visitor.waitForText("#error", /^A part of this page did not download/);
    assert.match(await visitor.text("#status"), /^Failed/);
    site.blocked.pop();
    await visitor.click("#run");
    await visitor.waitForText("#devices", /^CPU: wasm/);
    await visitor.click("#stop");
    await visitor.waitForText("#status", /^Stopped/);
  });
}

test("without a GPU, the CPU is charted and the results can be copied", async () => {
  const [cpu, gpu] = await runBenchmark(visitor);
  assert.match(cpu, /^CPU: wasm/);
  assert.match(gpu, /^GPU: not available/);
  await assertCharted(visitor, "wasm", CASES);
  await assertCharted(visitor, "webgpu", 0);

  await visitor.devtools("Browser.grantPermissions", { permissions: ["clipboardReadWrite", "clipboardSanitizedWrite"] });
  await visitor.click("#copy");
  await visitor.waitForText("#status", /^Copied/);
  const copied = await visitor.evaluate(() => navigator.clipboard.readText());
  assert.equal(copied.match(/^\| .+ \| CPU \| .+ ms \| .+ \|$/gm).length, CASES);
  assert.match(copied, /Chrome[^]*Relaxed SIMD[^]*- Finished\./);
});

test("with a GPU, both devices are charted, and a software adapter is called one", async (t) => {
  const firefox = await otherVisitor(t, "firefox", { webgpu: true });
  await firefox.open(site.urlOf("benchmark"));
  const [, gpu] = await runBenchmark(firefox);
  assert.match(gpu, /^GPU: WebGPU, f16 shaders \(a software adapter/);
  assert.match(await firefox.text("#status"), /results match the CPU's/);
  await assertCharted(firefox, "wasm", CASES);
  await assertCharted(firefox, "webgpu", CASES);
});
