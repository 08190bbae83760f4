// One interface over browsers and Node: call an exported function of a test module inside the engine.
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { launch } from "../../scripts/lib/browser.js";
import { ISOLATION, serve } from "../../scripts/lib/server.js";
import { lavapipe } from "../../scripts/lib/tools.js";
import { fixtureRoute } from "./fixture-route.js";
import { casesProject, writeFiles } from "./project.js";

/** Ends a call that hangs. It is far above what any call needs. */
const WATCHDOG_MS = 240_000;

const IMPORTS = {
  halfmat: "/node_modules/halfmat/dist/index.js",
  "halfmat/cast": "/node_modules/halfmat/dist/cast.js",
  "halfmat/models": "/node_modules/halfmat/dist/models.js",
  "@huggingface/jinja": "/node_modules/@huggingface/jinja/dist/index.js",
  "@huggingface/tokenizers": "/node_modules/@huggingface/tokenizers/dist/tokenizers.min.mjs",
  "@petamoriken/float16": "/node_modules/@petamoriken/float16/src/index.mjs",
  "@vue/reactivity": "/node_modules/@vue/reactivity/dist/reactivity.esm-browser.prod.js",
  "lodash-es/": "/node_modules/lodash-es/",
};

// The page does the importing, since Firefox ignores the import map in a script from WebDriver.
const PAGE = `<!doctype html>
  <script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>
  <script>window.callModule = async (url, name, ...args) => (await import(url))[name](...args);</script>`;

const ENGINES = {
  webkit: { browser: "webkit" },
  chromium: { browser: "chromium" },
  firefox: { browser: "firefox" },
  node: {},
  "firefox-webgpu": { browser: "firefox", webgpu: true },
  "chromium-webgpu": { browser: "chromium", webgpu: true },
  "node-dawn": { webgpu: true },
  "node-dawn-basic": { webgpu: true, flags: ["--basic"] },
  "webkit-unshared": { browser: "webkit", sharedMemory: false },
};

async function startBrowser(project, origin, { browser: name, ...options }) {
  writeFiles(project, { "index.html": PAGE });
  const browser = await launch(name, options);
  await browser.command("POST", "/timeouts", { script: WATCHDOG_MS });
  let pages = 0;
  return {
    reset: () => browser.open(`${origin}/?page=${pages++}`),
    call: (module, ...rest) => browser.evaluate((...args) => window.callModule(...args), `/tests/${module}`, ...rest),
    close: browser.close,
  };
}

function startNode(project, { webgpu, flags = [] }) {
  let child, exit;
  const reply = () => Promise.race([once(child, "message").then(([message]) => message), exit]);
  return {
    async reset() {
      child?.kill("SIGKILL");
      const env = { ...process.env, ...(webgpu && lavapipe({ recent: true })) };
      const options = { cwd: project, env, execArgv: ["--expose-gc"], stdio: ["ignore", "ignore", "pipe", "ipc"] };
      child = fork(new URL("node-host.js", import.meta.url), webgpu ? ["--dawn", ...flags] : [], options);
      let log = "";
      child.stderr.on("data", (text) => (log = (log + text).slice(-3000)));
      exit = once(child, "close").then(([code, signal]) => ({ failure: `Node ended with ${signal ?? code}\n${log}` }));
      const { failure } = await reply();
      if (failure) throw new Error(failure);
    },
    async call(module, name, ...args) {
      child.send({ module: pathToFileURL(join(project, "tests", module)).href, name, args }, () => {});
      const watchdog = setTimeout(() => child.kill("SIGKILL"), WATCHDOG_MS);
      const { result, failure } = await reply().finally(() => clearTimeout(watchdog));
      if (failure) throw new Error(failure);
      return result;
    },
    close: async () => void child?.kill("SIGKILL"),
  };
}

/**
 * Starts one of `ENGINES` for the duration of `use`, which receives `{ origin, call, reset }`.
 * `reset` opens a new page or process, in which the library has not been loaded.
 */
export async function withEngine(name, use, { headers = ISOLATION } = {}) {
  const project = casesProject();
  const server = await serve({ "/": project }, { headers, intercept: fixtureRoute });
  let engine;
  try {
    engine = ENGINES[name].browser ? await startBrowser(project, server.url, ENGINES[name]) : startNode(project, ENGINES[name]);
    await engine.reset();
    return await use({ origin: server.url, call: engine.call, reset: engine.reset });
  } finally {
    await Promise.allSettled([engine?.close(), server.close()]);
  }
}
