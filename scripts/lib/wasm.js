// Compiles the crate to the four wasm builds, and to the two sets of JavaScript bindings that they share.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bindingsFor, readBindings } from "./bindings.js";
import { root, run } from "./shell.js";

const TARGET = "wasm32-unknown-unknown";

/** js/startup/threads.ts allocates a memory of these sizes. */
const SHARED_MEMORY = [
  "--shared-memory", "--import-memory", `--initial-memory=${32 * 65536}`, `--max-memory=${65536 * 65536}`,
  ...["__wasm_init_tls", "__tls_size", "__tls_align", "__tls_base", "__heap_base"].map((symbol) => `--export=${symbol}`),
];

/** The features of Safari 16.4. */
const FEATURES = ["simd", "bulk-memory", "sign-ext", "nontrapping-float-to-int", "reference-types", "multivalue", "mutable-globals"];

export const BUILDS = ["simd", "relaxed", "simd-threads", "relaxed-threads"];

/** Any relaxed instruction but the kernels' multiply-add would break `deterministic`. @param {string} file */
function checkRelaxedInstructions(file) {
  const text = execFileSync("wasm-dis", ["--all-features", file], { encoding: "latin1", maxBuffer: 1 << 28 });
  const stray = /\(\w+\.relaxed_(?!madd)\w+/.exec(text);
  if (stray) throw new Error(`The compiler put ${stray[0].slice(1)} in ${file}.`);
}

/** Builds one variant into `folder`, and returns the folder of its bindings. @param {string} name @param {string} folder */
function buildVariant(name, folder) {
  const [relaxed, threads] = [name.includes("relaxed"), name.includes("threads")];
  const profile = threads ? "threads" : "single";
  const target = /** @type {string} */ (process.env.CARGO_TARGET_DIR);
  const everywhere = [
    `-Ctarget-feature=+simd128${threads ? ",+atomics,+bulk-memory" : ""}`,
    // Bad input is an error, never a panic, so panic messages would be dead weight in the download.
    "-Zunstable-options", "-Cpanic=immediate-abort",
  ];
  // These reach the last crate alone, so a relaxed build reuses its twin's dependencies.
  const lastCrate = [
    // Strength reduction hides constant offsets from the loads, which costs the kernels their registers.
    "-Cllvm-args=--disable-lsr",
    // Copying a small struct with `memory.copy` costs a call into the engine.
    "-Cllvm-args=--max-store-memcpy=12 --max-store-memset=12",
    `-Clink-arg=-zstack-size=${1 << 18}`,
    // So that JavaScript can reset the stack after a trap.
    "-Clink-arg=--export=__stack_pointer",
    ...(relaxed ? ["-Ctarget-feature=+relaxed-simd"] : []),
    ...(threads ? SHARED_MEMORY.map((argument) => `-Clink-arg=${argument}`) : []),
  ];
  run(
    "cargo",
    [
      "rustc", "--locked", "--lib", "--crate-type=cdylib", "--features=bindings", `--target=${TARGET}`, `--profile=${profile}`,
      "-Zbuild-std=std,panic_abort", "-Zbuild-std-features=optimize_for_size", "--", ...lastCrate,
    ],
    { env: { CARGO_ENCODED_RUSTFLAGS: everywhere.join("\x1f"), RUSTC_BOOTSTRAP: "1" } },
  );

  const bound = join(target, "bindings", name);
  run("wasm-bindgen", ["--target=web", "--omit-default-module-path", "--out-dir", bound, join(target, TARGET, profile, "halfmat.wasm")]);
  const features = [...FEATURES, ...(relaxed ? ["relaxed-simd"] : []), ...(threads ? ["threads"] : [])];
  const names = process.env.HALFMAT_KEEP_NAMES ? ["--debuginfo"] : ["--strip-debug", "--strip-producers"];
  const output = join(folder, `halfmat-${name}.wasm`);
  run("wasm-opt", ["-O2", ...names, ...features.map((feature) => `--enable-${feature}`), join(bound, "halfmat_bg.wasm"), "-o", output]);
  if (relaxed) checkRelaxedInstructions(output);
  return bound;
}

/** @param {string} folder @param {string[]} names */
export async function buildWasm(folder, names) {
  const generated = join(root, "js/generated");
  mkdirSync(generated, { recursive: true });
  for (const kind of ["plain", "shared"]) {
    const twins = names.filter((name) => name.includes("threads") === (kind === "shared"));
    if (twins.length === 0) continue;
    const { script, types } = bindingsFor(await Promise.all(twins.map((name) => readBindings(buildVariant(name, folder)))));
    writeFileSync(join(generated, `${kind}.js`), script);
    writeFileSync(join(generated, `${kind}.d.ts`), types);
  }
}
