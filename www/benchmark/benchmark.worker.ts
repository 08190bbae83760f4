import { init, type Device } from "halfmat";
import { describeDevice } from "../lib/format.ts";
import { answerCalls, yieldToMessages, type Task } from "../lib/worker-calls.ts";
import { GROUPS } from "./cases.ts";

/** Long enough for a clock that ticks once a millisecond. */
const BATCH_MS = 50;
const BATCHES = 3;

export interface Timing {
  name: string;
  device: Device;
  milliseconds: number;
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
  async describe(device: Device): Promise<string> {
    const info = await init({ device });
    const adapter = device === "webgpu" ? (info.gpuDevice as GPUDevice).adapterInfo : undefined;
    const details = adapter?.isFallbackAdapter ? "a software adapter, not a real GPU" : adapter?.description || adapter?.vendor;
    return describeDevice(info) + (details ? ` (${details})` : "");
  },

  async measure(device: Device, { signal, report }: Task<Timing>): Promise<void> {
    await init({ device });
    for (const { name, prepare } of GROUPS.flatMap((group) => group.cases)) {
      const { run, dispose } = prepare(device);
      report({ name, device, milliseconds: await time(run, signal).finally(dispose) });
    }
  },
};

export type BenchmarkMethods = typeof methods;
answerCalls(methods);
