// Runs the package on the GPU beside the CPU, and then the native benchmark of single kernels.
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "./lib/shell.js";
import { ensureRust } from "./lib/tools.js";

run(process.execPath, ["scripts/build.js"]);
const { build } = await import("esbuild");
await build({ absWorkingDir: root, entryPoints: ["bench/devices.ts"], bundle: true, format: "esm", packages: "external", tsconfigRaw: "{}", outfile: "target/devices.js" });
run(process.execPath, ["target/devices.js"]);

ensureRust();
run("cargo", ["build", "--locked", "--release", "--example", "gpu-bench"]);
const name = process.platform === "win32" ? "gpu-bench.exe" : "gpu-bench";
const program = join(root, "bench/dist", name);
mkdirSync(join(root, "bench/dist"), { recursive: true });
copyFileSync(join(/** @type {string} */ (process.env.CARGO_TARGET_DIR), "release/examples", name), program);
console.log(`Running ${program}, which can be carried to another machine.`);
run(program, []);
