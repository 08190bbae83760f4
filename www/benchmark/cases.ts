// What the benchmark times.
import { cast, matmul, tensor, tidy, type Device, type FloatType } from "halfmat";
import { randomValues } from "../lib/random.ts";

export interface Case {
  name: string;
  /** Values or floating-point operations in one run. */
  work: number;
  /** Makes the operands on the default device, and returns the call to time. */
  prepare(device: Device): { run(): unknown; dispose?(): void };
}

export interface Group {
  title: string;
  detail: string;
  unit: string;
  cases: Case[];
}

const CAST_LENGTH = 1_000_000;

function castCase(from: FloatType, to: FloatType): Case {
  return {
    name: `${from} → ${to}`,
    work: CAST_LENGTH,
    prepare(device) {
      const input = cast(randomValues(CAST_LENGTH), from);
      if (device === "webgpu") return { run: () => tidy(() => cast(tensor(input, { from }), to).bits()) };
      return { run: () => cast(input, to, { from }) };
    },
  };
}

function productCase(m: number, k: number, n: number, dtype: FloatType): Case {
  return {
    name: `${m} × ${k} × ${n}, ${dtype}`,
    work: 2 * m * k * n,
    prepare() {
      const input = randomValues(m * k);
      const weights = tensor(randomValues(n * k), { shape: [n, k], dtype });
      return {
        run: () => tidy(() => matmul(tensor(input, { shape: [m, k] }), weights, { transposeB: true }).data()),
        dispose: () => weights.dispose(),
      };
    },
  };
}

export const GROUPS: Group[] = [
  {
    title: "Casts",
    detail: "A million values at a time.",
    unit: "G values/s",
    cases: [
      castCase("float32", "float16"),
      castCase("float16", "float32"),
      castCase("float32", "bfloat16"),
      castCase("bfloat16", "float32"),
    ],
  },
  {
    title: "Products",
    detail: "m × k × n, with the weights already on the device.",
    unit: "GFLOP/s",
    cases: [
      productCase(1, 2048, 2048, "bfloat16"),
      productCase(1, 2048, 2048, "float16"),
      productCase(16, 768, 3072, "bfloat16"),
      productCase(256, 768, 768, "bfloat16"),
    ],
  },
];
