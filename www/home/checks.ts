// A cast and a product on the default device, each compared with answers that do not come from that device.
import { bf16round, cast, matmul, tensor, tidy } from "halfmat";
import { randomValues } from "../lib/random.ts";

/** Bit patterns that follow from each format's definition. */
const KNOWN_CASTS = [
  { label: "1", value: 1, float16: 0x3c00, bfloat16: 0x3f80 },
  { label: "π", value: Math.PI, float16: 0x4248, bfloat16: 0x4049 },
  { label: "−0.1", value: -0.1, float16: 0xae66, bfloat16: 0xbdcd },
  { label: "1e−7", value: 1e-7, float16: 0x0002, bfloat16: 0x33d7 },
  { label: "70000", value: 70000, float16: 0x7c00, bfloat16: 0x4789 },
];

export async function checkCast() {
  const values = Float32Array.from(KNOWN_CASTS, ({ value }) => value);
  const narrow = (to: "float16" | "bfloat16") => tidy(() => cast(tensor(values), to).bits());
  const [float16, bfloat16] = await Promise.all([narrow("float16"), narrow("bfloat16")]);
  return {
    rows: KNOWN_CASTS.map(({ label }, index) => ({ label, bits: [float16[index]!, bfloat16[index]!] })),
    passed: KNOWN_CASTS.every((known, index) => known.float16 === float16[index] && known.bfloat16 === bfloat16[index]),
  };
}

export async function checkProduct() {
  const [m, k, n] = [32, 256, 128];
  const inputs = randomValues(m * k);
  const weights = randomValues(n * k, 2).map(bf16round);
  const product = await tidy(() => {
    const b = tensor(weights, { shape: [n, k], dtype: "bfloat16" });
    return matmul(tensor(inputs, { shape: [m, k] }), b, { transposeB: true }).data();
  });

  let largestError = 0;
  let allowedError = Infinity;
  for (let row = 0; row < m; row++) {
    for (let column = 0; column < n; column++) {
      let exact = 0;
      let magnitude = 0;
      for (let i = 0; i < k; i++) {
        const term = inputs[row * k + i]! * weights[column * k + i]!;
        exact += term;
        magnitude += Math.abs(term);
      }
      largestError = Math.max(largestError, Math.abs(product[row * n + column]! - exact));
      // The textbook bound on a float32 dot product, in whatever order it is summed.
      allowedError = Math.min(allowedError, k * 2 ** -24 * magnitude);
    }
  }
  return { shape: [m, k, n], largestError, allowedError, passed: largestError <= allowedError };
}
