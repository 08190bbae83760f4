// Node, Deno and Bun: each runs the app with threads, and exits by itself.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cache } from "../../scripts/lib/shell.js";
import { appSource, assertRan } from "../harness/app.js";
import { emptyProject, execute, installTarball } from "../harness/project.js";

const project = installTarball(emptyProject({
  "app.js": appSource(),
  "main.js": `import { run } from "./app.js";\nconsole.log(JSON.stringify(await run()));\n`,
}));

/** Deno and Bun publish their programs on npm. */
function ensureFromNpm(name, version) {
  const prefix = join(cache, `${name}-${version}`);
  const path = join(prefix, "node_modules/.bin", name);
  if (!existsSync(path)) execute("npm", ["install", "--prefix", prefix, "--no-audit", "--no-fund", `${name}@${version}`]);
  return path;
}

const RUNTIMES = {
  Node: () => [process.execPath],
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
