// The running wasm module, and views of its memory.
import { MAX_LENGTH, perAxis } from "./arguments.js";
import { refuse, show } from "./errors.js";
import type * as Exports from "./generated/main.js";

export type Core = Omit<typeof Exports, "default" | "initSync" | "imports" | "attach">;

/** The size that src/bindings gives the window. */
export const WINDOW_BYTES = 1 << 20;

export interface Heap {
  bytes: Uint8Array;
  words: Uint32Array;
  floats: Float32Array;
  doubles: Float64Array;
}

export interface Runtime {
  core: Core;
  memory: WebAssembly.Memory;
  /** Addresses in wasm memory. */
  window: number;
  description: number;
  /** The default device. */
  onGpu: boolean;
  threads: number;
  gpuDevice?: GPUDevice;
}

let running: Runtime | undefined;
let views: Heap | undefined;

export function start(runtime: Runtime): void {
  running = runtime;
}

let whenNotRunning = (): Runtime => refuse("not-initialized", "halfmat has not started; await init() first");

export function startOnFirstUse(create: () => Runtime): void {
  whenNotRunning = () => (running = create());
}

export function runtime(): Runtime {
  return running ?? whenNotRunning();
}

export function core(): Core {
  return runtime().core;
}

/** Views that reach the byte `end`. Growing the memory empties old views, or leaves them too short if it is shared. */
export function heap(end: number): Heap {
  if (views === undefined || views.bytes.length < end) {
    const { buffer } = runtime().memory;
    views = { bytes: new Uint8Array(buffer), words: new Uint32Array(buffer), floats: new Float32Array(buffer), doubles: new Float64Array(buffer) };
  }
  return views;
}

export function windowHeap(): Heap {
  return heap(runtime().window + WINDOW_BYTES);
}

function put(target: Uint32Array | Float64Array, start: number, values: ArrayLike<number>): number {
  for (let index = 0; index < values.length; index++) target[start + index] = values[index];
  return values.length;
}

/** Puts axes, or lengths that may be negative, in the window, and returns their count. */
export function passIntegers(name: string, values: unknown): number {
  return passNumbers(perAxis(name, values));
}

/** Puts numbers in the window, after `skipped` others, and returns the count of both. They must fit. */
export function passNumbers(values: ArrayLike<number>, skipped = 0): number {
  return skipped + put(windowHeap().doubles, (runtime().window >>> 3) + skipped, values);
}

/** Puts a new tensor's shape in the window, and returns its rank. */
export function passShape(shape: unknown): number {
  const lengths = perAxis("shape", shape, 0);
  if (lengths.some((length) => length > MAX_LENGTH)) {
    refuse("out-of-memory", `shape ${show(shape)} has a length above ${MAX_LENGTH}; split the tensor`);
  }
  return put(windowHeap().words, runtime().window >>> 2, lengths);
}

/** Runs `use` with a window of at least this size. */
export function withWindow<T>(bytes: number, use: (window: number) => T): T {
  const state = runtime();
  if (bytes <= WINDOW_BYTES) return use(state.window);
  state.window = state.core.resize_window(Math.min(bytes, MAX_LENGTH));
  try {
    return use(state.window);
  } finally {
    state.window = state.core.resize_window(0);
  }
}

/** Runs `use` with any number of 32-bit values in the window. */
export function withWords<T>(values: ArrayLike<number>, use: () => T): T {
  return withWindow(values.length * 4, (window) => {
    heap(window + values.length * 4 + 1).words.set(values, window >>> 2);
    return use();
  });
}
