// Thousands of calls leave wasm memory and the GPU's buffers as they were.
import { add, cast, init, matmul, memory, softmax, tensor, tidy } from "halfmat";
import { override } from "../suite/kit/adapter.js";
import { equal, ok, throws } from "../suite/kit/assert.js";
import { range } from "../suite/kit/random.js";
import { expectValues, filled } from "../suite/kit/tensors.js";
import { watchWasmMemory } from "../suite/kit/wasm-memory.js";

/** Returns a function that gives the bytes in buffers that were made and not destroyed. */
function watchGpuBuffers() {
  const live = new Set();
  const [{ createBuffer }, { destroy }] = [GPUDevice.prototype, GPUBuffer.prototype];
  override(GPUDevice.prototype, "createBuffer", function (descriptor) {
    const buffer = createBuffer.call(this, descriptor);
    live.add(buffer);
    return buffer;
  });
  override(GPUBuffer.prototype, "destroy", function () {
    live.delete(this);
    destroy.call(this);
  });
  return () => [...live].reduce((sum, { size }) => sum + size, 0);
}

export default {
  async "5,000 calls keep memory flat"({ device }) {
    const sizes = [watchWasmMemory(), ...(device === "webgpu" ? [watchGpuBuffers()] : [])];
    equal((await init({ device })).device, device);
    const weight = filled([64, 64], 1, "bfloat16");
    const input = new Float32Array(8 * 64).fill(1);
    // Five calls that succeed, and one that fails.
    const step = (i) => tidy(() => {
      const rows = 1 + (i % 8);
      const x = tensor(input.subarray(0, rows * 64), { shape: [rows, 64] });
      throws(() => matmul(weight, x.reshape([-1, 1, 1])), "shape-mismatch");
      return expectValues(cast(softmax(add(matmul(x, weight), i)), "float16"), new Float32Array(rows * 64).fill(1 / 64));
    });
    const run = async (batches) => {
      for (let batch = 0; batch < batches; batch++) await Promise.all(range(40).map(step));
    };
    await run(5);
    const [counted, before] = [memory(), sizes.map((size) => size())];
    await run(25);
    equal(memory(), counted);
    sizes.forEach((size, i) => ok(size() <= before[i], `${["wasm memory", "GPU buffers"][i]} grew from ${before[i]} to ${size()} bytes`));
  },
};
