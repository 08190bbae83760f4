import { type ErrorCode, HalfmatError } from "halfmat";

/** `file` is the checkpoint's file that is at fault. */
export function refuse(code: ErrorCode, message: string, details?: { file?: string; cause?: unknown }): never {
  throw new HalfmatError(code, details?.file === undefined ? message : `${details.file}: ${message}`, details);
}

export const messageOf = (thrown: unknown): string => (thrown instanceof Error ? thrown.message : String(thrown));

export const isRecord = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null && !Array.isArray(value);

export type Check = [isValid: (value: unknown) => boolean, expected: string];

export const wholeFrom = (least: number): Check => [(value) => Number.isSafeInteger(value) && (value as number) >= least, `a whole number of at least ${least}`];
export const numberIn = (low: number, high: number, expected: string): Check => [(value) => typeof value === "number" && value >= low && value <= high, expected];
export const POSITIVE = numberIn(Number.MIN_VALUE, Number.MAX_VALUE, "a positive number");
export const ofType = (type: string): Check => [(value) => typeof value === type, `a ${type}`];
export const oneOf = (...choices: string[]): Check => [(value) => choices.includes(value as string), `one of ${choices.join(", ")}`];
export const SIGNAL: Check = [(value) => typeof (value as AbortSignal | null)?.throwIfAborted === "function", "an AbortSignal"];

/** As in the main entry, an unknown option is an error. */
export function checkOptions<T extends object>(call: string, options: T, checks: Record<keyof T, Check>): void {
  if (!isRecord(options)) refuse("invalid-argument", `${call}: options is ${String(options)}; pass an object`);
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(checks, name)) refuse("invalid-argument", `${call}: there is no option "${name}"; use ${Object.keys(checks).join(", ")}`);
    const [isValid, expected] = checks[name as keyof T];
    if (value !== undefined && !isValid(value)) refuse("invalid-argument", `${call}: ${name} is ${String(value)}; pass ${expected}`);
  }
}
