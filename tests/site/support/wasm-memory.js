// Measures a worker's wasm memory from outside halfmat. Both functions run in the browser.

/** Runs first in the worker. */
export function watchWasmMemory() {
  const memories = new Set();
  for (const name of ["instantiate", "instantiateStreaming"]) {
    const original = WebAssembly[name];
    WebAssembly[name] = async (source, imports = {}) => {
      const result = await original(source, imports);
      const linked = [(result.instance ?? result).exports, ...Object.values(imports)].flatMap(Object.values);
      for (const value of linked) if (value instanceof WebAssembly.Memory) memories.add(value);
      return result;
    };
  }
  const channel = new BroadcastChannel("wasm-memory");
  channel.onmessage = () => channel.postMessage([...memories].reduce((bytes, { buffer }) => bytes + buffer.byteLength, 0));
}

/** Runs in the page. Wasm memory never shrinks, so this is also the peak. */
export function readWasmBytes() {
  const channel = new BroadcastChannel("wasm-memory");
  channel.postMessage("measure");
  return new Promise((resolve) => (channel.onmessage = ({ data }) => resolve(data))).finally(() => channel.close());
}
