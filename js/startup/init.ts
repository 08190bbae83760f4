import { choice, flag, integer, readOptions } from "../arguments.js";
import { explain, invalid, reasonOf, refuse } from "../errors.js";
import { type Core, type Runtime, start } from "../runtime.js";
import type { Device, HalfType, WebGpuDevice } from "../types.js";
import { eachSecond } from "../waiting.js";
import { type Build, loadBuild } from "./builds.js";
import { defaultThreads, MAX_THREADS, sharedMemory, startWorkers } from "./threads.js";

export interface InitOptions {
  /** `"auto"` takes a hardware GPU with `shader-f16`, and wasm otherwise. `"webgpu"` takes any adapter. */
  device?: "auto" | Device;
  /** Counts the caller. The first `init` sets the most. */
  threads?: number;
  /** The same bits on every engine and processor. It means wasm. */
  deterministic?: boolean;
  /** The folder that serves halfmat's `.wasm` files, if they are not beside its script. */
  wasmBaseUrl?: string | URL;
}

export interface Info {
  /** Where tensors go by default. */
  device: Device;
  /** Why this device and this number of threads run. */
  reason: string;
  /** The faster half type on this device. */
  halfType: HalfType;
  shaderF16: boolean;
  relaxedSimd: boolean;
  threads: number;
  deterministic: boolean;
  maxTensorBytes: number;
  /** Present while a GPU is open. */
  gpuDevice?: WebGpuDevice;
}

interface Loaded {
  runtime: Runtime;
  mostThreads: number;
  /** Why there can be no more threads. */
  limit: string;
  /** How far the memory can grow. */
  maximumMiB: number;
}

const FULL_MIB = 4096;
/** About what the module, its stacks and the window take. */
const RESERVED_MIB = 16;

let loaded: Loaded | undefined;
let settings: InitOptions = {};
let previous: Promise<unknown> = Promise.resolve();

function prepare({ core, memory }: Build): Runtime {
  return { core, memory, window: core.resize_window(0), description: core.description_address(), onGpu: false, threads: 1 };
}

/** Whatever goes wrong with threads, the plain build still gets its turn. */
async function load({ threads = defaultThreads(), deterministic, wasmBaseUrl }: InitOptions): Promise<Loaded> {
  let limit = "the first init() started no more";
  try {
    if (threads > 1) {
      const { memory, maximumMiB } = sharedMemory();
      const build = await loadBuild(!deterministic, memory, wasmBaseUrl).catch((thrown) =>
        refuse("load-failed", `the build for threads failed (${reasonOf(thrown)})`));
      const obstacle = await startWorkers(threads - 1, build);
      return { runtime: prepare(build), mostThreads: obstacle ? 1 : threads, limit: obstacle ?? limit, maximumMiB };
    }
  } catch (thrown) {
    limit = reasonOf(thrown);
  }
  return { runtime: prepare(await loadBuild(!deterministic, undefined, wasmBaseUrl)), mostThreads: 1, limit, maximumMiB: FULL_MIB };
}

const GPU_START_SECONDS = 8;

/** How often WebGPU has let that time pass. Calls that queued behind such a wait share its verdict. */
let silences = 0;

/** Opens the GPU, and returns why not if it cannot. */
async function openGpu(core: Core, onlyIfFast: boolean): Promise<string | undefined> {
  if (!globalThis.navigator?.gpu) return "there is no WebGPU here";
  let stopTimer: (() => void) | undefined;
  const deadline = new Promise((resolve) => (stopTimer = eachSecond((seconds) => seconds === GPU_START_SECONDS && resolve(silences++))));
  return core.open_gpu(onlyIfFast, deadline).then(() => undefined, reasonOf).finally(stopTimer);
}

async function apply(given: InitOptions, silencesAtCall: number): Promise<Info> {
  const wanted = { ...settings, ...given };
  const { device = "auto", deterministic = false } = wanted;
  if (deterministic && given.device === "webgpu") invalid("device", device, 'deterministic results need "wasm"; set deterministic to false');
  const { runtime, mostThreads, limit, maximumMiB } = (loaded ??= await load(wanted));
  const { core } = runtime;

  const whyWasm = deterministic ? "deterministic results were asked for"
    : device === "wasm" ? "it was asked for"
    : silences > silencesAtCall ? "WebGPU did not answer in time"
    : await openGpu(core, device === "auto");
  if (whyWasm && device === "webgpu" && !deterministic) refuse("unsupported", `device "webgpu" cannot run, since ${whyWasm}; use "auto" or "wasm"`);
  const [gpuDevice, hasF16] = core.gpu_facts() ?? [];
  const onGpu = whyWasm === undefined;
  const shaderF16 = onGpu && hasF16 === true;

  const asked = wanted.threads ?? defaultThreads();
  const lost = core.lost_workers();
  const threads = Math.max(1, Math.min(asked, mostThreads - lost));
  const relaxedSimd = core.configure_cpu(threads, deterministic);
  settings = wanted;
  start(Object.assign(runtime, { onGpu, threads, gpuDevice }));

  const whyDevice = onGpu
    ? `WebGPU runs ${shaderF16 ? "with" : "without"} f16 shaders because ${device === "auto" ? "a hardware adapter has shader-f16" : "it was asked for"}`
    : `Wasm SIMD runs because ${whyWasm}`;
  const whyThreads = threads < asked ? `because ${lost > 0 ? "a worker failed" : limit}` : wanted.threads ? "as asked" : "to suit the processor";
  return {
    device: onGpu ? "webgpu" : "wasm",
    reason: `${whyDevice}; the CPU uses ${threads === 1 ? "one thread" : `${threads} threads`} ${whyThreads}${maximumMiB < FULL_MIB ? `, in a memory of at most ${maximumMiB} MiB` : ""}.`,
    halfType: shaderF16 ? "float16" : "bfloat16",
    shaderF16,
    relaxedSimd,
    threads,
    deterministic,
    maxTensorBytes: Math.min(core.max_tensor_bytes(onGpu), onGpu ? Infinity : (maximumMiB - RESERVED_MIB) * 2 ** 20),
    ...(gpuDevice && { gpuDevice }),
  };
}

/** The options that were given, checked. */
function check(options?: InitOptions): InitOptions {
  const given = readOptions(options, ["device", "threads", "deterministic", "wasmBaseUrl"]);
  const { device = "auto", threads = 1, deterministic, wasmBaseUrl = "" } = given;
  choice("device", device, ["auto", "webgpu", "wasm"]);
  flag("deterministic", deterministic);
  if (integer("threads", threads, 1) > MAX_THREADS) invalid("threads", threads, `ask for at most ${MAX_THREADS}`);
  if (typeof wasmBaseUrl !== "string" && !(wasmBaseUrl instanceof URL)) invalid("wasmBaseUrl", wasmBaseUrl, "pass a string or a URL");
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}

/**
 * Starts halfmat. A later call keeps live tensors and omitted options, may change the default device,
 * and opens a new GPU device after a loss.
 */
export async function init(options?: InitOptions): Promise<Info> {
  try {
    const given = check(options);
    const silencesAtCall = silences;
    const turn = previous.then(() => apply(given, silencesAtCall));
    previous = turn.catch(() => {});
    return await turn;
  } catch (thrown) {
    throw explain("init", thrown);
  }
}
