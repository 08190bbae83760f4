// halfmat/models on tiny checkpoints, on both devices.
import { engineTest, runScenarios } from "./harness/cases.js";

for (const [name, device] of Object.entries({ node: "wasm", webkit: "wasm", "node-dawn": "webgpu" })) {
  engineTest(name, "models", (t, engine) => runScenarios(t, engine, "scenarios/models.js", { device }));
}
