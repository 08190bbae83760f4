// Compiles the crate to the four wasm builds of the main entry and the one of halfmat/cast, with their bindings.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sharedBindings, shortenNames } from "./bindings.js";
import { withOrderAsNames } from "./function-order.js";
import { root, run } from "./shell.js";
import { runForWasm } from "./tools.js";

const TARGET = "wasm32-unknown-unknown";

/** js/startup/threads.ts allocates a memory of these sizes. */
const SHARED_MEMORY = [
  "--shared-memory", "--import-memory", `--initial-memory=${32 * 65536}`, `--max-memory=${65536 * 65536}`,
  ...["__wasm_init_tls", "__tls_size", "__tls_align", "__tls_base", "__heap_base"].map((symbol) => `--export=${symbol}`),
];

/** The features of Safari 16.4. */
const FEATURES = ["simd", "bulk-memory", "sign-ext", "nontrapping-float-to-int", "reference-types", "multivalue", "mutable-globals"];

export const BUILDS = ["simd", "relaxed", "simd-threads", "relaxed-threads", "cast"];

/** Any relaxed instruction but the kernels' multiply-add and probed dot product would break `deterministic`. @param {string} file */
function checkRelaxedInstructions(file) {
  const text = execFileSync("wasm-dis", ["--all-features", file], { encoding: "latin1", maxBuffer: 1 << 28 });
  const stray = /\(\w+\.relaxed_(?!madd|dot_i8x16_i7x16_add)\w+/.exec(text);
  if (stray) throw new Error(`The compiler put ${stray[0].slice(1)} in ${file}.`);
}

/** Builds one variant into `folder`, and returns the folder of its bindings. @param {string} name @param {string} folder */
function buildVariant(name, folder) {
  const [relaxed, threads] = [name.includes("relaxed"), name.includes("threads")];
  const profile = threads ? "threads" : "single";
  const exports = name === "cast" ? ["--no-default-features", "--features=cast-bindings"] : ["--features=bindings"];
  const target = /** @type {string} */ (process.env.CARGO_TARGET_DIR);
  const everywhere = [
    `-Ctarget-feature=+simd128${threads ? ",+atomics,+bulk-memory" : ""}`,
    // Bad input is an error, never a panic, so panic messages would be dead weight in the download.
    "-Zunstable-options", "-Cpanic=immediate-abort",
    // No message shows a value's debug form either.
    "-Zfmt-debug=none",
  ];
  // These reach the last crate alone, so a relaxed build reuses its twin's dependencies.
  const lastCrate = [
    // Strength reduction hides constant offsets from the loads, which costs the kernels their registers.
    "-Cllvm-args=--disable-lsr",
    // Copying a small struct with `memory.copy` costs a call into the engine.
    "-Cllvm-args=--max-store-memcpy=12 --max-store-memset=12",
    // The kernels say what to inline and are vectors already. LLVM's own guesses add 20 kB to the download.
    "-Cllvm-args=-inline-threshold=10 -inlinehint-threshold=60", "-Zinline-mir=no", "-Cno-vectorize-loops",
    `-Clink-arg=-zstack-size=${1 << 18}`,
    // So that JavaScript can reset the stack after a trap.
    "-Clink-arg=--export=__stack_pointer",
    ...(relaxed ? ["-Ctarget-feature=+relaxed-simd"] : []),
    ...(threads ? SHARED_MEMORY.map((argument) => `-Clink-arg=${argument}`) : []),
  ];
  runForWasm(
    "cargo",
    [
      "rustc", "--locked", "--ignore-rust-version", "--lib", "--crate-type=cdylib", ...exports, `--target=${TARGET}`, `--profile=${profile}`,
      "-Zbuild-std=std,panic_abort", "-Zbuild-std-features=optimize_for_size", "--", ...lastCrate,
    ],
    // This allows the -Z flags on a stable compiler. `build-std` is there because threads need std built with atomics.
    { CARGO_ENCODED_RUSTFLAGS: everywhere.join("\x1f"), RUSTC_BOOTSTRAP: "1" },
  );

  const bound = join(target, "bindings", name);
  run("wasm-bindgen", ["--target=web", "--omit-default-module-path", "--out-dir", bound, join(target, TARGET, profile, "halfmat.wasm")]);
  const features = [...FEATURES, ...(relaxed ? ["relaxed-simd"] : []), ...(threads ? ["threads"] : [])];
  const output = join(folder, `halfmat-${name}.wasm`);
  for (const file of ["halfmat.js", "halfmat_bg.wasm"].map((file) => join(bound, file))) {
    writeFileSync(file, shortenNames(readFileSync(file, "latin1")), "latin1");
  }
  /** @param {...string} args */
  const optimize = (...args) => run("wasm-opt", [...args, ...features.map((feature) => `--enable-${feature}`), "-o", output]);
  if (process.env.HALFMAT_KEEP_NAMES) {
    optimize(join(bound, "halfmat_bg.wasm"), "-O2", "--debuginfo");
  } else {
    optimize(join(bound, "halfmat_bg.wasm"), "-O2", "--strip-debug", "--strip-producers", "--strip-target-features");
    writeFileSync(output, withOrderAsNames(readFileSync(output)));
    optimize(output, "--reorder-functions-by-name", "--strip-target-features");
  }
  if (relaxed) checkRelaxedInstructions(output);
  return bound;
}

/** @param {string} folder @param {string[]} names */
export async function buildWasm(folder, names) {
  const generated = join(root, "js/generated");
  mkdirSync(generated, { recursive: true });
  if (names.includes("cast")) {
    const bound = buildVariant("cast", generated);
    for (const type of ["js", "d.ts"]) cpSync(join(bound, `halfmat.${type}`), join(generated, `cast.${type}`));
  }
  const main = BUILDS.filter((name) => name !== "cast" && names.some((wanted) => name.split("-")[0] === wanted.split("-")[0]));
  if (main.length === 0) return;
  const { script, types } = await sharedBindings(main.map((name) => [name, buildVariant(name, folder)]));
  writeFileSync(join(generated, "main.js"), script);
  writeFileSync(join(generated, "main.d.ts"), types);
}
