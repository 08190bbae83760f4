// What only Node offers: paths, and a garbage collector on request.
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { init, loadSafetensors, memory, tensor } from "halfmat";
import { equal } from "../suite/kit/assert.js";
import { expectLoaded, expectRefused, randomEntry, writeFile } from "../suite/kit/files.js";
import { seeded } from "../suite/kit/random.js";
import { expectValues } from "../suite/kit/tensors.js";

export default {
  async "a string without a scheme is a path"() {
    await init();
    const entries = [randomEntry(seeded(1), "w", "BF16", [1001, 999])];
    const name = "my #1 model.safetensors";
    writeFileSync(name, writeFile(entries));
    for (const source of [name, resolve(name), pathToFileURL(name), pathToFileURL(name).href]) await expectLoaded(await loadSafetensors(source), entries);
    await expectRefused("missing.safetensors", undefined, "load-failed", "missing.safetensors");
    await expectRefused(".", undefined, "load-failed");
  },

  async "an index loads all its shards, with one progress count"() {
    await init();
    const entries = ["a", "b", "c"].map((name, i) => randomEntry(seeded(i), name, "F16", [700_000]));
    const writeIndex = (weight_map) => (writeFileSync("m.safetensors.index.json", JSON.stringify({ metadata: { total_size: 4_200_000 }, weight_map })), "m.safetensors.index.json");
    writeFileSync("m #1.safetensors", writeFile(entries.slice(0, 2)));
    writeFileSync("m #2.safetensors", writeFile(entries.slice(2)));
    const index = writeIndex({ a: "m #1.safetensors", b: "m #1.safetensors", c: "m #2.safetensors" });
    for (const source of [index, pathToFileURL(index)]) {
      const calls = [];
      await expectLoaded(await loadSafetensors(source, { onProgress: (...call) => calls.push(call) }), entries);
      equal(calls.map(([loaded, total], i) => loaded > (calls[i - 1]?.[0] ?? 0) && total >= 4_200_000 && total < 4_201_000 && (loaded === total) === (i === calls.length - 1)), calls.map(() => true));
    }
    await expectRefused(writeIndex({ a: "m #1.safetensors", d: "m #2.safetensors" }), undefined, "invalid-file", '"d"');
    await expectRefused(writeIndex({ a: "m #1.safetensors", c: "missing.safetensors" }), undefined, "load-failed", "missing");
    await expectRefused(writeIndex({ a: "../m #1.safetensors" }), undefined, "invalid-file", "beside");
  },

  async "garbage collection frees forgotten tensors, and no others"() {
    await init();
    const view = (() => tensor([1, 2, 3]).slice(0, 1))();
    for (let i = 0; i < 100; i++) tensor([i]);
    for (let tries = 0; tries < 200 && memory().tensors > 1; tries++) await sleep(10, globalThis.gc());
    equal(memory(), { tensors: 1, bytes: 12 });
    expectValues(view, [2, 3]);
  },
};
