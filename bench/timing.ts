// Times contenders side by side: in turns, so that a noisy neighbour slows them alike, keeping each one's best.

export interface Contender {
  name: string;
  /** Ours are compared with the fastest peer. A ceiling is what the hardware allows. */
  role: "ours" | "peer" | "ceiling";
  /** Those with 8-bit weights are compared with each other. */
  league?: "8-bit";
  /** It rounds its operands, so its error is shown beside its time. */
  isLossy?: boolean;
  run(): unknown;
  /** Untimed, before each sample. */
  before?(): unknown;
  /** Untimed, after each run. */
  after?(): unknown;
  dispose?(): unknown;
}

export interface Row {
  group: string;
  name: string;
  /** Milliseconds for one run. */
  times: (Pick<Contender, "name" | "role" | "league"> & { ms: number; error?: number })[];
}

export interface Settings {
  threads: number;
  seed: number;
  rounds: number;
  /** Runs only the cases whose group and name match. */
  filter: string;
  peers: boolean;
}

/** A case makes its contenders only when its turn comes, so that one case's weights are in memory at a time. */
export interface Case {
  group: string;
  name: string;
  contenders(): Promise<Contender[]> | Contender[];
  /** Throws unless a contender's result is right. For a lossy one it returns the error. */
  check?(result: unknown, contender: Contender): number | void;
}

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Forty ticks of the clock, which browsers coarsen. */
function sampleMs(): number {
  const nextTick = (from: number): number => {
    let now = from;
    while (now === from) now = performance.now();
    return now;
  };
  const start = nextTick(performance.now());
  return Math.max(10, 40 * (nextTick(start) - start));
}

async function sample({ run, before, after }: Contender, count: number): Promise<number> {
  await before?.();
  let [total, start] = [0, performance.now()];
  for (let index = 0; index < count; index++) {
    const result = run();
    if (result instanceof Promise) await result;
    if (after) {
      total += performance.now() - start;
      await after();
      start = performance.now();
    }
  }
  return (total + performance.now() - start) / count;
}

/** Runs until the engine has optimised the code, and returns how many runs make a sample. */
async function warmUp(contender: Contender, targetMs: number): Promise<number> {
  let count = 1;
  for (let turn = 0, start = performance.now(); turn < 3 || performance.now() - start < 120; turn++) {
    const ms = await sample(contender, count);
    // It only grows: after one slow sample, the next might be shorter than a tick of the clock.
    count = Math.max(count, Math.min(count * 8, Math.ceil(targetMs / Math.max(ms, 1e-5)), contender.after ? 20 : Infinity));
    await pause(0);
  }
  return count;
}

export async function measure({ group, name, contenders: make, check }: Case, { rounds, threads }: Settings): Promise<Row> {
  const [contenders, targetMs, counts] = [await make(), sampleMs(), [] as number[]];
  const times: Row["times"] = [];
  for (const contender of contenders) {
    await contender.before?.();
    const { name, role, league, isLossy } = contender;
    const error = role === "ceiling" ? undefined : check?.(await contender.run(), contender);
    times.push({ name, role, league, ms: Infinity, error: isLossy ? (error ?? undefined) : undefined });
    counts.push(await warmUp(contender, targetMs));
  }
  for (let round = 0; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) {
      // Lets the last contender's workers stop spinning. The run after that refills the caches.
      if (threads > 1) await pause(30);
      if (times[index].ms < 3 * targetMs) await sample(contender, 1);
      times[index].ms = Math.min(times[index].ms, await sample(contender, counts[index]));
    }
  }
  for (const contender of contenders) await contender.dispose?.();
  return { group, name, times };
}
