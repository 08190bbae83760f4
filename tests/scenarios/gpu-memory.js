// The GPU fails to allocate. A real failure gives an invalid buffer and an error of the kind "out-of-memory"; here
// the buffer is really invalid, and the validation error that it raises is handed to the library as that kind.
import { add, init, memory, neg, tensor, zeros } from "halfmat";
import { override } from "../suite/kit/adapter.js";
import { equal, isFailure, ok, rejects, sameElements } from "../suite/kit/assert.js";
import { expectRefused, randomEntry, writeFile } from "../suite/kit/files.js";
import { seeded } from "../suite/kit/random.js";
import { disposeOwned, expectValues, expectWorking, filled, own } from "../suite/kit/tensors.js";

const [FULL, LARGE] = ["out-of-memory", 300_000];

/** Returns a function that sets which buffers fail, by a test of their descriptor. */
function patchAllocation() {
  const { createBuffer, pushErrorScope, popErrorScope } = GPUDevice.prototype;
  const scopes = [];
  let fails = () => false;
  override(GPUDevice.prototype, "pushErrorScope", function (filter) {
    scopes.push({ filter });
    return pushErrorScope.call(this, filter);
  });
  override(GPUDevice.prototype, "popErrorScope", function () {
    const { error } = scopes.pop();
    return popErrorScope.call(this).then((real) => error ?? real);
  });
  override(GPUDevice.prototype, "createBuffer", function (descriptor) {
    if (!fails(descriptor)) return createBuffer.call(this, descriptor);
    const error = new GPUOutOfMemoryError("Not enough memory left.");
    const scope = scopes.findLast(({ filter }) => filter === FULL);
    if (scope) scope.error ??= error;
    else setTimeout(() => this.dispatchEvent(new GPUUncapturedErrorEvent("uncapturederror", { error })));
    pushErrorScope.call(this, "validation");
    const invalid = createBuffer.call(this, { ...descriptor, usage: descriptor.usage | GPUBufferUsage.MAP_READ | GPUBufferUsage.MAP_WRITE });
    popErrorScope.call(this);
    return invalid;
  });
  return (test) => (fails = test);
}

const large = ({ size }) => size >= 2 * LARGE;

const scenario = (run) => async () => {
  const failWhen = patchAllocation();
  equal((await init({ device: "webgpu", threads: 1 })).device, "webgpu");
  const earlier = own(tensor([1, 2, 3]));
  await expectValues(earlier, [1, 2, 3]);
  await run(failWhen, earlier);
  failWhen(() => false);
  await expectValues(own(neg(earlier)), [-1, -2, -3]);
  await expectValues(own(add(own(filled([LARGE], 1)), 1)), new Float32Array(LARGE).fill(2));
  await expectWorking();
  disposeOwned();
  equal(memory(), { tensors: 0, bytes: 0 });
};

const storageOnly = (descriptor) => large(descriptor) && descriptor.usage & GPUBufferUsage.STORAGE;

export default {
  "an upload or zeros fails": scenario(async (failWhen) => {
    failWhen(storageOnly);
    await rejects(() => own(filled([LARGE], 1)).data(), FULL);
    await rejects(() => own(own(zeros([LARGE])).slice(0, 0, 2)).data(), FULL);
  }),

  "a result fails, and spoils what is computed from it": scenario(async (failWhen, earlier) => {
    const [column, out] = [own(filled([LARGE / 3, 1], 1)), own(tensor([9, 9, 9]))];
    await column.data();
    failWhen(storageOnly);
    const spoiled = own(add(column, earlier));
    const bystander = own(neg(earlier));
    neg(own(own(spoiled.slice(0, 0, 1)).reshape([3])), { out });
    const derived = own(add(out, 1));
    for (const x of [derived, out, spoiled]) await rejects(() => x.data(), FULL);
    await rejects(() => own(neg(out)).data(), FULL);
    // It shared a submission with the failure, so it may be spoiled, but it may not be wrong.
    await (async () => bystander.data())().then((values) => sameElements(values, [-1, -2, -3]), (error) => isFailure(error, FULL));
  }),

  "the buffer for a read fails": scenario(async (failWhen) => {
    const x = own(filled([LARGE], 5));
    let failures = 0;
    failWhen((descriptor) => large(descriptor) && descriptor.usage & GPUBufferUsage.MAP_READ && ++failures);
    await rejects(() => x.data(), FULL);
    ok(failures > 0);
  }),

  "a load fails": scenario(async (failWhen) => {
    failWhen(storageOnly);
    await expectRefused(writeFile([[2], [LARGE], [2]].map((shape, i) => randomEntry(seeded(i), `w${i}`, "F32", shape))), undefined, FULL);
  }),
};
