// The garbage collector cannot see a tensor's bytes, so forgotten tensors give it no reason to run. It does count
// array buffers. So whenever the tensors' total grows, a buffer stands in for the growth until the next full
// collection. Nothing touches this ballast, so it takes addresses but no memory.

const LEAST_GROWTH = 16 << 20;
const MOST_BALLAST = 1 << 30;

let reported = 0;

/** An engine that holds gigabytes waits for gigabytes more, so each buffer is twice the last until one is collected. */
let lastSize = 0;
let registry: FinalizationRegistry<void> | undefined;

export function promptCollector(liveBytes: number): void {
  const growth = liveBytes - reported;
  if (growth > 0 && growth < LEAST_GROWTH) return;
  reported = liveBytes;
  if (growth <= 0) return;
  try {
    const ballast = new ArrayBuffer((lastSize = Math.min(Math.max(2 * lastSize, growth), MOST_BALLAST)));
    (registry ??= new FinalizationRegistry(() => (lastSize = 0))).register(ballast);
    // A minor collection finds no older tensor, so it must not free the ballast. It never frees the hidden class
    // that an engine makes for a new prototype, and that class holds on to the prototype.
    Object.setPrototypeOf({}, ballast);
  } catch {
    // An engine collects all that it can before it refuses an allocation, which serves as well.
  }
}
