// The live tensors: their handles in the core, the open `tidy` scopes, and a net for tensors that nobody disposes of.
import { NONE } from "./arguments.js";
import { promptCollector } from "./collector.js";
import { refuse } from "./errors.js";
import { core, heap, runtime } from "./runtime.js";
import { shapeAt } from "./shapes.js";

/** All that is known of one tensor. Users' code never holds a cell, so it cannot copy, freeze or change one. */
export interface Cell {
  /** The core reuses these numbers, so this is the only copy. It is `NONE` once the tensor is disposed of. */
  handle: number;
  /** Its position in `STORED_TYPES`. */
  readonly dtype: number;
  readonly onGpu: boolean;
  /** It is a read-only matrix: quantised, or too large for one buffer. */
  readonly isWeights: boolean;
  readonly shape: readonly number[];
  readonly size: number;
  isKept: boolean;
  /** Its position in `young`, or `NONE` once the collector watches it. */
  youngAt: number;
}

/** The cells made in each open `tidy`, innermost last. */
export const scopes: Cell[][] = [];

let live = 0;
export const liveCount = (): number => live;

// Registering with the collector costs as much as a small product, so only tensors that outlast their task are
// registered. Until then they wait here.
const young: Cell[] = [];
let sweepIsDue = false;
let collector: FinalizationRegistry<number> | undefined;

function free(handle: number): void {
  live--;
  core().release(handle);
}

function sweep(): void {
  sweepIsDue = false;
  collector ??= new FinalizationRegistry(free);
  for (const cell of young.splice(0)) {
    cell.youngAt = NONE;
    collector.register(cell, cell.handle, cell);
  }
  promptCollector(core().live_bytes());
}

/** Takes over the handle that the core has just described. */
export function adopt(handle: number): Cell {
  const { description } = runtime();
  const { words } = heap(description + 48);
  const at = description >>> 2;
  const { shape, size } = shapeAt(words, at + 4, words[at + 3]);
  const cell = { handle, dtype: words[at], onGpu: words[at + 1] === 1, isWeights: words[at + 2] === 1, shape, size, isKept: false, youngAt: young.length };
  young.push(cell);
  live++;
  if (!sweepIsDue) setTimeout(sweep);
  sweepIsDue = true;
  return cell;
}

/** A second call does nothing. */
export function release(cell: Cell): void {
  const { handle, youngAt } = cell;
  if (handle === NONE) return;
  cell.handle = NONE;
  if (youngAt === NONE) {
    collector?.unregister(cell);
  } else {
    const last = young.pop() as Cell;
    if (last !== cell) (young[youngAt] = last).youngAt = youngAt;
  }
  free(handle);
}

export function liveHandle(name: string, { handle }: Cell): number {
  return handle === NONE ? refuse("disposed", `${name} was disposed of; keep() it, or dispose of it later`) : handle;
}

/** Lends a new handle to `use`, and then frees it. */
export function withTemporary<T>(handle: number, use: (cell: Cell) => T): T {
  const cell = adopt(handle);
  try {
    return use(cell);
  } finally {
    release(cell);
  }
}
