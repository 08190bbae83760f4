// The tarball: what it holds, what it weighs, and that it runs and type-checks once installed.
import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { ISOLATION } from "../scripts/lib/server.js";
import { root } from "../scripts/lib/shell.js";
import { assertRan, pageFiles, resultOfFolder } from "./harness/app.js";
import { emptyProject, execute, installTarball, pack, writeFiles } from "./harness/project.js";
import { runReadmeExample } from "./harness/readme.js";

const MAX_DOWNLOAD = 200_000;
const BUILDS = ["relaxed-threads", "relaxed", "simd-threads", "simd"].map((name) => `dist/halfmat-${name}.wasm`);

const project = installTarball(emptyProject(pageFiles("/node_modules/halfmat/dist/index.js")));
const installed = (path) => readFileSync(join(project, "node_modules/halfmat", path));
const tool = (name, ...args) => execute(join(root, "node_modules/.bin", name), args, { cwd: project });

test("the tarball holds what users need, and nothing else", () => {
  const { files } = pack();
  const needed = ["package.json", "README.md", "CHANGELOG.md", "LICENSE", "dist/index.js", "dist/index.d.ts", "dist/worker.js", ...BUILDS];
  assert.deepEqual(needed.filter((path) => !files.includes(path)), []);
  assert.deepEqual(files.filter((path) => !needed.includes(path) && !/^dist\/.*\.(js|d\.ts)(\.map)?$/.test(path)), []);
  assert.deepEqual(files.filter((path) => installed(path).includes(root)), [], "files that name the checkout");

  const manifest = JSON.parse(installed("package.json"));
  assert.deepEqual(Object.keys(manifest).filter((key) => /^(peer|optional|bundled?)dependencies$/i.test(key)), []);
  assert.deepEqual(Object.keys(manifest.dependencies), ["@huggingface/jinja", "@huggingface/tokenizers"]);
  assert.deepEqual(["index", "cast", "models"].filter((entry) => installed(`dist/${entry}.js`).includes("@huggingface")), ["models"]);
  assert.deepEqual([manifest.type, manifest.license, manifest.sideEffects], ["module", "MIT OR Apache-2.0", false]);
});

test("halfmat/cast is one file of at most 20 kB", (t) => {
  const { length } = gzipSync(installed("dist/cast.js"), { level: 9 });
  t.diagnostic(`${length} bytes gzipped`);
  assert.ok(length <= 20_000, `${length} bytes`);
  assert.doesNotMatch(String(installed("dist/cast.js")), /\bimport\b/);
});

test("the README's example runs", (t) => t.diagnostic(runReadmeExample(project)));

test("publint finds nothing", () => assert.match(tool("publint", "run", pack().tarball, "--strict"), /All good/));

test("are-the-types-wrong finds nothing", () => assert.match(tool("attw", pack().tarball, "--profile", "esm-only", "--no-color"), /"halfmat\/models"\s+│ 🟢 \(ESM\)/));

const TYPE_LIBRARIES = {
  "without Float16Array, for a bundler": { files: ["consumer.ts"], lib: ["es2022", "dom"], types: [], module: "preserve" },
  "for Node, without Float16Array or WebGPU types": { files: ["consumer.ts"], lib: ["es2022"], types: ["@types/node"], module: "nodenext" },
  "with Float16Array, and the DOM's WebGPU types": { files: ["consumer.ts", "modern.ts"], lib: ["esnext", "dom"], types: [], module: "nodenext" },
  // @webgpu/types conflicts with the DOM library's own WebGPU types, so its users skip the check of libraries.
  "with @webgpu/types": { files: ["consumer.ts", "modern.ts"], lib: ["esnext", "dom"], types: ["@webgpu/types"], module: "nodenext", skipLibCheck: true },
};

for (const [name, { files, types, ...options }] of Object.entries(TYPE_LIBRARIES)) {
  test(`a strict TypeScript project compiles ${name}`, () => {
    cpSync(join(root, "tests/types"), project, { recursive: true });
    const compilerOptions = { ...options, types: types.map((path) => join(root, "node_modules", path)), target: "es2022", strict: true, skipDefaultLibCheck: true, noEmit: true, pretty: false };
    writeFiles(project, { "tsconfig.json": JSON.stringify({ files, compilerOptions }) });
    assert.equal(tool("tsc"), "");
  });
}

for (const [engine, headers, threads, build] of [["chromium", ISOLATION, 2, "relaxed-threads"], ["chromium", {}, 1, "relaxed"], ["webkit", ISOLATION, 2, "simd-threads"], ["webkit", {}, 1, "simd"]]) {
  test(`a page that starts and multiplies downloads only the ${build} build, and at most 200 kB`, async (t) => {
    const requested = [];
    assertRan(await resultOfFolder(project, { engine, headers, intercept: ({ url }) => void requested.push(url) }), threads);
    const paths = requested.filter((url) => url.startsWith("/node_modules/")).map((url) => url.replace("/node_modules/halfmat/", ""));
    assert.deepEqual(paths.filter((path) => path.endsWith(".wasm")), [`dist/halfmat-${build}.wasm`]);
    const bytes = [...new Set(paths)].reduce((sum, path) => sum + gzipSync(installed(path), { level: 9 }).length, 0);
    t.diagnostic(`${build}: ${bytes} bytes gzipped`);
    assert.ok(bytes <= MAX_DOWNLOAD, `${bytes} bytes`);
  });
}

const underPolicy = (policy) => resultOfFolder(project, { headers: { ...ISOLATION, "Content-Security-Policy": policy } });

test("it runs, with threads, under a strict content security policy", async () => {
  assertRan(await underPolicy("script-src 'self' 'wasm-unsafe-eval'; worker-src 'self'"));
});

test("a policy without 'wasm-unsafe-eval' gives an error that names it", async () => {
  const { code, message } = await underPolicy("script-src 'self'; worker-src 'self'");
  assert.match(message, /wasm-unsafe-eval/);
  assert.match(code, /^(unsupported|load-failed)$/);
});

test("a policy that forbids workers gives one thread", async () => {
  assertRan(await underPolicy("script-src 'self' 'wasm-unsafe-eval'; worker-src 'none'"), 1);
});
