// Runs the README's first example as a user would.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execute, writeFiles } from "./project.js";

/** Takes the example from the README that was installed in the project, and returns what it prints. */
export function runReadmeExample(project) {
  const [, example] = /```js\n([^]*?)```/.exec(readFileSync(join(project, "node_modules/halfmat/README.md"), "utf8")) ?? [];
  assert.match(example ?? "", /from "halfmat"/);
  writeFiles(project, { "example.js": example });
  const printed = execute(process.execPath, ["example.js"], { cwd: project });
  assert.match(printed, /\d/);
  assert.doesNotMatch(printed, /NaN|undefined/);
  return printed;
}
