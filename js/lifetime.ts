// When tensors end: `tidy`, `keep`, and a net for tensors that nobody disposes of.
import { guard, invalid, refuse } from "./errors.js";
import { core } from "./runtime.js";
import { handleOf, isTensor, type Tensor } from "./tensor.js";

const scopes: Tensor[][] = [];
let kept: WeakSet<Tensor> | undefined;
let live = 0;

// Registering with the collector costs as much as a small product, so only tensors that outlast their task are
// registered. Until then they wait here, at their handles.
let young: (Tensor | undefined)[] = [];
let sweepIsDue = false;
let collector: FinalizationRegistry<number> | undefined;
const tokens: (object | undefined)[] = [];

function sweep(): void {
  collector ??= new FinalizationRegistry(release);
  young.forEach((tensor, handle) => tensor && collector?.register(tensor, handle, (tokens[handle] = {})));
  young = [];
  sweepIsDue = false;
}

/** @internal */
export function track(tensor: Tensor, handle: number): void {
  live++;
  young[handle] = tensor;
  if (scopes.length > 0) scopes[scopes.length - 1].push(tensor);
  if (!sweepIsDue) setTimeout(sweep);
  sweepIsDue = true;
}

/** @internal */
export function release(handle: number): void {
  live--;
  if (young[handle] !== undefined) young[handle] = undefined;
  else collector?.unregister(tokens[handle] as object);
  core().release(handle);
}

/** The live tensors, and the bytes behind them with each storage counted once. */
export function memory(): { tensors: number; bytes: number } {
  return guard("memory", () => ({ tensors: live, bytes: core().live_bytes() }));
}

/** `value` and all that it holds through arrays and plain objects. */
function reachable(value: unknown): Set<unknown> {
  const found = new Set([value]);
  for (const item of found) {
    if (typeof item !== "object" || item === null || isTensor(item)) continue;
    const parent: object | null = Object.getPrototypeOf(item);
    if (Array.isArray(item) || parent === null || Object.getPrototypeOf(parent) === null) {
      for (const member of Object.values(item)) if (typeof member === "object") found.add(member);
    }
  }
  return found;
}

/** Runs `fn`, and disposes of the tensors made in it, except those that it keeps or returns. */
export function tidy<T>(fn: () => T): T {
  guard("tidy", () => {
    core();
    if (typeof fn !== "function") invalid("fn", fn, "pass a function");
    if (Symbol.toStringTag in fn && String(fn[Symbol.toStringTag]).startsWith("Async")) {
      refuse("invalid-argument", "fn is async, so it would outlast its tensors; return a read's promise from a plain function");
    }
  });
  const made: Tensor[] = [];
  let returned: Set<unknown> | undefined;
  scopes.push(made);
  try {
    const result = fn();
    returned = reachable(result);
    return result;
  } finally {
    scopes.pop();
    for (const tensor of made) {
      if (returned?.has(tensor)) scopes[scopes.length - 1]?.push(tensor);
      else if (!kept?.has(tensor)) tensor.dispose();
    }
  }
}

/** Exempts a tensor from every `tidy`. */
export function keep(x: Tensor): Tensor {
  guard("keep", () => handleOf("x", x));
  (kept ??= new WeakSet()).add(x);
  return x;
}
