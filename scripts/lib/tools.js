// Finds or installs the tools that the build and the tests need, and puts them on this process's PATH.
import { existsSync, mkdirSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { cache, output, prependToPath, root, run, which } from "./shell.js";

/** The newest Rust that conda-forge has for wasm. It is older than the crate asks for, so cargo is told to accept it. */
const CONDA_RUST = "1.96.0";
const toolchain = join(cache, "toolchain");
const CONDA_PACKAGES = [
  ...["rust", "rust-std-wasm32-unknown-unknown", "rust-src"].map((name) => `${name}=${CONDA_RUST}`),
  "wasm-pack", "binaryen", "geckodriver", ...(process.platform === "linux" ? ["mesa-lavapipe"] : []),
];
const DEBIAN_PACKAGES = ["chromium", "chromium-driver", "firefox-esr", "webkit2gtk-driver", "xvfb", "xauth", "mesa-vulkan-drivers"];

/** Installs a folder's npm dependencies unless they are current. @param {string} [folder] */
export function ensureNodeModules(folder = root) {
  const installed = statSync(join(folder, "node_modules/.package-lock.json"), { throwIfNoEntry: false });
  if (installed && installed.mtimeMs >= statSync(join(folder, "package-lock.json")).mtimeMs - 5000) return;
  run("npm", ["ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund", "--dry-run=false"], { cwd: folder });
}

/** The builds recompile the standard library, so they need its source too. */
function rustBuildsWasm() {
  const sysroot = output("rustc", ["--print", "sysroot"]);
  return sysroot && ["wasm32-unknown-unknown", "src"].every((part) => existsSync(join(sysroot, "lib/rustlib", part)));
}

/**
 * Runs cargo, rustc or wasm-pack with the Rust that has the wasm target. Call `ensureRust` first.
 * @param {string} program @param {string[]} args @param {Record<string, string>} [env]
 */
export function runForWasm(program, args, env) {
  run(program, args, { env: { ...env, ...(!rustBuildsWasm() && { PATH: `${join(toolchain, "bin")}${delimiter}${process.env.PATH}` }) } });
}

/** @param {string} crate @param {string} program @param {string} [version] */
function cargoInstall(crate, program, version) {
  if (output(program, ["--version"])?.includes(version ?? "")) return;
  const folder = join(cache, version ? `${program}-${version}` : program);
  if (!existsSync(join(folder, "bin", program))) {
    run("cargo", ["install", crate, "--locked", "--root", folder, ...(version ? ["--version", version] : [])]);
  }
  prependToPath(join(folder, "bin"));
}

/** Cargo judges by file times, which mean nothing between two checkouts: only dependencies are shared. */
function shareTargetFolder() {
  const target = (process.env.CARGO_TARGET_DIR ??= join(cache, "target"));
  const stamp = join(target, "checkout");
  mkdirSync(target, { recursive: true });
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === root) return;
  for (const profile of ["dev", "release", "single", "threads"]) {
    const clean = ["clean", "--quiet", "--package=halfmat", `--profile=${profile}`];
    run("cargo", clean);
    runForWasm("cargo", [...clean, "--target=wasm32-unknown-unknown"]);
  }
  writeFileSync(stamp, root);
}

export function ensureRust() {
  if (!rustBuildsWasm()) {
    if (!existsSync(join(toolchain, "bin/cargo")) && which("micromamba")) {
      run("micromamba", ["create", "--yes", "--quiet", "--prefix", toolchain, "--channel", "conda-forge", ...CONDA_PACKAGES]);
    }
    if (existsSync(toolchain)) {
      // Last, so that native code is built with the user's own Rust.
      process.env.PATH += `${delimiter}${join(toolchain, "bin")}`;
    } else if (which("rustup")) {
      run("rustup", ["target", "add", "wasm32-unknown-unknown"]);
      run("rustup", ["component", "add", "rust-src", "clippy", "rustfmt"]);
    } else {
      throw new Error("Building halfmat needs Rust. Install rustup (https://rustup.rs) or micromamba, then try again.");
    }
  }
  const locked = /name = "wasm-bindgen"\r?\nversion = "(.+)"/.exec(readFileSync(join(root, "Cargo.lock"), "utf8"));
  cargoInstall("wasm-bindgen-cli", "wasm-bindgen", locked?.[1]);
  if (!which("wasm-opt")) {
    const folder = join(cache, "binaryen");
    if (!existsSync(folder)) run("npm", ["install", "--prefix", folder, "--dry-run=false", "binaryen"]);
    prependToPath(join(folder, "node_modules/.bin"));
  }
  shareTargetFolder();
}

/** Installs the three engines, their drivers and wasm-pack. Call `ensureRust` first. */
export function ensureBrowsers() {
  const programs = ["chromedriver", "firefox-esr", "WebKitWebDriver", "xvfb-run"];
  if (!programs.every((program) => which(program)) || !existsSync("/usr/share/vulkan/icd.d")) {
    if (!which("apt-get")) throw new Error(`Install the equivalents of these Debian packages: ${DEBIAN_PACKAGES.join(" ")}`);
    const [program, ...prefix] = process.getuid?.() === 0 ? ["apt-get"] : ["sudo", "apt-get"];
    run(program, [...prefix, "update"]);
    run(program, [...prefix, "install", "--yes", ...DEBIAN_PACKAGES], { env: { DEBIAN_FRONTEND: "noninteractive" } });
  }
  cargoInstall("geckodriver", "geckodriver");
  cargoInstall("wasm-pack", "wasm-pack");
}

/**
 * The environment that selects Mesa's software Vulkan driver, which has shader-f16.
 * @param {{ recent?: boolean }} [options] `recent` prefers conda-forge's build: Dawn refuses Debian 12's
 */
export function lavapipe({ recent = false } = {}) {
  const folder = [...(recent ? [toolchain] : []), "/usr"].map((prefix) => join(prefix, "share/vulkan/icd.d")).find(existsSync);
  const file = folder && readdirSync(folder).find((name) => name.startsWith("lvp_icd"));
  if (!folder || !file) throw new Error("No software Vulkan driver found: install mesa-vulkan-drivers.");
  return { VK_ICD_FILENAMES: join(folder, file) };
}
