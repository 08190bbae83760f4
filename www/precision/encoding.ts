// What one format makes of one number.
import { cast, finfo, type Float8Type, type FloatType } from "halfmat/cast";
import { minus, ratioOf, times, toNumber, type TypedNumber } from "./typed-number.ts";

export type Format = FloatType | Float8Type;
export type Encoding = ReturnType<typeof encode>;

const widthOf = (format: Format) => 8 * cast([], format).BYTES_PER_ELEMENT;

function toBits(value: number, format: Format): number {
  const stored = cast([value], format);
  return (format === "float32" ? new Uint32Array(stored.buffer) : stored)[0]!;
}

function fromBits(bits: number, format: Format): number {
  return cast(new Uint8Array(Uint32Array.of(bits).buffer, 0, widthOf(format) / 8), "float64", { from: format })[0]!;
}

/** Apart from the sign, bit patterns count upwards with the magnitudes that they stand for. */
function neighbour(stored: number, direction: 1 | -1, format: Format): number | undefined {
  if (Number.isNaN(stored) || stored === direction * Infinity) return undefined;
  if (stored === 0) return direction * finfo(format).smallestSubnormal;
  const next = fromBits(toBits(stored, format) + direction * Math.sign(stored), format);
  return Number.isNaN(next) ? undefined : next;
}

function describeRounding(value: number, stored: number, format: Format): string {
  if (Number.isNaN(value)) return "not a number";
  if (value === stored) return "exact";
  if (!Number.isFinite(stored)) return "overflows";
  if (stored === 0) return "underflows";
  return Math.abs(stored) < finfo(format).smallestNormal ? "subnormal" : "rounded";
}

export function encode({ value, exact }: TypedNumber, format: Format) {
  const width = widthOf(format);
  const bits = toBits(value, format);
  const stored = fromBits(bits, format);
  const digits = bits.toString(2).padStart(width, "0");
  const fractionStart = width + Math.round(Math.log2(finfo(format).eps));
  const error = exact && Number.isFinite(stored) ? minus(ratioOf(stored), exact) : undefined;
  return {
    format,
    width,
    bits,
    fields: { sign: digits.slice(0, 1), exponent: digits.slice(1, fractionStart), fraction: digits.slice(fractionStart) },
    stored,
    outcome: describeRounding(value, stored, format),
    error: error && toNumber(error),
    relativeError: error && (error[0] === 0n ? 0 : Math.abs(toNumber(times(error, [exact![1], exact![0]])))),
    below: neighbour(stored, -1, format),
    above: neighbour(stored, 1, format),
  };
}
