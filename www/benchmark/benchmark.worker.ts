import { init, type Device } from "halfmat";
import { describeFailure, Notice } from "../lib/failure.ts";
import { describeDevice } from "../lib/format.ts";
import { answerCalls, yieldToMessages, type Task } from "../lib/worker-calls.ts";
import { GROUPS, type Results } from "./cases.ts";

/** Long enough for a clock that ticks once a millisecond. */
const BATCH_MS = 50;
const BATCHES = 3;

export interface Timing {
  name: string;
  device: Device;
  milliseconds?: number;
  /** Why there is no time. */
  failure?: string;
}

/** The CPU's results, by case, for the GPU's to be checked against. */
const expected = new Map<string, Results>();

function checkResults(results: Results, reference: Results, tolerance: number): void {
  let [largest, error] = [0, 0];
  reference.forEach((value, index) => ([largest, error] = [Math.max(largest, Math.abs(value)), Math.max(error, Math.abs(results[index]! - value))]));
  if (!(error <= tolerance * largest)) throw new Notice(`Wrong result: it is off the CPU's by ${error}.`);
}

async function timeBatch(run: () => unknown): Promise<number> {
  const start = performance.now();
  let runs = 0;
  do {
    await run();
    runs++;
  } while (performance.now() - start < BATCH_MS);
  return (performance.now() - start) / runs;
}

/** The median over a few batches, after one that compiles and warms up. */
async function time(run: () => unknown, signal: AbortSignal): Promise<number> {
  const times: number[] = [];
  while (times.length <= BATCHES) {
    await yieldToMessages();
    signal.throwIfAborted();
    times.push(await timeBatch(run));
  }
  return times.slice(1).sort((a, b) => a - b)[BATCHES >> 1]!;
}

const methods = {
  async describe(device: Device): Promise<{ summary: string; detail: string }> {
    const info = await init({ device });
    if (device === "wasm") return { summary: describeDevice(info), detail: `${info.reason} Relaxed SIMD: ${info.relaxedSimd}. Cores: ${navigator.hardwareConcurrency}.` };
    const { adapterInfo: adapter, features } = info.gpuDevice as GPUDevice;
    const name = [adapter.vendor, adapter.architecture, adapter.device, adapter.description].filter(Boolean).join(" ") || "unnamed";
    const summary = `${describeDevice(info)} (${adapter.isFallbackAdapter ? "a software adapter, not a real GPU" : name})`;
    return { summary, detail: `Adapter: ${name}. Features in use: ${[...features].join(", ")}. Largest tensor: ${info.maxTensorBytes} bytes.` };
  },

  async measure(device: Device, { signal, report }: Task<Timing>): Promise<void> {
    await init({ device });
    for (const { name, prepare, tolerance } of GROUPS.flatMap((group) => group.cases)) {
      let prepared;
      try {
        const results = await (prepared = await prepare(device)).run();
        if (device === "wasm") expected.set(name, results);
        else if (expected.has(name)) checkResults(results, expected.get(name)!, tolerance);
        report({ name, device, milliseconds: await time(prepared.run, signal) });
      } catch (error) {
        signal.throwIfAborted();
        const { summary, detail } = describeFailure(error);
        report({ name, device, failure: detail ?? summary });
      } finally {
        prepared?.dispose?.();
      }
    }
  },
};

export type BenchmarkMethods = typeof methods;
answerCalls(methods);
