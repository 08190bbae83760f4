// Sends all 2^32 float32 patterns through the SIMD casts. The oracle walks up the halves, midpoint by midpoint.
import { cast, init } from "../dist/index.js";

const CHUNK = 1 << 20;
const INFINITY = 0x7f800000;
const FORMATS = { float16: { fractionBits: 10, bias: 15 }, bfloat16: { fractionBits: 7, bias: 127 } };

function sweep(dtype, { fractionBits, bias }) {
  const infinity = (2 * bias + 1) << fractionBits;
  const valueOf = (half) => {
    const [exponent, fraction] = [half >> fractionBits, half % 2 ** fractionBits];
    return (fraction + (exponent > 0 ? 2 ** fractionBits : 0)) * 2 ** (Math.max(exponent, 1) - bias - fractionBits);
  };
  // The last float32 pattern that rounds to each half; a midpoint goes to the even one.
  const midpoints = Float32Array.from({ length: infinity }, (_, half) => (valueOf(half) + valueOf(half + 1)) / 2);
  const last = Uint32Array.from([...new Uint32Array(midpoints.buffer).map((bits, half) => bits - (half % 2)), INFINITY]);

  const [inputs, results] = [new Uint32Array(CHUNK), new Uint16Array(CHUNK)];
  for (const sign of [0, 1]) {
    for (let start = 0, expected = 0; start < 2 ** 31; start += CHUNK) {
      for (let index = 0; index < CHUNK; index++) inputs[index] = (start + index) | (sign << 31);
      cast(new Float32Array(inputs.buffer), dtype, { out: results });
      for (let index = 0; index < CHUNK; index++) {
        const isNan = start + index > INFINITY;
        if (!isNan && start + index > last[expected]) expected++;
        if (isNan ? (results[index] & 0x7fff) <= infinity : results[index] !== (expected | (sign << 15))) {
          throw new Error(`0x${inputs[index].toString(16)} became ${dtype} 0x${results[index].toString(16)}`);
        }
      }
    }
  }
  console.log(`${dtype}: all 4,294,967,296 float32 patterns round correctly`);
}

await init({ device: "wasm" });
for (const [dtype, format] of Object.entries(FORMATS)) sweep(dtype, format);
