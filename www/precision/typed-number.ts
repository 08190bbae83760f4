// Reads a number as people write it, and keeps it exact, since a float64 would already have rounded it.

/** A numerator, and a positive denominator. */
export type Ratio = [bigint, bigint];

export interface TypedNumber {
  /** Rounds to every narrower type as the typed number itself does. */
  value: number;
  /** Missing for infinity and NaN. */
  exact?: Ratio;
  /** How it was read, where that is open to doubt. */
  reading?: string;
}

/** Far beyond every format, and small enough to compute at once. */
const MAX_EXPONENT = 5000;

const bitLength = (whole: bigint) => whole.toString(2).length;
export const times = ([a, b]: Ratio, [c, d]: Ratio): Ratio => (d < 0n ? [-a * c, -b * d] : [a * c, b * d]);
export const minus = ([a, b]: Ratio, [c, d]: Ratio): Ratio => [a * d - c * b, b * d];

function power(base: bigint, exponent: number): Ratio {
  const size = base ** BigInt(Math.min(Math.abs(exponent), MAX_EXPONENT));
  return exponent < 0 ? [1n, size] : [size, 1n];
}

export function ratioOf(finite: number): Ratio {
  let doublings = 0;
  for (; !Number.isInteger(finite); doublings++) finite *= 2;
  return [BigInt(finite), 1n << BigInt(doublings)];
}

/** Rounds to odd, after which a second rounding does no harm. It stays finite and nonzero if the ratio is. */
export function toNumber([numerator, denominator]: Ratio): number {
  if (numerator <= 0n) return numerator === 0n ? 0 : -toNumber([-numerator, denominator]);
  const shift = 52 - bitLength(numerator) + bitLength(denominator);
  const [top, bottom] = times([numerator, denominator], shift < 0 ? [1n, 1n << BigInt(-shift)] : [1n << BigInt(shift), 1n]);
  const odd = (top / bottom) | (top % bottom === 0n ? 0n : 1n);
  return Math.min(Math.max(Number(odd) * 2 ** -shift, Number.MIN_VALUE), Number.MAX_VALUE);
}

function readPlain(text: string): Ratio | undefined {
  const [, base, toThe] = /^(\d{1,6})(?:\^|\*\*)\(?([-+]?\d+)\)?$/.exec(text) ?? [];
  if (Number(base) > 0) return power(BigInt(base!), Number(toThe));
  const hex = /^0x([\da-f]*)\.?([\da-f]*)(?:p([-+]?\d+))?$/.exec(text);
  const [, whole = "", fraction = "", exponent = 0] = hex ?? /^(\d*)\.?(\d*)(?:e([-+]?\d+))?$/.exec(text) ?? [];
  if (whole + fraction === "") return undefined;
  const scale = hex ? power(2n, Number(exponent) - 4 * fraction.length) : power(10n, Number(exponent) - fraction.length);
  return times([BigInt((hex ? "0x" : "") + whole + fraction), 1n], scale);
}

/** Commas before groups of three digits separate thousands. Any other is a decimal comma. */
function withoutCommas(text: string): string {
  if (/^[1-9]\d{0,2}(,\d{3})+(?![\d,])/.test(text)) return text.replaceAll(",", "");
  return (/^[1-9]\d{0,2}(\.\d{3})+,/.test(text) ? text.replaceAll(".", "") : text).replace(",", ".");
}

export function readNumber(typed: string): TypedNumber | undefined {
  const [, sign, text] = /^([-+]?)(.*)$/.exec(typed.toLowerCase().replaceAll("−", "-").replace(/[\s_]/g, ""))! as unknown as string[];
  const direction = sign === "-" ? -1 : 1;
  if (/^(inf(inity)?|∞|nan)$/.test(text!)) return { value: text === "nan" ? NaN : direction * Infinity };
  const parts = text!.split("/").map(withoutCommas);
  const [top, bottom] = [readPlain(parts[0]!), readPlain(parts[1] ?? "1")];
  if (!top || !bottom || bottom[0] === 0n || parts.length > 2) return undefined;
  const size = times(top, [bottom[1], bottom[0]]);
  const reading = text!.includes(",") ? sign + parts.join("/") : undefined;
  return { value: direction * toNumber(size), exact: times(size, [BigInt(direction), 1n]), reading };
}
