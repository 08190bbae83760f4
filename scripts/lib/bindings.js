// The JavaScript that wasm-bindgen writes for a build. To keep the download small, all four builds share one copy.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const TYPES = `export function imports(build: string, memory?: WebAssembly.Memory): WebAssembly.Imports;
export function attach(instance: WebAssembly.Instance, module: WebAssembly.Module): { memory: WebAssembly.Memory; __stack_pointer: WebAssembly.Global };`;

/** js/startup/wgpu-fixes.ts finds these by name. */
const NAMED_IMPORTS = /^__wbg_(requestDevice|popErrorScope|Window|values)_/;

/** The imports, and the exports that call closures. */
const GENERATED_NAMES = /__wbg_\w{1,80}?_[\da-f]{16}|(?<=wasm_bindgen_)[\da-f]+___convert\w+/g;

/** @type {Map<string, string>} */
const originalNames = new Map();

/**
 * Replaces each generated name with a short hash of it, which saves 3 kB gzipped. Padding keeps its length, so that
 * the same replacement suits the module's bytes and its script.
 * @param {string} text
 */
export const shortenNames = (text) =>
  text.replace(GENERATED_NAMES, (name) => {
    const short = NAMED_IMPORTS.test(name) ? name : createHash("sha1").update(name).digest("hex").slice(0, 4).padStart(name.length, "_");
    if ((originalNames.get(short) ?? name) !== name) throw new Error(`${name} and ${originalNames.get(short)} would share a name; keep more of the hash.`);
    originalNames.set(short, name);
    return short;
  });

/** A build's script, and by name the functions that its module imports and that call its closures. @param {string} folder */
async function readBindings(folder) {
  // js/startup/builds.ts instantiates the module itself. If wasm-bindgen renames its functions, the import here fails.
  const script = readFileSync(join(folder, "halfmat.js"), "utf8").replace("export { initSync, __wbg_init as default };", "export { __wbg_finalize_init as attach };");
  const { transformSync } = await import("esbuild");
  const { code } = transformSync(`${script}export { __wbg_get_imports as imports };`, { minifyWhitespace: true });
  const { imports } = await import(`data:text/javascript,${encodeURIComponent(code)}`);
  const imported = Object.values(imports({})).flatMap(Object.entries).filter(([name]) => name !== "memory");
  const invokers = [...script.matchAll(/^function wasm_bindgen_[^]*?^}/gm)].map(([text]) => text);
  return { script, imported: new Map(imported.map(([name, value]) => [name, String(value)])), invokers };
}

/**
 * The last build's script, and each other build's differences from it. That one has threads, so its helpers suit any memory.
 * @param {[name: string, folder: string][]} builds
 */
export async function sharedBindings(builds) {
  const all = await Promise.all(builds.map(([, folder]) => readBindings(folder)));
  const base = all[all.length - 1];
  const differences = all.map(({ imported }, index) => {
    const own = [...imported].filter(([name, body]) => base.imported.get(name) !== body);
    return `"${builds[index][0]}": { ${own.map(([name, body]) => `${name}: ${body}`).join(",\n")} }`;
  });
  // Should two builds define one name differently, bundling fails on the second declaration.
  const invokers = new Set(all.flatMap(({ invokers }) => invokers).filter((text) => !base.invokers.includes(text)));
  const script = `${base.script}
    ${[...invokers].join("\n")}
    export function imports(build, memory) {
      const all = __wbg_get_imports({});
      Object.assign(Object.values(all)[0], { ${differences.join(",\n")} }[build], { memory });
      return all;
    }`;
  return { script, types: readFileSync(join(builds[0][1], "halfmat.d.ts"), "utf8") + TYPES };
}
