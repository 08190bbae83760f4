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

/** What an object holds in its own properties, and as a collection. Kinds go by their tags, which proxies pass on. */
function membersOf(holder: object): unknown[] {
  if (Array.isArray(holder)) return Object.values(holder);
  const kind = className(holder);
  if (typeof kind === "string" && kind.endsWith("Array")) return [];
  const own = Reflect.ownKeys(holder).map((key): unknown => Reflect.get(holder, key));
  return kind === "Map" || kind === "Set" ? [...own, ...(holder as Iterable<unknown>)] : own;
}

/** The cells of the tensors that `value` is or holds, at any depth. */
function cellsIn(value: unknown): Set<Cell> {
  const [cells, seen] = [new Set<Cell>(), new Set([value])];
  for (const item of seen) {
    try {
      if (isTensor(item)) cells.add(cellOf(item));
      else if (typeof item === "object" && item !== null) for (const member of membersOf(item)) if (typeof member === "object") seen.add(member);
    } catch {
      // An object that refuses to be read, such as another origin's window, must not cost the others their tensors.
    }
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
