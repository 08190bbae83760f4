// The choice of device where there is a software adapter, which some cases dress as another kind.
import { init, neg, tensor, zeros } from "halfmat";
import { override, patchAdapter, poseAsHardware } from "../suite/kit/adapter.js";
import { equal, ok, rejects } from "../suite/kit/assert.js";
import { expectValues, expectWorking } from "../suite/kit/tensors.js";

async function expectChoice(options, device, reason) {
  const info = await init(options);
  equal([info.device, zeros([1]).device], [device, device], info.reason);
  ok(reason.test(info.reason), `"${info.reason}" does not match ${reason}`);
  if (device === "wasm") equal(info.halfType, "bfloat16");
  else ok(info.gpuDevice instanceof GPUDevice);
  await expectWorking();
  return info;
}

export default {
  "a software adapter gives wasm": ({ shaderF16 }) => expectChoice({}, "wasm", shaderF16 ? /software/i : /software|shader-f16/i),

  async "a hardware adapter gives the GPU only with shader-f16"({ shaderF16 }) {
    poseAsHardware();
    const info = await expectChoice({}, shaderF16 ? "webgpu" : "wasm", /f16/);
    equal([info.shaderF16, info.halfType], [shaderF16, shaderF16 ? "float16" : "bfloat16"]);
  },

  async "a GPU that gets a known answer wrong gives wasm"({ shaderF16 }) {
    poseAsHardware();
    override(GPUComputePassEncoder.prototype, "dispatchWorkgroups", () => {});
    await expectChoice({}, "wasm", shaderF16 ? /check|answer/ : /shader-f16/);
  },

  async "a GPU that runs only the first workgroup of one kernel is refused"() {
    const { dispatchWorkgroups } = GPUComputePassEncoder.prototype;
    for (const faulty of [0, 1, 2]) {
      let count = 0;
      override(GPUComputePassEncoder.prototype, "dispatchWorkgroups", function (...size) {
        dispatchWorkgroups.apply(this, count++ % 3 === faulty ? [1] : size);
      });
      await rejects(() => init({ device: "webgpu" }), "unsupported", "known-answer");
      equal(count, 6);
    }
  },

  async "limits that the browser does not know are not asked for"() {
    patchAdapter((adapter) => {
      const [limits, request] = [{}, adapter.requestDevice.bind(adapter)];
      for (const name in adapter.limits) if (!/Stage$|PlusVertex/.test(name) || /PerShader/.test(name)) limits[name] = adapter.limits[name];
      override(adapter, "limits", limits);
      override(adapter, "requestDevice", async (descriptor) => {
        for (const name in descriptor.requiredLimits) if (!(name in limits)) throw new DOMException(`unknown limit ${name}`, "OperationError");
        return request(descriptor);
      });
    });
    await expectChoice({ device: "webgpu" }, "webgpu", /asked for/);
  },

  async "an adapter that gives no device gives wasm"() {
    poseAsHardware();
    patchAdapter((adapter) => override(adapter, "requestDevice", () => Promise.reject(new DOMException("no device", "OperationError"))));
    await expectChoice({}, "wasm", /GPU|adapter/);
    await rejects(() => init({ device: "webgpu" }), "unsupported", "init");
  },

  async "a request for an adapter that fails gives wasm"() {
    patchAdapter(() => Promise.reject(new Error("blocked")));
    await expectChoice({}, "wasm", /GPU|adapter/);
    await rejects(() => init({ device: "webgpu" }), "unsupported", "init");
  },

  async "deterministic means wasm"() {
    poseAsHardware();
    ok((await expectChoice({ deterministic: true }, "wasm", /deterministic/)).deterministic);
  },

  async "webgpu takes any adapter, and asks for its limits"({ shaderF16 }) {
    const { limits } = await navigator.gpu.requestAdapter();
    const info = await expectChoice({ device: "webgpu" }, "webgpu", /webgpu/i);
    equal([info.shaderF16, info.gpuDevice.features.has("shader-f16")], [shaderF16, shaderF16]);
    const bindable = Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize);
    ok(info.maxTensorBytes <= bindable && info.maxTensorBytes > Math.min(bindable, 2 ** 31) - 2 ** 20, `${info.maxTensorBytes} of ${bindable}`);
  },

  async "later and concurrent calls change the default and keep both devices' tensors"() {
    await init({ device: "wasm" });
    const onWasm = tensor([1]);
    const [first, second] = await Promise.all([init({ device: "webgpu" }), init({ device: "webgpu" })]);
    const onGpu = tensor([2]);
    ok(first.gpuDevice === second.gpuDevice && (await init()).gpuDevice === first.gpuDevice, "one GPU device is opened");
    await expectChoice({ device: "wasm" }, "wasm", /wasm/i);
    equal([neg(onWasm).device, neg(onGpu).device], ["wasm", "webgpu"]);
    expectValues(neg(onWasm), [-1]);
    expectValues(neg(onGpu), [-2]);
  },
};
