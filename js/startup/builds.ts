// Choosing, fetching and starting one of the four wasm builds.
import { recoverWith, refuse } from "../errors.js";
import { builtin } from "../node.js";
import type { Core } from "../runtime.js";
import { fixWgpu } from "./wgpu-fixes.js";

/** Whether the engine accepts a function that applies this instruction to three vectors. */
function accepts(instruction: number[]): boolean {
  const body = [0, 0x20, 0, 0x20, 0, 0x20, 0, ...instruction, 0x0b];
  const header = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 1, 6, 1, 0x60, 1, 0x7b, 1, 0x7b, 3, 2, 1, 0];
  return WebAssembly.validate(new Uint8Array([...header, 10, body.length + 2, 1, body.length, ...body]));
}

const BITSELECT = [0xfd, 0x52];
const RELAXED_MADD = [0xfd, 0x85, 0x02];

/** Each address is spelled out, which is how bundlers find the files. */
function bundledUrl(relaxed: boolean, threads: boolean): URL {
  if (relaxed && threads) return new URL("./halfmat-relaxed-threads.wasm", import.meta.url);
  if (threads) return new URL("./halfmat-simd-threads.wasm", import.meta.url);
  return relaxed ? new URL("./halfmat-relaxed.wasm", import.meta.url) : new URL("./halfmat-simd.wasm", import.meta.url);
}

const buildName = (relaxed: boolean, threads: boolean): string => `${relaxed ? "relaxed" : "simd"}${threads ? "-threads" : ""}`;

function hostedUrl(relaxed: boolean, threads: boolean, base: string | URL): URL {
  const folder = new URL(base, globalThis.location?.href ?? `file://${globalThis.process?.cwd()}/`);
  folder.pathname = folder.pathname.replace(/\/?$/, `/halfmat-${buildName(relaxed, threads)}.wasm`);
  return folder;
}

async function download(url: URL): Promise<BufferSource> {
  try {
    const files = url.protocol === "file:" && builtin("fs");
    if (files) return await files.promises.readFile(new URL(url.href));
    const response = await fetch(url);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return await response.arrayBuffer();
  } catch (cause) {
    refuse("load-failed", `cannot fetch ${url} (${cause}); serve that file, or set wasmBaseUrl to a folder that has it`, cause);
  }
}

async function compile(url: URL): Promise<WebAssembly.Module> {
  const bytes = await download(url);
  return WebAssembly.compile(bytes).catch((cause) =>
    WebAssembly.validate(bytes)
      ? refuse("unsupported", "this page may not compile WebAssembly; add 'wasm-unsafe-eval' to its policy's script-src", cause)
      : refuse("load-failed", `${url} is not halfmat's wasm file; serve it unchanged, or set wasmBaseUrl to a folder that has it`, cause));
}

export interface Build {
  core: Core;
  memory: WebAssembly.Memory;
  module: WebAssembly.Module;
}

/** With a `memory`, which is shared, the build is one for threads. */
export async function loadBuild(allowRelaxed: boolean, memory?: WebAssembly.Memory, base?: string | URL): Promise<Build> {
  if (typeof WebAssembly !== "object" || !accepts(BITSELECT)) {
    refuse("unsupported", "this engine has no WebAssembly SIMD; use Safari 16.4, Chrome 96, Firefox 89 or later");
  }
  const [relaxed, threads] = [allowRelaxed && accepts(RELAXED_MADD), memory !== undefined];
  const module = await compile(base === undefined ? bundledUrl(relaxed, threads) : hostedUrl(relaxed, threads, base));
  // The bundle holds them, but evaluates them only now, so that importing halfmat runs none of their set-up.
  const bindings = await import("../generated/main.js");
  try {
    const imports = bindings.imports(buildName(relaxed, threads), memory);
    fixWgpu(imports);
    const exports = bindings.attach(await WebAssembly.instantiate(module, imports), module);
    bindings.start();
    const [stack, top] = [exports.__stack_pointer, exports.__stack_pointer.value];
    // In this order, since workers may still be reading the stack of the call that was cut short.
    recoverWith(() => (bindings.recover(), (stack.value = top)));
    return { core: bindings, memory: exports.memory, module };
  } catch (cause) {
    refuse(cause instanceof RangeError ? "out-of-memory" : "load-failed", `the wasm file did not start (${cause}); serve the one from this version of halfmat`, cause);
  }
}
