// GPU requests where no GPU is open.
import { init, tensor, zeros } from "halfmat";
import { equal, rejects, throws } from "../kit/assert.js";
import { expectWorking, own } from "../kit/tensors.js";

export default {
  "a GPU tensor cannot be made or viewed"() {
    const codes = ["unsupported", "not-initialized"];
    throws(() => zeros([1], { device: "webgpu" }), codes, "webgpu");
    rejects(() => own(tensor([1])).to("webgpu"), codes, "webgpu");
    throws(() => tensor([1]).gpuView(), ["invalid-argument", "unsupported"], "gpuView");
  },

  async "asking for the GPU is refused, and wasm goes on"({ threads }) {
    await rejects(() => init({ device: "webgpu" }), "unsupported", "init");
    const info = await init();
    equal([info.device, info.threads, info.gpuDevice], ["wasm", threads, undefined]);
    expectWorking();
  },
};
