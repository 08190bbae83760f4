// The precision page. It always runs on wasm. The tests are one visit, in order.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { MINILM } from "../../scripts/lib/models.js";
import { MARKUP, assertNoMarkupParsed, startSession } from "./support/session.js";
import { KEYS } from "./support/visitor.js";

const { site, visitor } = await startSession();
await visitor.devtools("Browser.setDownloadBehavior", { behavior: "allow", downloadPath: site.scratch });
await visitor.open(site.urlOf("precision"));

/** Written and read without halfmat, so that the page is checked against the format itself. */
function encodeSafetensors(entries, metadata) {
  let end = 0;
  const described = entries.map(([name, dtype, data]) => [name, { dtype, shape: [data.length], data_offsets: [end, (end += data.byteLength)] }]);
  const header = Buffer.from(JSON.stringify({ __metadata__: metadata, ...Object.fromEntries(described) }));
  const parts = [BigUint64Array.of(BigInt(header.length)), ...entries.map(([, , data]) => data)].map(({ buffer }) => Buffer.from(buffer));
  return Buffer.concat(parts.toSpliced(1, 0, header));
}

function decodeSafetensors(file) {
  const body = file.subarray(8 + Number(file.readBigUInt64LE(0)));
  const { __metadata__: metadata, ...header } = JSON.parse(file.subarray(8, file.length - body.length));
  const entries = Object.entries(header).map(([name, { dtype, data_offsets }]) => {
    const halves = new Uint16Array(Uint8Array.from(body.subarray(...data_offsets)).buffer);
    return [name, [dtype, ...halves]];
  });
  return { metadata, entries: new Map(entries) };
}

const FILE = encodeSafetensors(
  [
    [MARKUP, "F32", Float32Array.of(1, 257, 2 ** 17, 2 ** -30)],
    ["__proto__", "BF16", Uint16Array.of(0x3f80, 0xff80)],
    ["steps", "I16", Int16Array.of(7, 8)],
    ["layer.10", "F64", Float64Array.of(1e300, NaN)],
    ["layer.9", "F32", Float32Array.of(65530, 0)],
  ],
  { format: "pt" },
);

async function showNumber(text, format) {
  await visitor.type("#number", text);
  const [stored, outcome] = [await visitor.text(`#${format} .stored`), await visitor.text(`#${format} .tag`)];
  return { stored, outcome, ...(await visitor.facts(`#${format}`)) };
}

async function download(dtype, name = "tiny") {
  const path = join(site.scratch, `${name}.${dtype}.safetensors`);
  await visitor.click(`#downloads [value="${dtype}"]`);
  await visitor.waitForText("#status", new RegExp(`Converted: ${name}\\.${dtype}`));
  for (let tries = 0; tries < 600 && !existsSync(path); tries++) await sleep(50);
  return decodeSafetensors(readFileSync(path));
}

test("a number shows its bits, error and neighbours", async () => {
  await visitor.waitForText("#float16 .stored", /^1235$/);
  assert.deepEqual(await showNumber("257", "bfloat16"), {
    stored: "256", outcome: "rounded", Bits: "0x4380", Error: "-1", "Relative error": "0.389%", "Next below": "255", "Next above": "258",
  });
  const field = async (name) => (await visitor.texts(`#bfloat16 .bits .${name}`)).join("");
  assert.deepEqual([await field("sign"), await field("exponent"), await field("fraction")], ["0", "10000111", "0000000"]);
});

test("the edges of each format are named, with the right neighbours", async () => {
  const EDGES = [
    ["70000", "float16", ["Infinity", "overflows", "0x7c00", "65504", "none"]],
    ["-inf", "float16", ["-Infinity", "exact", "0xfc00", "none", "-65504"]],
    ["-1e-9", "float16", ["-0", "underflows", "0x8000", String(-(2 ** -24)), String(2 ** -24)]],
    ["6e-8", "float16", [String(2 ** -24), "subnormal", "0x0001", "0", String(2 ** -23)]],
    ["-2", "float32", ["-2", "exact", "0xc0000000", String(-2 - 2 ** -22), String(-2 + 2 ** -23)]],
  ];
  for (const [text, format, expected] of EDGES) {
    const shown = await showNumber(text, format);
    assert.deepEqual([shown.stored, shown.outcome, shown.Bits, shown["Next below"], shown["Next above"]], expected);
  }
  assert.equal((await showNumber("NaN", "bfloat16")).outcome, "not a number");
});

