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

  async "garbage collection frees forgotten tensors, and no others"() {
    await init();
    const view = (() => tensor([1, 2, 3]).slice(0, 1))();
    for (let i = 0; i < 100; i++) tensor([i]);
    for (let tries = 0; tries < 200 && memory().tensors > 1; tries++) await sleep(10, globalThis.gc());
    equal(memory(), { tensors: 1, bytes: 12 });
    expectValues(view, [2, 3]);
  },
};
