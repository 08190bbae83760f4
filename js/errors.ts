export type ErrorCode =
  | "invalid-argument"
  | "shape-mismatch"
  | "disposed"
  | "not-initialized"
  | "unsupported"
  | "out-of-memory"
  | "device-lost"
  | "invalid-file"
  | "overflow"
  | "load-failed"
  | "internal";

/** Every failure of a halfmat call. The message names the call, the offending value and the remedy. */
export class HalfmatError extends Error {
  /** Survives minifying. @internal */
  static override readonly name = "HalfmatError";
  override name = "HalfmatError";
  readonly code: ErrorCode;
  /** From `halfmat/models`: the checkpoint's file that is at fault. */
  declare readonly file?: string;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown; file?: string }) {
    super(message, options);
    this.code = code;
    if (options?.file !== undefined) this.file = options.file;
  }
}

/** What Rust and `refuse` throw. The public function that catches it adds its own name. */
type Refusal = [code: ErrorCode, message: string, cause?: unknown];

/** @internal */
export function refuse(code: ErrorCode, message: string, cause?: unknown): never {
  throw [code, message, cause] satisfies Refusal;
}

let recover: (() => void) | undefined;

/** Sets what tidies up after an exception that may have cut a call into wasm short. @internal */
export function recoverWith(action: () => void): void {
  recover = action;
}

function classify(thrown: unknown): Refusal {
  recover?.();
  // The engine throws a RangeError when it has no room for an array, and a TypeError for a value that it cannot use.
  if (thrown instanceof RangeError) return ["out-of-memory", `${thrown.message}; work on smaller parts`, thrown];
  const isTrap = typeof WebAssembly === "object" && thrown instanceof WebAssembly.RuntimeError;
  if (isTrap) return ["internal", `halfmat failed (${thrown.message}), through no fault of the arguments; please report it`, thrown];
  return ["invalid-argument", `${String(thrown)}; check the arguments`, thrown];
}

/** @internal */
export function explain(call: string, thrown: unknown): HalfmatError {
  if (thrown instanceof HalfmatError) return thrown;
  const [code, message, cause] = Array.isArray(thrown) ? (thrown as Refusal) : classify(thrown);
  return new HalfmatError(code, `${call}: ${message}`, cause === undefined ? undefined : { cause });
}

/** Why something failed, for a sentence of one's own. @internal */
export const reasonOf = (thrown: unknown): string => (Array.isArray(thrown) ? (thrown as Refusal)[1] : String(thrown));

/** Runs the body of a public function. @internal */
export function guard<T>(call: string, body: () => T): T {
  try {
    return body();
  } catch (thrown) {
    throw explain(call, thrown);
  }
}

/** A value as a message shows it. @internal */
export function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value);
  if (Array.isArray(value)) {
    const items = value.slice(0, 10).map((item) => (Array.isArray(item) ? "[…]" : show(item)));
    return `[${items.join(", ")}${value.length > 10 ? ", …" : ""}]`;
  }
  if (Object(value) !== value) return String(value) + (typeof value === "bigint" ? "n" : "");
  return `of type ${Object.prototype.toString.call(value).slice(8, -1)}`;
}

/** @internal */
export function invalid(name: string, value: unknown, remedy: string): never {
  refuse("invalid-argument", `${name} is ${show(value)}; ${remedy}`);
}