test("numbers are read as people write them, and judged as typed", async () => {
  const CASES = [
    ["65,504", "float16", "65504", "exact", "0"], ["1,000.5", "float16", "1000.5", "exact", "0"], ["0,5", "float8_e5m2", "0.5", "exact", "0"],
    ["1/3", "float8_e4m3fn", "0.34375", "rounded", "0.0104"], ["2^-14", "float16", String(2 ** -14), "exact", "0"], ["0x1.8p-1", "float16", "0.75", "exact", "0"],
    ["1e400", "float32", "Infinity", "overflows", "–"], ["1e-400", "float32", "0", "underflows", "under 1e-290"], ["500", "float8_e4m3fn", "NaN", "overflows", "–"],
    ["9007199254740993", "float32", "9007199254740992", "rounded", "-1"], ["257.00000000000000000001", "bfloat16", "258", "rounded", "1"],
  ];
  for (const [text, format, ...expected] of CASES) {
    const { stored, outcome, Error } = await showNumber(text, format);
    assert.deepEqual([stored, outcome, Error], expected, text);
  }
  await visitor.type("#number", "0,1");
  assert.equal(await visitor.text("#number-reading"), "Read as 0.1.");
});

test("text that is no number gets a hint, which goes once it is mended", async () => {
  await visitor.type("#number", "1.2.3");
  assert.match(await visitor.text("#number-error"), /Enter a number/);
  await visitor.click("#examples button");
  assert.equal(await visitor.text("#number-error"), "");
  assert.equal((await visitor.facts("#float16")).Bits, "0x2e66");
});

test("a dropped file shows each tensor's losses and histogram", async () => {
  await visitor.evaluate((bytes) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(bytes)], "tiny.safetensors"));
    document.getElementById("drop-zone").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  }, [...FILE]);
  await visitor.waitForText("#status", /holds 4 tensors\.\s+Left untouched: 1 array/);

  const names = () => visitor.texts("#tensor-rows button");
  assert.deepEqual(await names(), ["All tensors", "__proto__", MARKUP, "layer.9", "layer.10"]);
  assert.match(await visitor.text("#histogram-summary"), /of 7 values, leaving out 1 zero, 1 infinite and 1 NaN.* 57\.1% are out of range/);
  assert.deepEqual(await visitor.texts("#tensor-rows tr:nth-child(3) td"), ["50%", "1", "1", "9.31e-10"]);
  await visitor.click("#target :nth-child(2)");
  await visitor.click('#order [value="maxError"]');
  assert.deepEqual((await names()).slice(1, 3), ["layer.9", MARKUP]);
  assert.deepEqual(await visitor.texts("#tensor-rows tr:nth-child(3) td"), ["25%", "0", "0", "1"]);
  await visitor.click("#target :nth-child(1)");
  await visitor.click('#order [value="name"]');

  await visitor.click("#tensor-rows tr:nth-child(3) button");
  assert.equal(await visitor.text("#histogram-title"), MARKUP);
  assert.match(await visitor.text("#histogram-summary"), /50% are out of range/);
  const bars = await visitor.evaluate(() => [...document.querySelectorAll("#histogram > [title^='1 ']")].map((bar) => bar.title.split("^")[1]));
  assert.deepEqual(bars, ["-30", "0", "8", "17"]);
  await assertNoMarkupParsed(visitor);
});

