// Builds the site against a local hub and serves the static files, from a subfolder as a project page would be.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "vite";
import { ensureModels, MINILM, SMOLLM2 } from "../../../scripts/lib/models.js";
import { ISOLATION, serve } from "../../../scripts/lib/server.js";
import { root } from "../../../scripts/lib/shell.js";
import { startHub } from "../../harness/hub.js";

const PREFIX = "/halfmat/";

export async function startSite(published = [SMOLLM2, MINILM]) {
  const models = await ensureModels(...published);
  const hub = await startHub(Object.fromEntries(published.map(({ repository }) => [repository, join(models, repository)])));
  hub.pathsOf = ({ repository, files }) => files.filter((file) => !/modules|Pooling/.test(file)).map((file) => join(models, repository, file));
  const scratch = mkdtempSync(join(tmpdir(), "halfmat-site-"));
  const outDir = join(scratch, "site");
  process.env.VITE_HUB_URL = hub.url;
  await build({ configFile: join(root, "www/vite.config.ts"), logLevel: "error", build: { outDir } });

  const [notFound, blocked, workerPreludes] = [[], [], []];
  const bare = await serve({ [PREFIX]: outDir });
  const server = await serve({ [PREFIX]: outDir }, {
    headers: { ...ISOLATION, "Cache-Control": "no-store" },
    intercept(request, response) {
      if (blocked.some((pattern) => pattern.test(request.url))) return Boolean(response.writeHead(503).end());
      response.on("finish", () => response.statusCode === 404 && request.url.startsWith(PREFIX) && notFound.push(request.url));
      if (workerPreludes.length === 0 || !/\.worker-[\w-]+\.js$/.test(request.url)) return false;
      const script = readFileSync(join(outDir, request.url.slice(PREFIX.length)), "utf8");
      response.writeHead(200, { "Content-Type": "text/javascript" }).end(workerPreludes.map((prelude) => `(${prelude})();\n`).join("") + script);
      return true;
    },
  });
  return {
    hub,
    /** A folder for a test's own files. */
    scratch,
    /** The site's own files that a browser asked for and the build lacks. */
    notFound,
    /** Patterns of the addresses that fail to download. */
    blocked,
    /** Functions that run first in each page's worker. */
    workerPreludes,
    origin: server.url,
    /** The first page, on a host that sets no headers. */
    bareUrl: `${bare.url}${PREFIX}index.html`,
    urlOf: (page) => `${server.url}${PREFIX}${page}.html`,
    async close() {
      await Promise.all([server.close(), bare.close(), hub.close()]);
      rmSync(scratch, { recursive: true });
    },
  };
}
