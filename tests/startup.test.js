// Importing, `init` and the choice of device, each case in a new page or process.
import assert from "node:assert/strict";
import { engineTest, runScenarios } from "./harness/cases.js";

for (const name of ["node", "chromium", "webkit"]) {
  engineTest(name, "start-up without an adapter", async (t, engine) => {
    await t.test("importing has no side effects", async () => {
      assert.deepEqual(await engine.call("scenarios/import.js", "sideEffects"), { init: "function", effects: [] });
    });
    await runScenarios(t, engine, "scenarios/startup.js");
    if (name === "node") await runScenarios(t, engine, "scenarios/node.js");
  });
}

for (const [name, shaderF16] of [["firefox-webgpu", true], ["chromium-webgpu", false]]) {
  engineTest(name, "the choice of device", (t, engine) => runScenarios(t, engine, "scenarios/device-choice.js", { shaderF16 }));
}
