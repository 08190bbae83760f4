// A thread fails in the middle of a job.
import { init, matmul, memory, tidy } from "halfmat";
import { equal, ok, sameElements, throws } from "../suite/kit/assert.js";
import { expectWorking, filled } from "../suite/kit/tensors.js";

/** Run in a worker, this leaves it too little stack for a kernel, so that it traps in its first task. */
function starveStack() {
  const { instantiate } = WebAssembly;
  WebAssembly.instantiate = async (...args) => {
    const { exports } = await instantiate(...args);
    return { exports: { ...exports, serve: () => ((exports.__stack_pointer.value = 128), exports.serve()) } };
  };
}

/** Returns the workers that start from now on, each of which first runs `prelude`. */
function watchWorkers(prelude = () => {}) {
  const workers = [];
  const threads = globalThis.process?.getBuiltinModule("worker_threads");
  const sourceOf = (script) => {
    if (threads) return `(${prelude})();${script}`;
    return URL.createObjectURL(new Blob([`import "${script}"; (${prelude})();`], { type: "text/javascript" }));
  };
  const construct = (Worker, [script, options]) => workers[workers.push(new Worker(sourceOf(script), options)) - 1];
  (threads ?? globalThis).Worker = new Proxy((threads ?? globalThis).Worker, { construct });
  return workers;
}

/** Returns a function that multiplies, on all threads, and checks the result. */
async function start() {
  equal((await init({ threads: 2 })).threads, 2);
  const [a, b] = [filled([600, 600], 1), filled([600, 600], 2, "bfloat16")];
  const expected = new Float32Array(600 * 600).fill(1200);
  return { a, b, multiply: async () => sameElements(await tidy(() => matmul(a, b).data()), expected) };
}

async function expectOneThreadSoon(multiply) {
  for (let turn = 0; turn < 2000 && (await init()).threads > 1; turn++) await multiply();
  const { threads, reason } = await init();
  ok(threads === 1 && /worker failed/.test(reason), reason);
  await multiply();
}

export default {
  async "a worker traps, and the caller finishes alone"() {
    watchWorkers(starveStack);
    await expectOneThreadSoon((await start()).multiply);
  },

  async "a worker is ended without a word, and the caller finishes alone"() {
    const workers = watchWorkers();
    const { a, b, multiply } = await start();
    for (let turn = 0; turn < 5; turn++) tidy(() => void matmul(a, b));
    const long = [filled([3000, 1500], 1), filled([1500, 3000], 1, "bfloat16")];
    workers[0].terminate();
    for (const end = Date.now() + 2500; Date.now() < end; ) equal((await tidy(() => matmul(...long).data())).every((sum) => sum === 1500), true);
    await multiply();
  },

  async "a trap in the caller is an internal error, and work goes on"() {
    const { a, b, multiply } = await start();
    const [before, now] = [memory(), performance.now.bind(performance)];
    for (let turn = 0; turn < 300; turn++) {
      performance.now = () => {
        performance.now = now;
        throw new WebAssembly.RuntimeError("unreachable");
      };
      throws(() => matmul(a, b), "internal", "matmul");
    }
    equal(memory(), before);
    await multiply();
    expectWorking();
  },
};
