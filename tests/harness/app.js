// The smallest useful program, which every host must run, and a browser to run it in.
import assert from "node:assert/strict";
import { launch } from "../../scripts/lib/browser.js";
import { serve } from "../../scripts/lib/server.js";

/** Where a host resolves the package's name. The model shows that its entry shares the main one's tensors and errors. */
const OTHER_ENTRIES = `
import { HalfmatError } from "halfmat";
import { f16round } from "halfmat/cast";
import { loadLanguageModel } from "halfmat/models";

async function checkOtherEntries() {
  const refusal = await loadLanguageModel([new File(['{"model_type":"mamba"}'], "config.json")]).catch((error) => error);
  if (!(refusal instanceof HalfmatError && refusal.code === "unsupported")) throw refusal;
  if (f16round(0.1) !== 0.0999755859375) throw new Error("halfmat/cast is wrong");
}`;

/** A module whose `run` resolves to what it computed. The product is large enough to be split among threads. */
export const appSource = (specifier = "halfmat") => `
import { cast, init, matmul, tensor } from "${specifier}";
${specifier === "halfmat" ? OTHER_ENTRIES : "const checkOtherEntries = () => {};"}

export async function run() {
  try {
    const { device, threads, reason } = await init({ device: "wasm", threads: 2 });
    await checkOtherEntries();
    const ones = tensor(new Float32Array(256 * 256).fill(1), { shape: [256, 256], dtype: "bfloat16" });
    const product = [...new Set(await matmul(ones, ones).data())];
    return { device, threads, reason, bits: [...cast([1, 2.5], "bfloat16")], product };
  } catch (error) {
    return { code: error.code, message: String(error.message) };
  }
}
`;

/** A page that leaves the promise of the app's result in `globalThis.result`. */
export const pageFiles = (specifier) => ({
  "app.js": appSource(specifier),
  "main.js": `import { run } from "./app.js";\nglobalThis.result = run();\n`,
  "index.html": `<!doctype html><script type="module" src="./main.js"></script>`,
});

/** The same, with the app in a module worker. */
export const workerPageFiles = (specifier) => ({
  ...pageFiles(specifier),
  "job.js": `import { run } from "./app.js";\nrun().then((result) => postMessage(result));\n`,
  "main.js": `
    const worker = new Worker(new URL("./job.js", import.meta.url), { type: "module" });
    globalThis.result = new Promise((resolve) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = ({ message }) => resolve({ message });
    });`,
});

export function assertRan({ reason, ...result }, threads = 2) {
  assert.deepEqual(result, { device: "wasm", threads, bits: [0x3f80, 0x4020], product: [256] }, `${JSON.stringify(result)}: ${reason}`);
}

/** Opens a page and waits for its result, also across the reload with which a development server may begin. */
export async function resultAt(url, engine = "chromium") {
  const browser = await launch(engine);
  const wait = async () => {
    for (let tries = 0; tries < 600 && !globalThis.result; tries++) await new Promise((resolve) => setTimeout(resolve, 100));
    return globalThis.result ?? { message: "the page never ran the app" };
  };
  try {
    await browser.command("POST", "/timeouts", { script: 120_000 });
    await browser.open(url);
    return await browser.evaluate(wait).catch(() => browser.evaluate(wait));
  } finally {
    await browser.close();
  }
}

/** The result of the page in a folder of static files. */
export async function resultOfFolder(folder, { engine, ...options } = {}) {
  const server = await serve({ "/": folder }, options);
  return resultAt(`${server.url}/`, engine).finally(server.close);
}
