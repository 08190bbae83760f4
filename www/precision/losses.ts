// Measures what narrowing would do to a tensor.
import { inspect, tidy, type Tensor } from "halfmat";

export const HALF_TYPES = ["float16", "bfloat16"] as const;
export type HalfType = (typeof HALF_TYPES)[number];

/** Tensors are read in windows, so that none is ever held twice. */
const WINDOW = 2 ** 20;
export const EXPONENT_BIAS = 127;

export interface Loss {
  inexact: number;
  underflow: number;
  overflow: number;
  maxError: number;
}

export interface Survey {
  size: number;
  losses: Record<HalfType, Loss>;
  /** How many finite, nonzero values have each float32 exponent field. */
  exponentCounts: number[];
}

function addLosses(losses: Loss[]): Loss {
  const total = (key: keyof Loss) => losses.reduce((sum, loss) => sum + loss[key], 0);
  const maxError = losses.reduce((largest, loss) => Math.max(largest, loss.maxError), 0);
  return { inexact: total("inexact"), underflow: total("underflow"), overflow: total("overflow"), maxError };
}

function forEachType(measure: (type: HalfType) => Loss): Survey["losses"] {
  return { float16: measure("float16"), bfloat16: measure("bfloat16") };
}

export function mergeSurveys(surveys: Survey[]): Survey {
  const total = (count: (survey: Survey) => number) => surveys.reduce((sum, survey) => sum + count(survey), 0);
  return {
    size: total((survey) => survey.size),
    losses: forEachType((type) => addLosses(surveys.map((survey) => survey.losses[type]))),
    exponentCounts: Array.from({ length: 255 }, (_, field) => total((survey) => survey.exponentCounts[field]!)),
  };
}

function countExponents(values: Float32Array): number[] {
  const words = new Uint32Array(values.buffer, values.byteOffset, values.length);
  const counts = new Uint32Array(256);
  for (let index = 0; index < words.length; index++) {
    const magnitude = words[index]! << 1;
    if (magnitude !== 0) counts[magnitude >>> 24]!++;
  }
  return [...counts.subarray(0, 255)];
}

export async function surveyTensor(tensor: Tensor): Promise<Survey> {
  const windows: Survey[] = [];
  for (let start = 0; start < tensor.size; start += WINDOW) {
    const values = await tidy(() => tensor.reshape([-1]).slice(0, start, Math.min(start + WINDOW, tensor.size)).data());
    const losses = forEachType((type) => inspect(values, type));
    windows.push({ size: values.length, losses, exponentCounts: countExponents(values) });
  }
  return mergeSurveys(windows);
}
