// The JavaScript that wasm-bindgen writes for a build. A baseline build and its relaxed twin share one copy.
import { readFileSync } from "node:fs";
import { join } from "node:path";

/** js/startup/builds.ts instantiates the module itself. If wasm-bindgen renames these two, the import below fails. */
const EXPORTS = "export { __wbg_get_imports as imports, __wbg_finalize_init as attach };";
const TYPES = `export function imports(memory?: WebAssembly.Memory): WebAssembly.Imports;
export function attach(instance: WebAssembly.Instance, module: WebAssembly.Module): { memory: WebAssembly.Memory; __stack_pointer: WebAssembly.Global };`;

/** Reads a build's bindings, and the functions that they hand to the module and take from it. @param {string} folder */
export async function readBindings(folder) {
  const script = readFileSync(join(folder, "halfmat.js"), "utf8") + EXPORTS;
  const { transformSync } = await import("esbuild");
  const { code: withoutComments } = transformSync(script, { minifyWhitespace: true });
  const { imports, ...exported } = await import(`data:text/javascript,${encodeURIComponent(withoutComments)}`);
  const imported = Object.values(imports({})).flatMap(Object.entries);
  // Node 20 cannot compile a relaxed build, so its exports are taken from their declarations.
  const declarations = readFileSync(join(folder, "halfmat_bg.wasm.d.ts"), "utf8");
  return {
    script,
    types: readFileSync(join(folder, "halfmat.d.ts"), "utf8") + TYPES,
    functions: new Map([...imported, ...Object.entries(exported)].map(([name, value]) => [name, String(value)])),
    moduleExports: String(declarations.match(/(?<=export const )\w+/g)?.sort()),
  };
}

/**
 * The bindings that serve every twin: those that have each function of the others, the same by name and by body,
 * over a module with the same exports. Twins may differ in which unused imports the compiler dropped.
 * @param {Awaited<ReturnType<typeof readBindings>>[]} twins
 */
export function bindingsFor(twins) {
  const whole = twins.find(({ functions, moduleExports }) =>
    twins.every((twin) => twin.moduleExports === moduleExports && [...twin.functions].every(([name, body]) => functions.get(name) === body)));
  if (!whole) throw new Error("Neither twin build's bindings serve the other.");
  return whole;
}
