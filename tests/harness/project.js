// Packs the built library and installs the tarball in projects outside the checkout.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { root } from "../../scripts/lib/shell.js";

let scratch, packed;

/** A new folder that is removed when this process exits. */
export function temporaryFolder(name) {
  if (!scratch) {
    scratch = mkdtempSync(join(tmpdir(), "halfmat-test-"));
    process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
  }
  return mkdtempSync(join(scratch, `${name}-`));
}

/** Runs a program and returns what it prints. A failure throws, with the output in the message. */
export function execute(program, args, options = {}) {
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined, ...options.env };
  try {
    return execFileSync(program, args, { encoding: "utf8", stdio: "pipe", timeout: 300_000, ...options, env });
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
  }
}

export function writeFiles(folder, files) {
  for (const [path, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), contents);
  }
}

/** Packs a staged copy without `prepare`, which some versions of npm run in spite of `--ignore-scripts`. */
export function pack() {
  if (packed) return packed;
  if (!existsSync(join(root, "dist/index.js"))) throw new Error("There is no build to test: run `npm run build` first.");
  const stage = temporaryFolder("stage");
  const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  delete manifest.scripts.prepare;
  writeFiles(stage, { "package.json": JSON.stringify(manifest, null, 2) });
  for (const path of [...manifest.files, "README.md"].filter((path) => existsSync(join(root, path)))) {
    cpSync(join(root, path), join(stage, path), { recursive: true });
  }
  const [{ filename, files }] = Object.values(JSON.parse(execute("npm", ["pack", "--ignore-scripts", "--json"], { cwd: stage })));
  return (packed = { tarball: join(stage, filename), files: files.map(({ path }) => path) });
}

/** A project that holds these files and has nothing installed. */
export function emptyProject(files = {}) {
  const project = temporaryFolder("project");
  writeFiles(project, { "package.json": JSON.stringify({ private: true, type: "module" }), ...files });
  return project;
}

export function installTarball(project) {
  execute("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", pack().tarball], { cwd: project });
  return project;
}

let withCases;

/** The project that engines run in: the tarball, and a copy of the cases, so that they resolve "halfmat" to it. */
export function casesProject() {
  if (withCases) return withCases;
  withCases = installTarball(emptyProject());
  const tests = ["suite", "scenarios", "reference"].map((folder) => `tests/${folder}`);
  for (const path of [...tests, ...["@petamoriken/float16", "@vue/reactivity", "@vue/shared", "lodash-es"].map((name) => `node_modules/${name}`)]) {
    cpSync(join(root, path), join(withCases, path), { recursive: true });
  }
  return withCases;
}
