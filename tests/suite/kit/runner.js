// Runs inside the engine. A module's default export maps names to cases; a case may return a note for the log.
import { init, memory, tidy } from "halfmat";
import { settle } from "./assert.js";
import { planSweeps } from "./sweep.js";
import { disposeOwned } from "./tensors.js";

const load = async (module) => (await import(new URL(`../../${module}`, import.meta.url))).default;

/** Errors that nothing caught. In Node they end the process, which fails the case too. */
const strays = [];
globalThis.addEventListener?.("unhandledrejection", ({ reason }) => strays.push(reason));

export const list = async (module) => Object.keys(await load(module));

/** Starts the library and describes the path that it took. */
export async function start(options) {
  const { gpuDevice, ...info } = await init(options);
  gpuDevice?.addEventListener("uncapturederror", ({ error }) => strays.push(error.message));
  return { ...info, subgroups: gpuDevice?.features.has("subgroups") ?? false };
}

async function finish(result) {
  const note = await result;
  if ((await settle()) === 0) throw new Error("the case asserted nothing");
  if (strays.length > 0) throw new Error(`uncaught: ${strays.splice(0).join("; ")}`);
  return typeof note === "string" ? note : undefined;
}

/** A synchronous case runs in a `tidy`; an async one marks its tensors with `own`. None may leak. */
export async function runCase(module, name, context) {
  const body = (await load(module))[name];
  planSweeps(context, name);
  const before = memory();
  const note = await finish(body.constructor.name === "AsyncFunction" ? body(context) : tidy(() => body(context)));
  disposeOwned();
  const after = memory();
  if (after.tensors > before.tensors || after.bytes > before.bytes) throw new Error(`leaked: ${JSON.stringify({ before, after })}`);
  return note;
}

export async function runScenario(module, name, context) {
  return finish((await load(module))[name](context));
}