test("the converted downloads hold the right bits, and everything else as it was", async () => {
  const expected = (dtype, first, second, wide, last) => ({
    metadata: { format: "pt" },
    entries: new Map([[MARKUP, [dtype, ...first]], ["__proto__", [dtype, ...second]], ["steps", ["I16", 7, 8]], ["layer.10", [dtype, ...wide]], ["layer.9", [dtype, last, 0]]]),
  });
  assert.deepEqual(await download("float16"), expected("F16", [0x3c00, 0x5c04, 0x7bff, 0], [0x3c00, 0xfc00], [0x7bff, 0x7e00], 0x7bff));
  assert.match(await visitor.text("#status"), /3 values clamped/);
  await visitor.click("#saturate");
  assert.deepEqual(await download("bfloat16"), expected("BF16", [0x3f80, 0x4380, 0x4800, 0x3080], [0x3f80, 0xff80], [0x7f80, 0x7fc0], 0x4780));
  assert.match(await visitor.text("#status"), /1 value made infinite/);
});

test("a broken file is refused, and a real checkpoint opens after it", async () => {
  const broken = join(site.scratch, "pointer.safetensors");
  writeFileSync(broken, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n");
  await visitor.pickFiles("#file", [broken]);
  await visitor.waitForText("#error", /LFS/);
  assert.deepEqual(await visitor.texts("#report"), []);

  await visitor.pickFiles("#file", site.hub.pathsOf(MINILM).slice(0, 1).concat(join(site.scratch, "tiny.float16.safetensors")));
  await visitor.waitForText("#status", /holds 103 tensors.*holds 4 tensors/);
  assert.equal(await visitor.evaluate(() => document.getElementById("saturate").checked), true);
});

test("the table's header never hides the row that has the focus", async () => {
  await visitor.evaluate(() => document.querySelector("#tensor-rows tr:last-child button").focus());
  const { shift, tab } = KEYS;
  const actions = [{ type: "keyDown", value: shift }, { type: "keyDown", value: tab }, { type: "keyUp", value: tab }, { type: "keyUp", value: shift }];
  for (let row = 0; row < 20; row++) {
    await visitor.command("POST", "/actions", { actions: [{ type: "key", id: "keyboard", actions }] });
    const clearance = await visitor.evaluate(() => document.activeElement.getBoundingClientRect().top - document.querySelector(".losses thead").getBoundingClientRect().bottom);
    assert.ok(clearance >= 0, `the header covers ${-clearance} pixels of the row`);
  }
});

test("a dropped folder is searched for its safetensors files", async () => {
  const folder = join(site.scratch, "checkpoint");
  mkdirSync(join(folder, "inner"), { recursive: true });
  for (const name of ["one.safetensors", "inner/two.safetensors", "config.json"]) writeFileSync(join(folder, name), FILE);
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await visitor.devtools("Input.dispatchDragEvent", { type, x: 20, y: 20, data: { items: [], files: [folder], dragOperationsMask: 1 } });
  }
  const status = await visitor.waitForText("#status", /one\.safetensors .* holds 4 tensors/);
  assert.deepEqual(status.match(/\w+\.(safetensors|json)/g).sort(), ["one.safetensors", "two.safetensors"]);
});

test("the made-up file shows both kinds of loss", async () => {
  await visitor.click("#sample");
  await visitor.waitForText("#status", /^sample\.safetensors .* holds 4 tensors\.$/);
  assert.equal((await visitor.texts("#tensor-rows tr:first-child td.failed")).length, 2);
});

test("a q8 download holds the matrices as integers, and a phone shows each name with its figures", async () => {
  const { entries, metadata } = await download("q8", "sample");
  assert.deepEqual(["layer.weight", "layer.weight.scales", "norm.weight"].map((name) => entries.get(name)[0]), ["I8", "F32", "F32"]);
  assert.equal(JSON.parse(metadata["halfmat.quantized"]).type, "q8");
  await visitor.devtools("Emulation.setDeviceMetricsOverride", { width: 320, height: 640, deviceScaleFactor: 1, mobile: false });
  assert.equal(await visitor.evaluate(() => [...document.querySelectorAll(".table-scroll")].map((box) => box.scrollWidth - box.clientWidth)[0]), 0);
});
