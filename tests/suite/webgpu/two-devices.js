// The GPU beside wasm, and beside the caller's own WebGPU code.
import { add, concat, init, loadSafetensors, matmul, neg, tensor, zeros } from "halfmat";
import { equal, ok, sameElements, throws } from "../kit/assert.js";
import { expectLoaded, randomEntry, writeFile } from "../kit/files.js";
import { HALVES, allPatterns } from "../kit/floats.js";
import { seeded } from "../kit/random.js";
import { expectValues, expectWorking, own } from "../kit/tensors.js";

const DOUBLE = `
  @group(0) @binding(0) var<storage, read_write> values: array<f32>;
  override first: u32;
  @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) { values[first + id.x] *= 2; }`;

/** Doubles the float32 values of a `gpuView` in a pass of our own. */
function double(device, { buffer, byteOffset, byteLength }) {
  const pipeline = device.createComputePipeline({ layout: "auto", compute: { module: device.createShaderModule({ code: DOUBLE }), constants: { first: byteOffset / 4 } } });
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries: [{ binding: 0, resource: { buffer } }] }));
  pass.dispatchWorkgroups(byteLength / 4);
  pass.end();
  device.queue.submit([encoder.finish()]);
}

export default {
  async "wasm is usable beside the GPU"() {
    expectWorking({ device: "wasm" });
    equal(own(add(own(zeros([1], { device: "wasm" })), 1)).device, "wasm");
    const entries = [randomEntry(seeded(1), "w", "F16", [3])];
    const loaded = await loadSafetensors(writeFile(entries), { device: "wasm" });
    equal(loaded.tensors.w.device, "wasm");
    await expectLoaded(loaded, entries);
  },

  async "to moves every bit, of views too"() {
    for (const from of HALVES) {
      const there = own(await own(own(tensor(allPatterns(), { from })).slice(0, 1)).to("wasm"));
      const back = own(await there.to("webgpu"));
      equal([there.device, there.dtype, back.device, back.dtype], ["wasm", from, "webgpu", from]);
      sameElements(await back.bits(), allPatterns().subarray(1));
    }
    const moved = own(await own(own(tensor([[1, 2, 3], [4, 5, 6]], { device: "wasm" })).transpose()).to("webgpu"));
    equal(moved.shape, [3, 2]);
    expectValues(moved, [1, 4, 2, 5, 3, 6]);
  },

  "operands and out share one device"() {
    const [gpu, cpu] = [zeros([2, 2]), zeros([2, 2], { device: "wasm" })];
    const calls = [
      () => add(gpu, cpu), () => matmul(cpu, gpu), () => neg(gpu, { out: cpu }), () => concat([gpu, cpu], { axis: 0 }),
      () => matmul(gpu, gpu, { bias: zeros([2], { device: "wasm" }) }), () => tensor([[1, 2], [3, 4]], { out: gpu, device: "wasm" }),
    ];
    for (const call of calls) throws(call, "invalid-argument", "wasm", "webgpu");
    expectValues(tensor([[1, 2], [3, 4]], { out: cpu }), [1, 2, 3, 4]);
  },

  async "gpuView submits pending work and shares the buffer"() {
    const { gpuDevice } = await init();
    const x = own(add(own(tensor([1, 2, 3, 4, 5])), 10));
    const view = own(x.slice(0, 1, 4)).gpuView();
    ok(view.buffer instanceof GPUBuffer);
    equal([view.byteOffset - x.gpuView().byteOffset, view.byteLength], [4, 12]);
    double(gpuDevice, view);
    expectValues(own(neg(x)), [-11, -24, -26, -28, -15]);
  },

  "gpuView needs a contiguous tensor"() {
    throws(() => zeros([2, 3]).transpose().gpuView(), "invalid-argument", "gpuView", /contiguous|strided/);
  },
};
