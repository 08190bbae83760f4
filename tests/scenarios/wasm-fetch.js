// The wasm download goes wrong once, and `init` is called again.
import { init, zeros } from "halfmat";
import { casesFor, equal, rejects, throws } from "../suite/kit/assert.js";
import { streamOf } from "../suite/kit/files.js";
import { expectWorking } from "../suite/kit/tensors.js";

const as = (type) => ({ headers: { "Content-Type": type } });

/** Each makes a reply from the build's true bytes. */
const FAULTS = {
  "the network is down": () => Promise.reject(new TypeError("Failed to fetch")),
  "the server answers 503": () => new Response("busy", { status: 503 }),
  "the server answers with its home page": () => new Response("<!doctype html>", as("text/html")),
  "the file is cut short": (bytes) => new Response(bytes.slice(0, 5000), as("application/wasm")),
  "the download breaks off": (bytes) => new Response(streamOf(bytes.slice(0, 5000), () => 1000, (stream) => stream.error(new TypeError("reset"))), as("application/wasm")),
};

/** Returns a function that undoes the patch. */
function patchFetch(reply) {
  const { fetch } = globalThis;
  globalThis.fetch = async (...args) => reply(new Uint8Array(await (await fetch(...args)).arrayBuffer()));
  return () => (globalThis.fetch = fetch);
}

export default {
  ...casesFor(Object.entries(FAULTS), ([name]) => name, ([, reply]) => async () => {
    const restore = patchFetch(reply);
    await Promise.all([1, 2].map(() => rejects(() => init({ threads: 2 }), "load-failed", "init", ".wasm")));
    throws(() => zeros([1]), "not-initialized");
    restore();
    equal((await init({ threads: 2 })).threads, 2);
    expectWorking();
  }),

  async "a server that gives the wrong media type still works"() {
    patchFetch((bytes) => new Response(bytes, as("application/octet-stream")));
    equal((await init()).device, "wasm");
    expectWorking();
  },
};
