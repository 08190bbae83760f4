// The GPU device is lost at each stage of the work.
import { add, init, loadSafetensors, matmul, memory, saveSafetensors, tensor, topk, zeros } from "halfmat";
import { casesFor, equal, isFailure, ok, rejects, sameElements } from "../suite/kit/assert.js";
import { expectRefused, randomEntry, streamOf, writeFile } from "../suite/kit/files.js";
import { range, seeded } from "../suite/kit/random.js";
import { disposeOwned, expectValues, expectWorking, own } from "../suite/kit/tensors.js";

const LOST = "device-lost";

/** Each is given a live tensor of [1, 2, 3], and a function that loses the device and resolves once that is known. */
const STAGES = {
  "before an upload": (_, lose) => (lose(), rejects(() => own(tensor([4, 5])).data(), LOST)),
  "after an upload": (x, lose) => (lose(), rejects(() => x.data(), LOST)),
  "with work pending"(x, lose) {
    const result = own(matmul(own(add(x, 1)), x));
    lose();
    return rejects(() => result.bits(), LOST);
  },
  "during reads"(x, lose) {
    const reads = [...range(8).map(() => own(add(x, 1)).data()), x.bits(), topk(x, 1), x.to("wasm"), saveSafetensors({ tensors: { x } })];
    lose();
    return Promise.all(reads.map((read) => rejects(() => read, LOST)));
  },
  async "as a read completes"(x, lose) {
    const [first, ...rest] = range(4).map(() => own(add(x, 1)).data());
    const settled = rest.map((read) => read.then((values) => sameElements(values, [2, 3, 4]), (error) => isFailure(error, LOST)));
    await first;
    await Promise.all([lose(), ...settled]);
  },
  async "during a load"(_, lose) {
    const file = writeFile(range(4).map((i) => randomEntry(seeded(i), `w${i}`, "F16", [500])));
    let chunks = 0;
    const source = streamOf(file, () => 700).pipeThrough(new TransformStream({
      async transform(chunk, controller) {
        if (++chunks === 4) await lose();
        controller.enqueue(chunk);
      },
    }));
    await expectRefused(source, undefined, LOST);
  },
  async "while idle"(x, lose) {
    await lose();
    for (const call of [() => own(add(x, 1)).data(), () => own(zeros([3])).data(), () => loadSafetensors(writeFile([randomEntry(seeded(1), "w", "F32", [1])]))]) {
      await rejects(call, LOST, "init");
    }
  },
};

export default casesFor(Object.entries(STAGES), ([stage]) => `${stage}, then init again`, ([, run]) => async () => {
  const { gpuDevice } = await init({ device: "webgpu", threads: 1 });
  const [old, onWasm] = [own(tensor([1, 2, 3])), own(tensor([7], { device: "wasm" }))];
  await run(old, () => (gpuDevice.destroy(), gpuDevice.lost));

  const info = await init();
  ok(info.device === "webgpu" && info.gpuDevice !== gpuDevice, "a new GPU device is opened");
  await rejects(() => old.data(), LOST);
  await rejects(() => add(own(tensor([1])), old), LOST);
  await expectValues(onWasm, [7]);
  disposeOwned();
  await expectWorking();
  equal(memory(), { tensors: 0, bytes: 0 });
});
