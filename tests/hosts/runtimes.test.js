// Node 20 and 24, Deno and Bun: each runs the app with threads, and exits by itself.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cache, output, which } from "../../scripts/lib/shell.js";
import { appSource, assertRan } from "../harness/app.js";
import { emptyProject, execute, installTarball } from "../harness/project.js";

const project = installTarball(emptyProject({
  "app.js": appSource(),
  "main.js": `import { run } from "./app.js";\nconsole.log(JSON.stringify(await run()));\n`,
}));

/** A Node of this major version from PATH, or else from conda-forge. */
function ensureNode(major) {
  const prefix = join(cache, `node-${major}`);
  const folders = [...process.env.PATH.split(":"), join(cache, "toolchain/bin"), join(prefix, "bin")];
  const found = folders.map((folder) => join(folder, "node")).find((path) => output(path, ["--version"])?.startsWith(`v${major}.`));
  if (found) return found;
  if (!which("micromamba")) throw new Error(`Put Node ${major} or micromamba on PATH.`);
  execute("micromamba", ["create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", `nodejs=${major}`]);
  return join(prefix, "bin/node");
}

/** Deno and Bun publish their programs on npm. */
function ensureFromNpm(name, version) {
  const prefix = join(cache, `${name}-${version}`);
  const path = join(prefix, "node_modules/.bin", name);
  if (!existsSync(path)) execute("npm", ["install", "--prefix", prefix, "--no-audit", "--no-fund", `${name}@${version}`]);
  return path;
}

const RUNTIMES = {
  "Node 20": () => [ensureNode(20)],
  "Node 24": () => [ensureNode(24)],
  Deno: () => [ensureFromNpm("deno", "2"), "run", "--allow-read"],
  Bun: () => [ensureFromNpm("bun", "1"), "--no-install"],
};

for (const [name, command] of Object.entries(RUNTIMES)) {
  test(name, (t) => {
    const [program, ...args] = command();
    const options = { cwd: project, env: { DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" }, timeout: 60_000 };
    t.diagnostic(execute(program, ["--version"], options).split("\n")[0]);
    assertRan(JSON.parse(execute(program, [...args, "main.js"], options)));
  });
}
