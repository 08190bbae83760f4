// Installing from a git URL builds the committed source, which takes minutes.
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { root } from "../../scripts/lib/shell.js";
import { emptyProject, execute } from "../harness/project.js";
import { runReadmeExample } from "../harness/readme.js";

test("installed from a git URL, it runs the README's example", (t) => {
  const project = emptyProject();
  execute("npm", ["install", "--no-audit", "--no-fund", `git+${pathToFileURL(root)}`], { cwd: project, timeout: 3_600_000 });
  t.diagnostic(runReadmeExample(project));
});
