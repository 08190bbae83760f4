// Waiting for the GPU, without waiting for ever.
import { core, runtime } from "./runtime.js";

/** Calls `tick` each second until the returned function is called. Time in which this thread is busy hardly counts. */
export function eachSecond(tick: (seconds: number) => void): () => void {
  let seconds = 0;
  const timer = setInterval(() => tick(++seconds), 1000);
  return () => clearInterval(timer);
}

/** How long a read may stay unanswered once the GPU has reported its work done, and without any such report. */
const SECONDS_WHEN_IDLE = 5;
const SECONDS_WHEN_BUSY = 20;
/** Each submission and compilation ahead of a read is bounded, and adds this much. */
const SECONDS_PER_STEP = 2;

/** The reads that wait, oldest first, each with the number of steps that the GPU had been given by then. */
const waiting = new Set<{ steps: number }>();
let answeredSteps = 0;
let stopTimers: (() => void) | undefined;

/** These calls only help, so their own failure is of no interest. */
async function onQueue(call: (queue: GPUQueue) => unknown): Promise<void> {
  const queue = runtime().gpuDevice?.queue;
  try {
    if (queue) await call(queue);
  } catch {
    // The read itself will tell.
  }
}

/** Reads are answered in order, so only the oldest is watched. If it stays silent, the device counts as lost. */
function watchOldest(): () => void {
  let [watched, secondsLeft] = [undefined as object | undefined, 0];
  return eachSecond(() => {
    const [oldest] = waiting;
    if (oldest !== watched) {
      watched = oldest;
      secondsLeft = SECONDS_WHEN_BUSY + SECONDS_PER_STEP * Math.max(0, oldest.steps - answeredSteps);
      onQueue(async (queue) => {
        await queue.onSubmittedWorkDone();
        if (oldest === watched) secondsLeft = Math.min(secondsLeft, SECONDS_WHEN_IDLE);
      });
    }
    if (--secondsLeft < 0) core().lose_gpu();
  });
}

function startTimers(): () => void {
  // Firefox looks for finished work only every 100 ms, or when more is submitted. So submit nothing, often.
  const nudge = setInterval(() => onQueue((queue) => queue.submit([])), 1);
  const stopWatching = watchOldest();
  return () => (clearInterval(nudge), stopWatching());
}

/** Sees to it that a read from the GPU settles, and soon. */
export function waitForGpu<T>(reading: Promise<T>): Promise<T> {
  const read = { steps: core().gpu_steps() };
  // A new device counts from zero.
  if (read.steps < answeredSteps) answeredSteps = 0;
  if (waiting.add(read).size === 1) stopTimers = startTimers();
  return reading.finally(() => {
    answeredSteps = read.steps;
    waiting.delete(read);
    if (waiting.size === 0) stopTimers?.();
  });
}
