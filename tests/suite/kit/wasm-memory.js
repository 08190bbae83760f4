// Watches the library's wasm memory, for which it exports no handle.

/** Call before `init`. Returns a function that gives the size in bytes of the memories made since. */
export function watchWasmMemory() {
  const memories = new Set();
  const { Memory } = WebAssembly;
  for (const name of ["instantiate", "instantiateStreaming"]) {
    const original = WebAssembly[name];
    WebAssembly[name] = async (source, imports = {}) => {
      const result = await original(source, imports);
      const values = [(result.instance ?? result).exports, ...Object.values(imports)].flatMap(Object.values);
      for (const value of values) if (value instanceof Memory) memories.add(value);
      return result;
    };
  }
  return () => {
    if (memories.size === 0) throw new Error("no wasm memory was seen");
    return [...memories].reduce((sum, memory) => sum + memory.buffer.byteLength, 0);
  };
}
