// The three float formats by their definitions, in float64 arithmetic: the oracle for every cast.
export const HALVES = ["float16", "bfloat16"];
export const FLOATS = [...HALVES, "float32"];

// Built by doubling, since `**` need not be exact.
const POWERS = new Float64Array(2049).fill(1);
for (let i = 1; i <= 1024; i++) [POWERS[1024 + i], POWERS[1024 - i]] = [POWERS[1023 + i] * 2, POWERS[1025 - i] / 2];
export const twoTo = (exponent) => POWERS[1024 + exponent];

const format = (width, fraction, bias) => ({
  width,
  fraction,
  bias,
  max: (2 - twoTo(-fraction)) * twoTo(bias),
  smallestNormal: twoTo(1 - bias),
});
export const FORMATS = { float16: format(16, 10, 15), bfloat16: format(16, 7, 127), float32: format(32, 23, 127) };

const scratch = new DataView(new ArrayBuffer(8));

function exponentOf(x, dtype) {
  scratch.setFloat64(0, x);
  return Math.max(((scratch.getUint16(0) >> 4) & 0x7ff) - 1023, 1 - FORMATS[dtype].bias);
}

/** The spacing of a format's values around a finite x. */
export const ulp = (x, dtype) => twoTo(exponentOf(x, dtype) - FORMATS[dtype].fraction);

export const isNegative = (x) => x < 0 || Object.is(x, -0);
export const isNormal = (x, dtype) => Math.abs(x) >= FORMATS[dtype].smallestNormal && Math.abs(x) <= FORMATS[dtype].max;

/** One rounding to nearest, ties to even. */
export function round(x, dtype, saturate = false) {
  const { max } = FORMATS[dtype];
  if (!Number.isFinite(x)) return saturate === true ? Math.sign(x) * max : x;
  if (x === 0) return x;
  const step = ulp(x, dtype);
  const steps = Math.abs(x) / step;
  const below = Math.floor(steps);
  const magnitude = (steps - below > 0.5 || (steps - below === 0.5 && below % 2 === 1) ? below + 1 : below) * step;
  return Math.sign(x) * (magnitude <= max ? magnitude : saturate ? max : Infinity);
}

/** The same for a BigInt, which float64 may not hold. */
export function roundInteger(n, dtype, saturate) {
  const magnitude = n < 0n ? -n : n;
  const step = 1n << BigInt(Math.max(0, magnitude.toString(2).length - FORMATS[dtype].fraction - 1));
  const [below, twiceRest] = [magnitude / step, (magnitude % step) * 2n];
  const nearest = (twiceRest > step || (twiceRest === step && below % 2n === 1n) ? below + 1n : below) * step;
  return round(Number(n < 0n ? -nearest : nearest), dtype, saturate);
}

/** The value of a bit pattern. */
export function decode(bits, dtype) {
  const { width, fraction, bias } = FORMATS[dtype];
  const sign = bits >>> (width - 1) ? -1 : 1;
  const exponent = (bits >>> fraction) & (2 * bias + 1);
  const mantissa = bits & ((1 << fraction) - 1);
  if (exponent === 2 * bias + 1) return mantissa ? NaN : sign * Infinity;
  return sign * (exponent ? mantissa + twoTo(fraction) : mantissa) * twoTo(Math.max(exponent, 1) - bias - fraction);
}

export const decodeAll = (bits, dtype) => new Float64Array(bits.length).map((_, i) => decode(bits[i], dtype));

/** The values of what `cast` returns for a float type. */
export const valuesOf = (array, dtype) => (dtype === "float32" ? array : decodeAll(array, dtype));

export const allPatterns = () => new Uint16Array(65536).map((_, i) => i);

/** Every midpoint of a half type, the one above its largest value too, with the float on either side, in both signs. */
export function midpoints(dtype, ArrayType) {
  const values = [];
  for (let bits = 0; Number.isFinite(decode(bits, dtype)); bits++) {
    const middle = decode(bits, dtype) + ulp(decode(bits, dtype), dtype) / 2;
    const step = ArrayType === Float32Array ? ulp(middle, "float32") : ulp(middle, dtype) * twoTo(-40);
    for (const value of [middle - step, middle, middle + step]) values.push(value, -value);
  }
  return new ArrayType(values);
}

/** Values at which operations change their ways. */
export function specialValues(dtype) {
  const { max, smallestNormal } = FORMATS[dtype];
  return [NaN, ...[0, ulp(0, dtype), smallestNormal, 0.5, 1, 2, 3, max, Infinity].flatMap((x) => [x, -x])];
}
