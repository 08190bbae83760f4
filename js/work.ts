export interface WorkerJob {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
}

/** Makes this thread a worker of the pool. It replies with nothing once it runs, or with what went wrong. */
export async function work({ module, memory }: WorkerJob, reply: (failure?: string) => void): Promise<void> {
  try {
    // The kernels call no JavaScript, so workers need none of the bindings.
    const imports: Record<string, WebAssembly.ModuleImports> = {};
    for (const { module: from, name, kind } of WebAssembly.Module.imports(module)) {
      (imports[from] ??= {})[name] = kind === "memory" ? memory : () => {};
    }
    const exports = (await WebAssembly.instantiate(module, imports)).exports as Record<string, (stackBytes?: number) => void>;
    exports.__wbindgen_start(1 << 17);
    reply();
    try {
      exports.serve();
    } finally {
      exports.retire();
    }
  } catch (error) {
    reply(String(error));
  }
}
