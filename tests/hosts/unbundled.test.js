// The package's files as they are, from the page's origin or from another, as a CDN serves them.
import { join } from "node:path";
import { test } from "node:test";
import { serve } from "../../scripts/lib/server.js";
import { assertRan, pageFiles, resultOfFolder, workerPageFiles } from "../harness/app.js";
import { emptyProject, installTarball, writeFiles } from "../harness/project.js";

const CDN_HEADERS = { "Access-Control-Allow-Origin": "*", "Cross-Origin-Resource-Policy": "cross-origin" };
const project = installTarball(emptyProject());

for (const engine of ["chromium", "firefox", "webkit"]) {
  test(`${engine}: a module worker`, async () => {
    writeFiles(project, workerPageFiles("/node_modules/halfmat/dist/index.js"));
    assertRan(await resultOfFolder(project, { engine }));
  });

  test(`${engine}: a module script from another origin`, async (t) => {
    const cdn = await serve({ "/": join(project, "node_modules") }, { headers: CDN_HEADERS });
    t.after(cdn.close);
    assertRan(await resultOfFolder(emptyProject(pageFiles(`${cdn.url}/halfmat/dist/index.js`)), { engine }));
  });
}
