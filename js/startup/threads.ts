// Starting the workers of the thread pool.
import { refuse } from "../errors.js";
import { builtin } from "../node.js";
import type { Build } from "./builds.js";

/** What scripts/lib/wasm.js links the threads builds with, and the one page that wasm-bindgen adds. */
const INITIAL_PAGES = 33;
const PAGES_PER_MIB = 16;

/** A shared memory reserves its largest size at once, which phones may refuse. Below these, room matters more than threads. */
const MAXIMA_MIB = [4096, 2048, 1024, 512];

const START_TIMEOUT_MS = 10_000;
export const MAX_THREADS = 64;

/** All of a few cores. Of many, half tend to be hyperthreads or efficiency cores, which hold the others up. */
export function defaultThreads(): number {
  const cores = globalThis.navigator?.hardwareConcurrency ?? 1;
  return Math.min(cores, Math.max(4, cores >> 1), 8);
}

export interface SharedMemory {
  memory: WebAssembly.Memory;
  maximumMiB: number;
}

/** The largest memory that workers can share. It throws a reason if there is none. */
export function sharedMemory(): SharedMemory {
  if (globalThis.crossOriginIsolated === false && !builtin("worker_threads")) refuse("unsupported", "the page is not cross-origin isolated");
  let failure: unknown;
  for (const maximumMiB of MAXIMA_MIB) {
    try {
      const memory = new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum: maximumMiB * PAGES_PER_MIB, shared: true });
      // Posting, because WebKit's `structuredClone` refuses a memory that its workers would accept.
      const { port1 } = new MessageChannel();
      port1.postMessage(memory);
      port1.close();
      return { memory, maximumMiB };
    } catch (error) {
      failure = error;
    }
  }
  refuse("unsupported", `shared memory is not available (${failure})`);
}

interface Started {
  /** Resolves with the worker's first message: nothing if it runs, else what went wrong. */
  reply: Promise<unknown>;
  worker: { postMessage(message: unknown): void; terminate(): unknown; unref?(): void };
}

/** Node needs no worker file: it can be handed the function's text, which survives any bundler. */
function nodeWorker({ Worker }: typeof import("node:worker_threads")): Started {
  const source = `const port = process.getBuiltinModule("worker_threads").parentPort;
    port.once("message", (job) => (${WORKER_SOURCE})(job, (reply) => port.postMessage(reply)));`;
  const worker = new Worker(source, { eval: true, execArgv: [] });
  return { worker, reply: new Promise((resolve) => worker.once("message", resolve).on("error", resolve)) };
}

const fileWorker = (): Started => webWorker(new Worker(new URL("./worker.js", import.meta.url), { type: "module" }));

function inlineWorker(): Started {
  const source = `onmessage = ({ data }) => (${WORKER_SOURCE})(data, (reply) => postMessage(reply));`;
  return webWorker(new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" }))));
}

function webWorker(worker: Worker): Started {
  const reply = new Promise((resolve) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onmessageerror = worker.onerror = (event: Event) => {
      event.preventDefault();
      resolve((event as ErrorEvent).message || "its script did not load");
    };
  });
  return { worker, reply };
}

/** The text of `work` in js/work.ts, which the build supplies. */
declare const WORKER_SOURCE: string;

/** Engines may collect a worker that nothing refers to. */
const workers: Started["worker"][] = [];

/** Starts workers, and returns why not if any of them fails. */
export async function startWorkers(count: number, { core, module, memory }: Build): Promise<string | undefined> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const timeout = new Promise((resolve) => (timer = setTimeout(resolve, START_TIMEOUT_MS, "it did not answer")));
  core.on_unresponsive_workers(() => workers.forEach((worker) => worker.terminate()));
  const node = builtin("worker_threads");
  const start = async (create: () => Started) => {
    const { worker, reply } = create();
    workers.push(worker);
    worker.postMessage({ module, memory });
    return Promise.race([reply, timeout]).finally(() => worker.unref?.());
  };
  // A strict policy allows only the file, and a file from another origin, such as a CDN, cannot be a worker.
  const startOne = async () =>
    node ? start(() => nodeWorker(node)) : (await start(fileWorker).catch(String)) && start(inlineWorker);
  const replies = await Promise.all(Array.from({ length: count }, () => startOne().catch(String)));
  clearTimeout(timer);
  const failure = replies.find(Boolean);
  // Those that did start are left asleep: ending one while it holds the allocator's lock would hang every thread.
  return failure ? `a worker failed to start (${failure})` : undefined;
}
