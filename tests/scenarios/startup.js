// Start-up where there is no GPU adapter.
import * as halfmat from "halfmat";
import { equal, ok, rejects, throws } from "../suite/kit/assert.js";
import { writeFile } from "../suite/kit/files.js";
import { expectValues, expectWorking } from "../suite/kit/tensors.js";

const { cast, finfo, init, loadSafetensors, neg, tensor, zeros } = halfmat;

export default {
  async "everything but finfo needs init"() {
    equal(finfo("float16").max, 65504);
    const calls = [
      () => cast([1], "float16"), () => halfmat.inspect([1], "float16"), () => halfmat.f16round(1), () => halfmat.bf16round(1),
      () => tensor([1]), () => zeros([1]), () => halfmat.memory(), () => halfmat.add(1, 2),
    ];
    for (const call of calls) throws(call, "not-initialized", "init");
    await rejects(() => loadSafetensors(writeFile([])), "not-initialized", "init");
    const starting = init();
    throws(() => zeros([1]), "not-initialized");
    await starting;
    expectWorking();
  },

  async "auto picks wasm, and says why"() {
    const info = await init();
    equal([info.device, info.halfType, info.shaderF16, info.deterministic, info.gpuDevice], ["wasm", "bfloat16", false, false, undefined]);
    ok(/WebGPU|adapter/.test(info.reason) && /thread/.test(info.reason), info.reason);
    ok(info.maxTensorBytes > 2 ** 31 - 2 ** 20 && info.maxTensorBytes <= 2 ** 31, `maxTensorBytes is ${info.maxTensorBytes}`);
    const cores = globalThis.navigator?.hardwareConcurrency ?? Infinity;
    ok(info.threads >= 1 && info.threads <= cores, `${info.threads} threads on ${cores} cores`);
    expectWorking();
  },

  async "a first init that is refused does not spoil the next"() {
    await rejects(() => init({ device: "webgpu" }), "unsupported", "init");
    await rejects(() => init({ threads: 0 }), "invalid-argument");
    equal((await init()).device, "wasm");
    expectWorking();
  },

  async "concurrent calls share one instance"() {
    const first = init({ threads: 2 }).then((info) => [info, tensor([1, 2])]);
    const [[info, x], second, third] = await Promise.all([first, init(), init({ device: "wasm" })]);
    equal([info.threads, second.threads, third.threads], [2, 2, 2]);
    expectValues(neg(x), [-1, -2]);
  },

  async "later calls keep live tensors and omitted options"() {
    await init({ threads: 3 });
    const x = tensor([1, 2]);
    const steps = [[{ threads: 1 }, 1, false], [{}, 1, false], [{ deterministic: true }, 1, true], [{ threads: 2 }, 2, true], [{ threads: 8 }, 3, true], [undefined, 3, true]];
    for (const [options, threads, deterministic] of steps) {
      const info = await init(options);
      equal([info.threads, info.deterministic], [threads, deterministic], JSON.stringify(options));
      expectValues(neg(x), [-1, -2]);
    }
  },

  async "wasmBaseUrl names the folder of the builds"({ origin }) {
    await rejects(() => init({ wasmBaseUrl: `${origin}/elsewhere/` }), "load-failed", "/elsewhere/");
    equal((await init({ wasmBaseUrl: new URL("/node_modules/halfmat/dist/", origin), threads: 2 })).threads, 2);
    expectWorking();
  },
};
