import { choice, flag, integer, readOptions } from "../arguments.js";
import { explain, invalid, refuse } from "../errors.js";
import { type Core, type Runtime, start } from "../runtime.js";
import type { Device, HalfType, WebGpuDevice } from "../types.js";
import { loadBuild } from "./builds.js";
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
}

let loaded: Loaded | undefined;
let settings: InitOptions = {};
let previous: Promise<unknown> = Promise.resolve();

/**
 * Intel's cores take some 150 cycles to multiply a subnormal, and others about 4. Where it is quick, float16 has
 * cheaper kernels, with the same results. Clocks tick as slowly as once a millisecond, so the limit is two.
 */
function timeSubnormals(core: Core): void {
  const fastEnough = () => {
    const start = performance.now();
    for (let turn = 0; turn < 10 && performance.now() - start < 2; turn++) core.multiply_subnormals(15_000);
    return performance.now() - start < 2;
  };
  // The first try may have been interrupted.
  if (fastEnough() || fastEnough()) core.trust_subnormals();
}

async function load({ threads = defaultThreads(), deterministic, wasmBaseUrl }: InitOptions): Promise<Loaded> {
  const shared = threads > 1 ? sharedMemory() : undefined;
  const build = await loadBuild(!deterministic, typeof shared === "object" ? shared : undefined, wasmBaseUrl);
  const obstacle = typeof shared === "object" ? await startWorkers(threads - 1, build) : shared;
  const { core, memory } = build;
  timeSubnormals(core);
  const runtime = { core, memory, window: core.resize_window(0), description: core.description_address(), onGpu: false, threads: 1 };
  return { runtime, mostThreads: obstacle ? 1 : threads, limit: obstacle ?? "the first init() started no more" };
}

/** Opens the GPU, and returns why not if it cannot. */
async function openGpu(core: Core, onlyIfFast: boolean): Promise<string | undefined> {
  // wgpu traps outside a window or a worker.
  if (!globalThis.navigator?.gpu || !("Window" in globalThis || "WorkerGlobalScope" in globalThis)) return "there is no WebGPU here";
  return core.open_gpu(onlyIfFast).then(() => undefined, (thrown) => (Array.isArray(thrown) ? thrown[1] : String(thrown)));
}

async function apply(given: InitOptions): Promise<Info> {
  const wanted = { ...settings, ...given };
  const { device = "auto", deterministic = false } = wanted;
  if (deterministic && given.device === "webgpu") invalid("device", device, 'deterministic results need "wasm"; set deterministic to false');
  const { runtime, mostThreads, limit } = (loaded ??= await load(wanted));
  const { core } = runtime;

  const whyWasm = deterministic ? "deterministic results were asked for"
    : device === "wasm" ? "it was asked for"
    : await openGpu(core, device === "auto");
  if (whyWasm && device === "webgpu" && !deterministic) refuse("unsupported", `device "webgpu" cannot run, since ${whyWasm}; use "auto" or "wasm"`);
  const [gpuDevice, hasF16] = core.gpu_facts() ?? [];
  const onGpu = whyWasm === undefined;
  const shaderF16 = onGpu && hasF16 === true;

  const asked = wanted.threads ?? defaultThreads();
  const threads = Math.min(asked, mostThreads);
  const relaxedSimd = core.configure_cpu(threads, deterministic);
  settings = wanted;
  start(Object.assign(runtime, { onGpu, threads, gpuDevice }));

  const whyDevice = onGpu
    ? `WebGPU runs ${shaderF16 ? "with" : "without"} f16 shaders because ${device === "auto" ? "a hardware adapter has shader-f16" : "it was asked for"}`
    : `Wasm SIMD runs because ${whyWasm}`;
  const whyThreads = threads < asked ? `because ${limit}` : wanted.threads ? "as asked" : "to suit the processor";
  return {
    device: onGpu ? "webgpu" : "wasm",
    reason: `${whyDevice}; the CPU uses ${threads === 1 ? "one thread" : `${threads} threads`} ${whyThreads}.`,
    halfType: shaderF16 ? "float16" : "bfloat16",
    shaderF16,
    relaxedSimd,
    threads,
    deterministic,
    maxTensorBytes: core.max_tensor_bytes(onGpu),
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
    const turn = previous.then(() => apply(given));
    previous = turn.catch(() => {});
    return await turn;
  } catch (thrown) {
    throw explain("init", thrown);
  }
}
