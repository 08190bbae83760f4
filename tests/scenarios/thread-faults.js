// Threads that fail to start in a page that allows them.
import { init, zeros } from "halfmat";
import { equal, ok, throws } from "../suite/kit/assert.js";
import { expectWorking } from "../suite/kit/tensors.js";
import { expectOneThread } from "./one-thread.js";

/** Passes the arguments of each `new`, with its number, through `change`. */
function patchConstructor(owner, name, change) {
  let made = 0;
  owner[name] = new Proxy(owner[name], { construct: (target, args) => new target(...change(args, made++)) });
}

const fail = (error) => {
  throw error;
};

export default {
  async "as many workers start as were asked for"() {
    let workers = 0;
    patchConstructor(globalThis, "Worker", (args) => (workers++, args));
    equal([(await init({ threads: 3 })).threads, workers], [3, 2]);
  },

  "shared memory cannot be allocated"() {
    patchConstructor(WebAssembly, "Memory", (args) => (args[0].shared ? fail(new RangeError("could not allocate memory")) : args));
    return expectOneThread(/memory/i);
  },

  async "a smaller shared memory serves where a large one is refused"() {
    patchConstructor(WebAssembly, "Memory", (args) => (args[0].shared && args[0].maximum > 16384 ? fail(new RangeError("out of memory")) : args));
    const { threads, reason, maxTensorBytes } = await init({ threads: 2 });
    ok(threads === 2 && reason.includes("1024 MiB") && maxTensorBytes < 2 ** 30, reason);
    throws(() => zeros([2 ** 28]), "out-of-memory");
    expectWorking();
  },

  "the build for threads cannot be fetched"() {
    const { fetch } = globalThis;
    globalThis.fetch = async (url) => (String(url).includes("threads") ? new Response("", { status: 404 }) : fetch(url));
    return expectOneThread(/404/);
  },

  "the build for threads does not start"() {
    const { instantiate } = WebAssembly;
    const isShared = (imports) => Object.values(imports).some(({ memory }) => memory);
    WebAssembly.instantiate = async (module, imports) => (isShared(imports) ? fail(new RangeError("no room")) : instantiate(module, imports));
    return expectOneThread(/no room/);
  },

  "shared memory cannot be posted"() {
    Worker.prototype.postMessage = () => fail(new DOMException("The object can not be cloned.", "DataCloneError"));
    return expectOneThread(/shar|worker/i);
  },

  "a worker cannot be made"() {
    patchConstructor(globalThis, "Worker", () => fail(new DOMException("forbidden", "SecurityError")));
    return expectOneThread(/worker/i);
  },

  "a worker's script is missing"() {
    patchConstructor(globalThis, "Worker", ([, options]) => ["/missing.js", options]);
    return expectOneThread(/worker/i);
  },

  async "a worker whose file fails starts from its text instead"() {
    patchConstructor(globalThis, "Worker", ([url, options], number) => [number === 1 ? "/missing.js" : url, options]);
    equal((await init({ threads: 4 })).threads, 4);
    expectWorking();
  },

  async "one worker of several fails"() {
    patchConstructor(globalThis, "Worker", ([url, options], number) => [number < 2 ? url : "/missing.js", options]);
    const { threads, reason } = await init({ threads: 4 });
    ok(threads < 4 && /worker/i.test(reason), `${threads} threads: ${reason}`);
    expectWorking();
  },
};
