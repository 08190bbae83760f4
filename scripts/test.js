// Installs what the checks need and runs them. Name stages to run only those; "hosts" runs only when named.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "./lib/shell.js";
import { ensureBrowsers, ensureNodeModules, ensureRust, lavapipe, runForWasm } from "./lib/tools.js";

/** @param {string} program @param {...string} args */
const npx = (program, ...args) => run(join(root, "node_modules/.bin", program), args);

/** Each file starts browsers of its own, so at most two run at a time. @param {string} folder */
function nodeTests(folder, concurrency = 2) {
  const files = readdirSync(join(root, folder)).filter((name) => name.endsWith(".test.js"));
  run("node", ["--test", `--test-concurrency=${concurrency}`, "--test-reporter=spec", ...files.map((name) => join(folder, name))]);
}

/** @type {Record<string, () => void>} */
const STAGES = {
  lint() {
    run("cargo", ["fmt", "--check"]);
    run("rustfmt", ["--check", "--edition=2024", "bench/ceilings.rs"]);
    /** @param {...string} args */
    const clippy = (...args) => ["clippy", "--locked", ...args, "--", "--deny=warnings"];
    run("cargo", clippy("--all-targets"));
    run("cargo", clippy("--no-default-features"));
    runForWasm("cargo", clippy("--all-targets", "--target=wasm32-unknown-unknown", "--features=bindings", "--ignore-rust-version"));
    npx("eslint", "--max-warnings=0");
    ensureNodeModules(join(root, "bench"));
    for (const project of ["scripts", "www", "bench"]) npx("tsc", "--project", project);
  },
  rust() {
    run("cargo", ["test", "--locked"], { env: lavapipe() });
    for (const browser of ["--firefox", "--chrome"]) {
      runForWasm("wasm-pack", ["test", "--headless", browser, "--mode=no-install", "--test=rust", "--ignore-rust-version"], lavapipe());
    }
  },
  package: () => nodeTests("tests"),
  site: () => nodeTests("tests/site"),
  hosts: () => nodeTests("tests/hosts", 1),
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : ["lint", "rust", "package", "site"];
const unknown = chosen.find((name) => !(name in STAGES));
if (unknown) throw new Error(`There is no stage "${unknown}"; use ${Object.keys(STAGES).join(", ")}.`);

// The build also type-checks js/.
run(process.execPath, ["scripts/build.js"]);
ensureRust();
ensureBrowsers();
for (const name of chosen) {
  const start = performance.now();
  STAGES[name]();
  console.log(`Stage ${name} passed in ${((performance.now() - start) / 1000).toFixed(0)} s.`);
}
