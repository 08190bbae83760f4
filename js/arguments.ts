// Checks of JavaScript values. Whatever depends on a tensor's shape is checked in Rust.
import { invalid, refuse, show } from "./errors.js";

export const NONE = -1;
export const MAX_RANK = 8;
export const MAX_LENGTH = 2 ** 31 - 1;
const NO_OPTIONS = {};

export function readOptions<T extends object>(options: T | undefined, known: readonly (keyof T)[]): Partial<T> {
  if (options === undefined) return NO_OPTIONS;
  if (typeof options !== "object" || options === null || Array.isArray(options)) invalid("options", options, "pass an object");
  for (const key in options) {
    if (!known.includes(key)) refuse("invalid-argument", `there is no option ${show(key)}; use ${known.join(", ")}`);
  }
  return options;
}

/** The position of `value` among the choices. */
export function choice(name: string, value: unknown, choices: readonly unknown[]): number {
  const index = choices.indexOf(value);
  return index < 0 ? invalid(name, value, `use one of ${choices.map(show).join(", ")}`) : index;
}

export function optionalChoice(name: string, value: unknown, choices: readonly unknown[]): number {
  return value === undefined ? NONE : choice(name, value, choices);
}

export function flag(name: string, value: unknown = false): boolean {
  return typeof value === "boolean" ? value : invalid(name, value, "pass true or false");
}

const SATURATIONS = [false, true, "finite"];
export function saturation(value: unknown): number {
  return value === undefined ? 0 : choice("saturate", value, SATURATIONS);
}

export function integer(name: string, value: unknown, least = -Infinity): number {
  if (Number.isSafeInteger(value) && (value as number) >= least) return value as number;
  invalid(name, value, `pass a whole number${least > -Infinity ? ` of at least ${least}` : ""}`);
}

export function finite(name: string, value: unknown): number {
  return Number.isFinite(value) ? (value as number) : invalid(name, value, "pass a finite number");
}

/** One whole number for each of a tensor's axes. */
export function perAxis(name: string, values: unknown, least = -Infinity): readonly number[] {
  if (!Array.isArray(values) || values.length > MAX_RANK) invalid(name, values, `pass an array of at most ${MAX_RANK} whole numbers`);
  for (let axis = 0; axis < values.length; axis++) {
    if (!(Number.isSafeInteger(values[axis]) && values[axis] >= least)) integer(`a number in ${name}`, values[axis], least);
  }
  return values;
}
