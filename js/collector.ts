// The garbage collector cannot see a tensor's bytes, so forgotten tensors give it no reason to run. It does count
// array buffers. So whenever the tensors' total grows, a buffer of the growth's size stands in for it until the next
// full collection. Nothing touches that buffer, so it takes addresses but no memory.

const LEAST_GROWTH = 16 << 20;
const MOST_BALLAST = 256 << 20;

let reported = 0;

/** A registered object survives the minor collections, which would free it without finding any tensor. */
let untilFullCollection: FinalizationRegistry<void> | undefined;

export function promptCollector(liveBytes: number): void {
  const growth = liveBytes - reported;
  if (growth > 0 && growth < LEAST_GROWTH) return;
  reported = liveBytes;
  if (growth <= 0) return;
  try {
    (untilFullCollection ??= new FinalizationRegistry(() => {})).register(new ArrayBuffer(Math.min(growth, MOST_BALLAST)));
  } catch {
    // An engine collects all that it can before it refuses an allocation, which serves as well.
  }
}
