// What the benchmark times.
import { cast, matmul, tensor, tidy, type Device, type FloatType, type Read, type StoredType } from "halfmat";
import { randomValues } from "../lib/random.ts";
import { madeUpModel, PARAMETERS } from "./made-up-model.ts";

export type Results = Float32Array | Uint16Array | Uint32Array;

interface Prepared {
  run(): Results | Promise<Results>;
  dispose?(): void;
}

export interface Case {
  name: string;
  /** Values or floating-point operations in one run. */
  work: number;
  /** How far the GPU's results may lie from the CPU's, as a share of the largest. */
  tolerance: number;
  /** Makes the operands on the default device, and returns the call to time. */
  prepare(device: Device): Prepared | Promise<Prepared>;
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
    tolerance: 0,
    prepare(device) {
      const input = cast(randomValues(CAST_LENGTH), from);
      if (device === "webgpu") return { run: () => tidy((): Read<Results> => cast(tensor(input, { from }), to)[to === "float32" ? "data" : "bits"]()) };
      return { run: () => cast(input, to, { from }) };
    },
  };
}

function productCase(m: number, k: number, n: number, dtype: StoredType): Case {
  return {
    name: `${m} × ${k} × ${n}, ${dtype}`,
    work: 2 * m * k * n,
    tolerance: 1e-3,
    prepare() {
      const input = randomValues(m * k);
      const weights = tensor(randomValues(n * k, 2), { shape: [n, k], dtype });
      return {
        run: () => tidy(() => matmul(tensor(input, { shape: [m, k] }), weights, { transposeB: true }).data()),
        dispose: () => weights.dispose(),
      };
    },
  };
}

function decodeCase(dtype: StoredType): Case {
  return {
    name: `Decode step, ${dtype}`,
    work: PARAMETERS,
    tolerance: 1e-2,
    async prepare() {
      const model = await madeUpModel(dtype);
      tidy(() => void model.forward([1]));
      const run = () => {
        model.position = 1;
        return tidy(() => model.forward([2]).data());
      };
      return { run, dispose: () => model.dispose() };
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
      productCase(1, 2048, 2048, "q16"),
      productCase(1, 2048, 2048, "q8"),
      productCase(16, 768, 3072, "bfloat16"),
      productCase(256, 768, 768, "bfloat16"),
      productCase(256, 768, 768, "q16"),
      productCase(256, 768, 768, "q8"),
    ],
  },
  {
    title: "Language model",
    detail: "One token through a made-up model with the shape of SmolLM2 135M.",
    unit: "G weights/s",
    cases: [decodeCase("bfloat16"), decodeCase("q8")],
  },
];
