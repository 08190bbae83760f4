// Vite, webpack and Next.js, with no configuration but the two headers that allow threads.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ISOLATION, serve } from "../../scripts/lib/server.js";
import { appSource, assertRan, pageFiles, resultAt, resultOfFolder, workerPageFiles } from "../harness/app.js";
import { emptyProject, execute, installTarball, writeFiles } from "../harness/project.js";

const HEADERS = JSON.stringify(ISOLATION);
const env = { NEXT_TELEMETRY_DISABLED: "1" };

const NEXT_APP = {
  "app.js": appSource(),
  "next.config.js": `export default {
    headers: () => [{ source: "/:path*", headers: Object.entries(${HEADERS}).map(([key, value]) => ({ key, value })) }],
  };`,
  "app/layout.js": "export default function Layout({ children }) { return <html><body>{children}</body></html>; }",
  "app/page.js": `"use client";
    import { finfo } from "halfmat";
    import { useEffect } from "react";
    import { run } from "../app.js";
    export default function Page() {
      useEffect(() => void (globalThis.result ??= run()), []);
      return <p>{finfo("float16").max}</p>;
    }`,
};

const manifests = ["package.json", "package-lock.json"].map((name) => [name, readFileSync(new URL(name, import.meta.url))]);
const project = emptyProject(Object.fromEntries(manifests));
execute("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"], { cwd: project });
installTarball(project);

const program = (name) => join(project, "node_modules/.bin", name);
const tool = (name, ...args) => execute(program(name), args, { cwd: project, env });

/** Starts a tool's own server for the rest of the test, and returns its address once it answers. */
async function startServer(t, name, ...args) {
  const { port, url, close } = await serve({});
  await close();
  const server = spawn(program(name), [...args, "--port", port], { cwd: project, env: { ...process.env, ...env }, stdio: "ignore", detached: true });
  t.after(() => server.exitCode === null && process.kill(-server.pid));
  for (let tries = 0; tries < 600 && !(await fetch(url).catch(() => false)); tries++) await sleep(100);
  return url;
}

/** One browser fetches one build, so the others are counted. */
async function assertBundleRuns(folder) {
  assert.equal(readdirSync(folder, { recursive: true }).filter((path) => path.endsWith(".wasm")).length, 4);
  assertRan(await resultOfFolder(folder));
}

for (const [place, files] of [["a page", pageFiles()], ["a module worker", workerPageFiles()]]) {
  test(`Vite's development server, in ${place}`, async (t) => {
    writeFiles(project, { ...files, "vite.config.js": `export default { server: { headers: ${HEADERS} } };` });
    assertRan(await resultAt(await startServer(t, "vite", "--host", "127.0.0.1", "--force")));
  });

  test(`Vite's build, in ${place}`, async () => {
    writeFiles(project, files);
    tool("vite", "build", "--outDir", "vite-out");
    await assertBundleRuns(join(project, "vite-out"));
  });

  test(`webpack 5, in ${place}`, async () => {
    writeFiles(project, files);
    const log = tool("webpack", "./main.js", "--mode", "production", "--output-path", "webpack-out", "--output-clean", "--no-performance");
    assert.match(log, /compiled successfully/);
    writeFiles(project, { "webpack-out/index.html": `<!doctype html><script src="./main.js"></script>` });
    await assertBundleRuns(join(project, "webpack-out"));
  });
}

for (const bundler of ["turbopack", "webpack"]) {
  test(`Next.js with ${bundler}, imported on the server and run in the client`, async (t) => {
    writeFiles(project, NEXT_APP);
    assert.doesNotMatch(tool("next", "build", `--${bundler}`), /warning/i);
    const url = await startServer(t, "next", "start", "--hostname", "127.0.0.1");
    assert.match(await (await fetch(url)).text(), /<p>65504<\/p>/);
    assertRan(await resultAt(url));
  });
}
