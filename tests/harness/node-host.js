// A Node process that calls exported functions for its parent, with Dawn as its WebGPU if asked.
import { poseAsBasic } from "../suite/kit/adapter.js";

if (process.argv.includes("--dawn")) {
  const { create, globals } = await import("webgpu");
  // The recipe in docs/guides/webgpu.md.
  Object.assign(globalThis, globals);
  navigator.gpu = create([]);
}
if (process.argv.includes("--basic")) {
  await poseAsBasic();
  // Safari before 18.2 has neither, and every engine that the tests run has both.
  delete globalThis.Float16Array;
  delete Math.f16round;
}

process.on("disconnect", () => process.exit());
process.on("message", async ({ module, name, args }) => {
  try {
    process.send({ result: await (await import(module))[name](...args) });
  } catch (error) {
    process.send({ failure: error?.stack ?? String(error) });
  }
});
process.send({});
