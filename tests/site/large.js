// The site with its larger models and a very large file, which take too long for `npm test`.
import assert from "node:assert/strict";
import { existsSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { MULTILINGUAL, SMOLLM2_360M } from "../../scripts/lib/models.js";
import { expectModelOn, startSession } from "./support/session.js";
import { KEYS } from "./support/visitor.js";

const { site, visitor } = await startSession([SMOLLM2_360M, MULTILINGUAL]);

async function openWith(page, { repository }) {
  await visitor.open(site.urlOf(page));
  await visitor.click(`#model [value="${repository}"]`);
  await visitor.click("#load");
  await expectModelOn(visitor, /^wasm/);
}

test("Chat answers with the larger SmolLM2", async () => {
  await openWith("chat", SMOLLM2_360M);
  await visitor.sendKeys("#temperature", KEYS.home);
  await visitor.type("#message", `What is the capital of France?${KEYS.enter}`);
  await visitor.waitForText(".bubble:last-child .body", /Paris/);
});

test("Search ranks a Thai query with the multilingual model", async () => {
  await openWith("search", MULTILINGUAL);
  await visitor.waitForText("#status", /^Ranked 7/);
  await visitor.paste("#lines", "The stock market fell.\nA cat sits on the mat.");
  await visitor.paste("#query", "แมวนั่งอยู่บนเสื่อ");
  await visitor.click("#search");
  await visitor.waitForText("#status", /^Ranked 2/);
  assert.equal(await visitor.text("#results li:first-child .label"), "A cat sits on the mat.");
});

test("Precision reads a file of 5 GB, and downloads it converted", async () => {
  const [count, bytes, path] = [80, 2 ** 26, join(site.scratch, "large.safetensors")];
  const entry = (index) => [`layer.${index}`, { dtype: "F32", shape: [4096, 4096], data_offsets: [index * bytes, (index + 1) * bytes] }];
  const header = Buffer.from(JSON.stringify(Object.fromEntries(Array.from({ length: count }, (_, index) => entry(index)))));
  writeFileSync(path, Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer), header]));
  truncateSync(path, 8 + header.length + count * bytes);

  await visitor.devtools("Browser.setDownloadBehavior", { behavior: "allow", downloadPath: site.scratch });
  await visitor.open(site.urlOf("precision"));
  await visitor.pickFiles("#file", [path]);
  await visitor.waitForText("#status", /holds 80 tensors/);
  await visitor.click('#downloads [value="float16"]');
  await visitor.waitForText("#status", /^Converted/);
  const converted = join(site.scratch, "large.float16.safetensors");
  for (let tries = 0; tries < 1200 && !existsSync(converted); tries++) await sleep(100);
  assert.equal(Math.floor(statSync(converted).size / (bytes / 2)), count);
});
