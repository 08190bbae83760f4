// Starts Chromium, Firefox or WebKit and drives it over WebDriver.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "./server.js";
import { which } from "./shell.js";
import { lavapipe } from "./tools.js";

/**
 * @typedef {"chromium" | "firefox" | "webkit"} Engine
 * @typedef {{ webgpu?: boolean, sharedMemory?: boolean, args?: string[] }} LaunchOptions
 *   `webgpu` turns on a software adapter: without shader-f16 in Chromium, with it in Firefox.
 *   `sharedMemory: false` leaves WebKit unable to post shared memory. `args` go to Chromium.
 * @typedef {{ command: string[], env?: Record<string, string>, capabilities: object }} Driver
 */

const CHROMIUM_ARGS = [
  "--headless", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
  "--disable-sync", "--disable-dev-shm-usage", ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];

function miniBrowser() {
  const multiarch = readdirSync("/usr/lib").find((name) => name.endsWith("-linux-gnu"));
  return `/usr/lib/${multiarch}/webkit2gtk-4.1/MiniBrowser`;
}

/** @type {Record<Engine, (port: number, options: LaunchOptions) => Driver>} */
export const DRIVERS = {
  chromium: (port, { webgpu, args = [] }) => ({
    command: ["chromedriver", `--port=${port}`],
    capabilities: {
      "goog:chromeOptions": {
        binary: which("chromium", "chromium-browser", "google-chrome"),
        args: [...CHROMIUM_ARGS, ...(webgpu ? ["--enable-unsafe-webgpu"] : []), ...args],
      },
    },
  }),
  firefox: (port, { webgpu = false }) => ({
    command: ["geckodriver", `--port=${port}`, "--websocket-port=0"],
    env: webgpu ? lavapipe() : {},
    capabilities: {
      "moz:firefoxOptions": {
        binary: which("firefox-esr", "firefox"),
        args: ["-headless"],
        prefs: { "dom.webgpu.enabled": webgpu, "gfx.webgpu.ignore-blocklist": webgpu },
      },
    },
  }),
  webkit: (port, { sharedMemory = true }) => ({
    command: ["xvfb-run", "-a", "WebKitWebDriver", `--port=${port}`, "--host=127.0.0.1"],
    env: { JSC_useSharedArrayBuffer: sharedMemory ? "1" : "0" },
    capabilities: { "webkitgtk:browserOptions": { binary: miniBrowser(), args: ["--automation"] } },
  }),
};

/**
 * Not `fetch`, which gives up on a reply after five minutes.
 * @param {string} method @param {string} url @param {object} [body]
 */
async function send(method, url, body) {
  const call = request(url, { method, agent: false, headers: { "Content-Type": "application/json" } });
  const [response] = await once(call.end(body && JSON.stringify(body)), "response");
  const { value } = /** @type {{ value: any }} */ (await json(response));
  if (response.statusCode !== 200) throw new Error(`WebDriver: ${value.error}: ${value.message}`);
  return value;
}

/** @param {Engine} engine @param {LaunchOptions} [options] */
export async function launch(engine, options = {}) {
  const { port, close: freePort } = await serve({});
  await freePort();
  const { command: [program = "", ...args], env, capabilities } = DRIVERS[engine](port, options);
  const driver = spawn(program, args, { env: { ...process.env, ...env }, stdio: "ignore", detached: true });
  await once(driver, "spawn");
  const stop = () => {
    process.off("exit", stop);
    if (driver.pid && driver.exitCode === null) process.kill(-driver.pid);
  };
  process.on("exit", stop);
  driver.unref();

  const base = `http://127.0.0.1:${port}`;
  for (let tries = 0; tries < 300 && !(await send("GET", `${base}/status`).catch(() => false)); tries++) await sleep(100);
  const session = await send("POST", `${base}/session`, { capabilities: { alwaysMatch: capabilities } });

  /** Any WebDriver command of this session. @param {string} method @param {string} path @param {object} [body] */
  const command = (method, path, body) => send(method, `${base}/session/${session.sessionId}${path}`, body);
  /** @param {string} script */
  const execute = (script) => command("POST", "/execute/sync", { script, args: [] });
  await command("POST", "/timeouts", { script: 900_000 });

  return {
    /** @type {string} */
    version: session.capabilities.browserVersion,
    command,
    /** Resolves once the new page has loaded. On a busy machine, WebKit's driver answers sooner. @param {string} url */
    async open(url) {
      await execute("window.isBeingLeft = true");
      await command("POST", "/url", { url });
      const hasLoaded = () => execute(`return !window.isBeingLeft && document.readyState === "complete"`).catch(() => false);
      for (const end = Date.now() + 60_000; !(await hasLoaded()); await sleep(50)) {
        if (Date.now() > end) throw new Error(`${url} did not load in ${engine}`);
      }
    },
    /**
     * Runs a self-contained function, which may be async, in the page. Arguments and result travel as JSON.
     * @param {Function | string} action @param {...unknown} values
     */
    async evaluate(action, ...values) {
      const script = `const [values, done] = arguments;
        (async () => (${action})(...JSON.parse(values)))().then(
          (result) => done(JSON.stringify({ result })),
          (error) => done(JSON.stringify({ failure: error + "\\n" + error?.stack })));`;
      const { result, failure } = JSON.parse(await command("POST", "/execute/async", { script, args: [JSON.stringify(values)] }));
      if (failure) throw new Error(`in ${engine}: ${failure}`);
      return result;
    },
    close: () => command("DELETE", "").finally(stop),
  };
}
