// Assertions that work in every engine.
import { HalfmatError } from "halfmat";

let count = 0;
const deferred = [];

const show = (value) =>
  JSON.stringify(value, (_, item) => {
    if (ArrayBuffer.isView(item)) return [...item];
    if (Object.is(item, -0)) return "-0";
    return typeof item === "bigint" || (typeof item === "number" && !Number.isFinite(item)) ? String(item) : item;
  });

export function ok(condition, message = "expected a true condition") {
  count++;
  if (!condition) throw new Error(message);
}

/** Deep equality. Typed arrays equal plain ones, NaN equals NaN, and the two zeros differ. */
export function equal(actual, expected, label = "values differ") {
  ok(show(actual) === show(expected), `${label}: got ${show(actual)?.slice(0, 400)}, expected ${show(expected)?.slice(0, 400)}`);
}

/** Fails at the first index for which `holds` is false, with what `describe` says of it. */
export function every(length, holds, describe) {
  count++;
  for (let i = 0; i < length; i++) if (!holds(i)) throw new Error(`${describe(i)} (index ${i} of ${length})`);
}

/** `equal` for long arrays. */
export function sameElements(actual, expected, label = "elements differ") {
  equal(actual.length, expected.length, `${label}: length`);
  every(actual.length, (i) => Object.is(actual[i], expected[i]), (i) => `${label}: got ${show(actual[i])}, expected ${show(expected[i])}`);
}

/** `codes` is a code, or an array of the acceptable ones. Each mention is a string or pattern to find in the message. */
export function isFailure(error, codes, ...mentions) {
  ok(error instanceof HalfmatError, `expected a HalfmatError (${codes}), got ${error}\n${error?.stack}`);
  ok([codes].flat().includes(error.code), `expected ${codes}, got ${error.code}: ${error.message}`);
  for (const mention of mentions) {
    ok(mention.test?.(error.message) ?? error.message.includes(mention), `"${error.message}" does not mention ${mention}`);
  }
}

/** What a call throws. */
export function thrownBy(call) {
  try {
    call();
  } catch (error) {
    return error;
  }
  throw new Error(`did not throw: ${call}`);
}

/** What a call rejects with, or throws before it returns a promise. */
export async function rejectionOf(call) {
  try {
    await call();
  } catch (error) {
    return error;
  }
  throw new Error(`did not reject: ${call}`);
}

export const throws = (call, ...expected) => isFailure(thrownBy(call), ...expected);
export const rejects = (call, ...expected) => defer(rejectionOf(call).then((error) => isFailure(error, ...expected)));

/** Makes the case wait for a promise and fail with it. Reads can then pile up, as they do in real programs. */
export function defer(promise) {
  promise.catch(() => {});
  deferred.push(promise);
  return promise;
}

/** Waits for all that was deferred, and returns how many assertions were made since the last call. */
export async function settle() {
  const failures = [];
  while (deferred.length > 0) {
    failures.push(...(await Promise.allSettled(deferred.splice(0))).filter(({ status }) => status === "rejected"));
  }
  if (failures.length === 1) throw failures[0].reason;
  if (failures.length > 1) throw new Error(`${failures.length} failures:\n${failures.slice(0, 12).map(({ reason }) => reason).join("\n")}`);
  const made = count;
  count = 0;
  return made;
}

/** Turns rows into cases. */
export const casesFor = (rows, name, body) =>
  Object.fromEntries(rows.map((row) => [name(row), body(row)]));
