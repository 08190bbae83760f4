// When tensors end: `tidy` and `keep`.
import { className } from "./arrays.js";
import { type Cell, liveCount, release, scopes } from "./cells.js";
import { guard, invalid, refuse } from "./errors.js";
import { core } from "./runtime.js";
import { cellOf, handleOf, isTensor, type Tensor } from "./tensor.js";
import type { Read } from "./types.js";

/** The live tensors, and the bytes behind them with each storage counted once. */
export function memory(): { tensors: number; bytes: number } {
  return guard("memory", () => ({ tensors: liveCount(), bytes: core().live_bytes() }));
}

/** A getter may make a new object each time, and so without end. No path is followed through more than this many. */
const MOST_GETTERS = 4;

/** An object that refuses to be read, such as another origin's window, must not cost the others their tensors. */
function attempt(read: () => void): void {
  try {
    read();
  } catch {
    // It is passed over.
  }
}

/** The cells of the tensors that `value` is or holds, at any depth. Kinds go by their tags, which proxies pass on. */
function cellsIn(value: unknown): Set<Cell> {
  const [cells, gettersTo] = [new Set<Cell>(), new Map<object, number>()];
  const visit = (item: unknown, getters: number) => Object(item) !== item || gettersTo.has(item as object) || gettersTo.set(item as object, getters);
  visit(value, 0);
  for (const [holder, getters] of gettersTo) {
    attempt(() => {
      const kind = String(className(holder));
      if (isTensor(holder)) cells.add(cellOf(holder));
      if (kind === "Map" || kind === "Set") for (const member of holder as Iterable<unknown>) visit(member, getters);
      if (Array.isArray(holder)) for (const member of Object.values(holder)) visit(member, getters);
      else for (const key of /\dArray$/.test(kind) ? [] : Reflect.ownKeys(holder)) {
        const passed = getters + Number(!!Reflect.getOwnPropertyDescriptor(holder, key)?.get);
        if (passed <= MOST_GETTERS) attempt(() => visit(Reflect.get(holder, key), passed));
      }
    });
  }
  return cells;
}

/** Types cannot tell an async function from a plain one, so this goes by the promise: a read, several reads, or a save. */
export type NotAsync<T> = [T] extends [Read<unknown> | Promise<readonly unknown[] | Blob>] ? unknown
  : [T] extends [Promise<unknown>] ? "tidy takes no async function; return a read, such as x.data(), from a plain one" : unknown;

/** Runs `fn`, and disposes of the tensors made in it, except those that it keeps or returns. */
export function tidy<T>(fn: (() => T) & NotAsync<T>): T;
export function tidy<T>(fn: () => T): T {
  guard("tidy", () => {
    core();
    if (typeof fn !== "function") invalid("fn", fn, "pass a function");
    if (Symbol.toStringTag in fn && String(fn[Symbol.toStringTag]).startsWith("Async")) {
      refuse("invalid-argument", "fn is async, so it would outlast its tensors; return a read's promise from a plain function");
    }
  });
  const made: Cell[] = [];
  let returned: Set<Cell> | undefined;
  scopes.push(made);
  try {
    const result = fn();
    if (made.length > 0) returned = cellsIn(result);
    return result;
  } finally {
    scopes.pop();
    for (const cell of made) {
      if (returned?.has(cell)) scopes[scopes.length - 1]?.push(cell);
      else if (!cell.isKept) release(cell);
    }
  }
}

/** Exempts a tensor from every `tidy`. */
export function keep(x: Tensor): Tensor {
  guard("keep", () => handleOf("x", x));
  cellOf(x).isKept = true;
  return x;
}
