// Each WebGPU method that the library calls throws, rejects or stays silent: at the start, and after a good one.
import { add, init, matmul, memory, tensor, tidy, zeros } from "halfmat";
import { override, poseAsHardware } from "../suite/kit/adapter.js";
import { casesFor, equal, ok, rejects, throws } from "../suite/kit/assert.js";
import { expectValues, expectWorking } from "../suite/kit/tensors.js";

const METHODS = {
  GPU: ["requestAdapter"],
  GPUAdapter: ["requestDevice"],
  GPUDevice: ["createBuffer", "createBindGroupLayout", "createPipelineLayout", "createShaderModule", "createComputePipeline", "createBindGroup", "createCommandEncoder", "pushErrorScope", "popErrorScope"],
  GPUQueue: ["writeBuffer", "submit"],
  GPUCommandEncoder: ["beginComputePass", "copyBufferToBuffer", "finish"],
  GPUComputePassEncoder: ["setPipeline", "setBindGroup", "dispatchWorkgroups", "end"],
  GPUBuffer: ["mapAsync", "getMappedRange", "unmap"],
};
const ALL = Object.entries(METHODS).flatMap(([owner, names]) => names.map((name) => [owner, name]));
const among = (...names) => ALL.filter(([, name]) => names.includes(name));
const AFTER_START = ALL.slice(2);

const FAULTS = {
  throws: () => {
    throw new TypeError("the driver is broken");
  },
  rejects: () => Promise.reject(new DOMException("the driver is broken", "OperationError")),
  "stays silent": () => new Promise(() => {}),
};

/** Returns a function that mends the method, and tells whether it was called. */
function breakMethod([owner, name], fault) {
  const { prototype } = globalThis[owner];
  const [original, wasOwn] = [prototype[name], owner === "GPU" && Object.getOwnPropertyDescriptor(navigator.gpu, name)];
  let calls = 0;
  override(wasOwn ? navigator.gpu : prototype, name, () => (calls++, FAULTS[fault]()));
  return () => (override(wasOwn ? navigator.gpu : prototype, name, wasOwn ? wasOwn.value : original), calls > 0);
}

/** Under `auto` only an adapter with shader-f16 gets as far as the fault. */
async function expectStartOnWasm(method, fault, shaderF16) {
  const mend = breakMethod(method, fault);
  const first = shaderF16 ? init({ device: "auto" }) : rejects(() => init({ device: "webgpu" }), "unsupported", "GPU");
  const second = await init({ device: "wasm" });
  if (shaderF16) ok((await first).device === "wasm" && /GPU/.test((await first).reason), `${method}: ${(await first).reason}`);
  await first;
  equal(second.device, "wasm");
  await expectWorking();
  ok(mend(), `${method} was never called`);
}

/** Work that needs a new buffer, layout, pipeline and bind group. */
const freshWork = () => tidy(() => matmul(tensor([[1, 2, 3]]), zeros([3, 5000]), { bias: zeros([5000]), gate: zeros([1, 5000]) }).data());

async function expectLoss(method, fault) {
  const { gpuDevice } = await init({ device: "webgpu" });
  const [old, onWasm] = [tensor([1]), tensor([7], { device: "wasm" })];
  const mend = breakMethod(method, fault);
  // A failure to unmap comes after its own read has the values.
  await rejects(async () => (await freshWork(), freshWork()), "device-lost");
  ok(mend(), `${method} was never called`);
  throws(() => add(old, 1), "device-lost");
  await expectValues(onWasm, [7]);
  await expectWorking({ device: "wasm" });
  for (const x of [old, onWasm]) x.dispose();
  equal(memory(), { tensors: 0, bytes: 0 });
  await gpuDevice.lost;
}

const atStart = (methods, fault) => async ({ shaderF16 }) => {
  poseAsHardware();
  for (const method of methods) await expectStartOnWasm(method, fault, shaderF16);
  equal((await init({ device: "webgpu" })).device, "webgpu");
  await expectWorking();
};

const later = (methods, fault) => async () => {
  for (const method of methods) await expectLoss(method, fault);
  await init();
  await expectWorking();
};

export default {
  "each method throws at the start": atStart(ALL, "throws"),
  "each promise rejects at the start": atStart(among("requestAdapter", "requestDevice", "popErrorScope", "mapAsync"), "rejects"),
  "each method throws later": later(AFTER_START, "throws"),
  "each promise rejects later": later(among("popErrorScope", "mapAsync"), "rejects"),

  // These take real seconds, so each engine has its own half of them.
  ...casesFor([["requestAdapter", "requestDevice"], ["mapAsync", "popErrorScope"]], (names) => `${names.join(" or ")} stays silent at the start`, (names) => (context) =>
    atStart(among(names[Number(!context.shaderF16)]), "stays silent")(context)),
  "mapAsync or popErrorScope stays silent later": ({ shaderF16 }) => later(among(shaderF16 ? "popErrorScope" : "mapAsync"), "stays silent")(),

  async "a pipeline that the driver failed to compile is tried again"() {
    await init({ device: "webgpu" });
    const { createComputePipeline, pushErrorScope, popErrorScope } = GPUDevice.prototype;
    const scopes = [];
    let failures = 1;
    override(GPUDevice.prototype, "pushErrorScope", function (filter) {
      scopes.push({ filter });
      pushErrorScope.call(this, filter);
    });
    override(GPUDevice.prototype, "popErrorScope", function () {
      const { error } = scopes.pop();
      return popErrorScope.call(this).then((real) => error ?? real);
    });
    override(GPUDevice.prototype, "createComputePipeline", function (descriptor) {
      if (failures-- > 0) scopes.findLast(({ filter }) => filter === "internal").error = new GPUInternalError("the compiler crashed");
      return createComputePipeline.call(this, descriptor);
    });
    await rejects(() => tidy(() => add(1, 2).data()), "unsupported", "the compiler crashed");
    await tidy(() => expectValues(add(1, 2), [3]));
  },
};
