// What one format makes of one number.
import { cast, finfo, type FloatType } from "halfmat";

export type Encoding = ReturnType<typeof encode>;

const widthOf = (format: FloatType) => (format === "float32" ? 32 : 16);

function toBits(value: number, format: FloatType): number {
  const { buffer } = cast([value], format);
  return (format === "float32" ? new Uint32Array(buffer) : new Uint16Array(buffer))[0]!;
}

function fromBits(bits: number, format: FloatType): number {
  const pattern = format === "float32" ? Uint32Array.of(bits) : Uint16Array.of(bits);
  return Number(cast(new Uint8Array(pattern.buffer), "float64", { from: format })[0]);
}

/** Apart from the sign, bit patterns count upwards with the magnitudes that they stand for. */
function neighbour(stored: number, direction: 1 | -1, format: FloatType): number | undefined {
  if (Number.isNaN(stored) || stored === direction * Infinity) return undefined;
  if (stored === 0) return direction * finfo(format).smallestSubnormal;
  return fromBits(toBits(stored, format) + direction * Math.sign(stored), format);
}

function describeRounding(value: number, stored: number, format: FloatType): string {
  if (Number.isNaN(value)) return "not a number";
  if (value === stored) return "exact";
  if (!Number.isFinite(stored)) return "overflows";
  if (stored === 0) return "underflows";
  return Math.abs(stored) < finfo(format).smallestNormal ? "subnormal" : "rounded";
}

export function encode(value: number, format: FloatType) {
  const width = widthOf(format);
  const bits = toBits(value, format);
  const stored = fromBits(bits, format);
  const digits = bits.toString(2).padStart(width, "0");
  const fractionStart = width + Math.round(Math.log2(finfo(format).eps));
  return {
    format,
    width,
    bits,
    fields: { sign: digits.slice(0, 1), exponent: digits.slice(1, fractionStart), fraction: digits.slice(fractionStart) },
    stored,
    outcome: describeRounding(value, stored, format),
    error: value === stored ? 0 : stored - value,
    below: neighbour(stored, -1, format),
    above: neighbour(stored, 1, format),
  };
}
