// Measures what narrowing would do to a tensor.
import { cast, inspect, tensor, tidy, type QuantizedType, type RawEntry } from "halfmat";

const FLOAT_TARGETS = ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"] as const;
export const TARGETS = [...FLOAT_TARGETS, "q16", "q8"] as const;
export type Target = (typeof TARGETS)[number];

/** The entries that are measured and converted, by their tags. */
export const SOURCES: Partial<Record<string, "float16" | "bfloat16" | "float32" | "float64">> = { F16: "float16", BF16: "bfloat16", F32: "float32", F64: "float64" };

/** Tensors are read in windows, so that none is ever held twice. */
const WINDOW = 2 ** 20;
export const EXPONENT_BIAS = 127;

export interface Loss {
  /** How many values it is about. */
  size: number;
  inexact: number;
  underflow: number;
  overflow: number;
  maxError: number;
}

export interface Survey {
  nan: number;
  infinite: number;
  /** Quantised types have one only for finite matrices. */
  losses: Partial<Record<Target, Loss>>;
  /** How many finite, nonzero values have each float32 exponent field. */
  exponentCounts: number[];
}

function addLosses(losses: Loss[]): Loss | undefined {
  const total = (key: keyof Loss) => losses.reduce((sum, loss) => sum + loss[key], 0);
  const maxError = losses.reduce((largest, loss) => Math.max(largest, loss.maxError), 0);
  return losses[0] && { size: total("size"), inexact: total("inexact"), underflow: total("underflow"), overflow: total("overflow"), maxError };
}

export function mergeSurveys(surveys: Survey[]): Survey {
  const total = (count: (survey: Survey) => number) => surveys.reduce((sum, survey) => sum + count(survey), 0);
  return {
    nan: total((survey) => survey.nan),
    infinite: total((survey) => survey.infinite),
    losses: Object.fromEntries(TARGETS.map((type) => [type, addLosses(surveys.flatMap(({ losses }) => losses[type] ?? []))])),
    exponentCounts: Array.from({ length: 255 }, (_, field) => total((survey) => survey.exponentCounts[field]!)),
  };
}

/** A float64 beyond float32's range counts for the nearer end. */
function countExponents(values: Float64Array): number[] {
  const [words, counts] = [new Uint32Array(values.buffer), new Uint32Array(255)];
  for (let index = 0; index < values.length; index++) {
    const field = (words[2 * index + 1]! >>> 20) & 0x7ff;
    if (values[index] !== 0 && field < 0x7ff) counts[Math.min(Math.max(field - 1023 + EXPONENT_BIAS, 0), 254)]!++;
  }
  return [...counts];
}

async function quantizedLoss(values: Float64Array, columns: number, dtype: QuantizedType): Promise<Loss> {
  const stored = await tidy(() => tensor(values, { shape: [values.length / columns, columns], dtype }).data());
  let [inexact, underflow, maxError] = [0, 0, 0];
  for (let index = 0; index < values.length; index++) {
    const error = Math.abs(stored[index]! - values[index]!);
    inexact += Number(error > 0);
    underflow += Number(error > 0 && stored[index] === 0);
    if (error > maxError) maxError = error;
  }
  return { size: values.length, inexact, underflow, overflow: 0, maxError };
}

export async function surveyEntry({ dtype, shape, data }: RawEntry): Promise<Survey> {
  const [from, windows, columns] = [SOURCES[dtype], [] as Survey[], shape.length === 2 ? shape[1]! : 1];
  const step = columns * Math.ceil(WINDOW / columns);
  let isQuantizable = shape.length === 2;
  for (let start = 0; start < data.length; start += step) {
    const values = cast((data as Float32Array).subarray(start, start + step), "float64", { from });
    const found = FLOAT_TARGETS.map((type) => ({ ...inspect(values, type), size: values.length }));
    const [losses, { nan, infinite, overflow }]: [Survey["losses"], (typeof found)[0]] = [Object.fromEntries(FLOAT_TARGETS.map((type, index) => [type, found[index]])), found[1]!];
    isQuantizable &&= nan + infinite + overflow === 0;
    if (isQuantizable) for (const type of ["q16", "q8"] as const) losses[type] = await quantizedLoss(values, columns, type);
    windows.push({ nan, infinite, losses, exponentCounts: countExponents(values) });
  }
  const survey = mergeSurveys(windows);
  return isQuantizable ? survey : { ...survey, losses: { ...survey.losses, q16: undefined, q8: undefined } };
}
