// Products from a JavaScript array to a JavaScript array, with the weights resident.
import { type FloatType, init, matmul, type StoredType, tensor } from "halfmat";
import { ceilings } from "../ceilings.ts";
import { assertClose, bellValues, type Product, randomSource, transposed } from "../data.ts";
import { eightBitPeerProducts, peerProducts } from "../peers/index.ts";
import type { Case, Contender, Settings } from "../timing.ts";

type Shape = [m: number, k: number, n: number];

/** Half of each list has one row. */
export const STANDARD: Shape[] = [
  [1, 64, 64], [1, 768, 3072], [1, 4096, 4096], [1, 576, 49152], [6, 768, 3072], [24, 384, 384], [129, 768, 3072], [1023, 1024, 1024],
];
const ODD: Shape[] = [
  [1, 97, 131], [1, 1001, 769], [1, 2049, 5003], [1, 383, 30521], [5, 1021, 1531], [13, 577, 1537], [47, 385, 1153], [333, 769, 511],
];

function seededShapes(seed: number): Shape[] {
  const random = randomSource(seed);
  const between = (low: number, high: number) => Math.round(low * (high / low) ** random());
  const oneRow = [[32, 256], [256, 2048], [2048, 8192], [8192, 50000]].map(([low, high]): Shape => [1, between(64, 2048), between(low, high)]);
  const manyRows = [[5, 16], [16, 64], [64, 256], [256, 1000]].map(([low, high]): Shape => [between(low, high), between(128, 1536), between(128, 2048)]);
  return [...oneRow, ...manyRows];
}

interface Variant {
  weights: FloatType;
  inputs?: FloatType;
  batch?: number;
  /** Of the weights. */
  deviation?: number;
  /** Our weights are quantised, and the 8-bit peers join. */
  isQuantized?: boolean;
}

export function ourProduct({ x, xShape, weights, wShape }: Product, dtype: StoredType, transposeB: boolean, inputs?: FloatType): Contender {
  const [k, n] = wShape.slice(-2);
  const shape = transposeB ? [...wShape.slice(0, -2), n, k] : wShape;
  const w = tensor(transposeB ? transposed(weights, k, n) : weights, { shape, dtype });
  const run = () => {
    const a = tensor(x, { shape: xShape, dtype: inputs });
    const y = matmul(a, w, { transposeB });
    const values = y.data();
    a.dispose();
    y.dispose();
    return values;
  };
  return { name: transposeB ? "[n, k]" : "[k, n]", role: "ours", run, dispose: () => w.dispose() };
}

export function makeProduct([m, k, n]: Shape, { weights, inputs, batch, deviation = 0.05 }: Variant): Product {
  const [leading, count] = [batch ? [batch] : [], batch ?? 1];
  return {
    x: bellValues(count * m * k, 1, inputs),
    xShape: [...leading, m, k],
    weights: bellValues(count * k * n, deviation, weights),
    wShape: [...leading, k, n],
  };
}

/** Checks 200 elements, the last among them, against float64 sums. Returns the root-mean-square error over their own. */
export function checkProduct({ x, xShape, weights, wShape }: Product, result: unknown, { name: who, isLossy }: Pick<Contender, "name" | "isLossy">): number {
  const [values, [m, k], n] = [result as Float32Array, xShape.slice(-2), wShape[wShape.length - 1]];
  assertClose(values.length, (x.length / k) * n, 0, `${who}'s length`);
  let [errors, squares] = [0, 0];
  for (let sample = 1; sample <= 200; sample++) {
    const index = Math.ceil((values.length * sample) / 200) - 1;
    const [row, column] = [Math.floor(index / n), index % n];
    let [sum, size] = [0, 0];
    for (let term = 0; term < k; term++) {
      const product = x[row * k + term] * weights[(Math.floor(row / m) * k + term) * n + column];
      [sum, size] = [sum + product, size + Math.abs(product)];
    }
    assertClose(values[index], sum, (isLossy ? 0.02 : (k + 2) * 2 ** -24) * size, who);
    [errors, squares] = [errors + (values[index] - sum) ** 2, squares + sum ** 2];
  }
  return Math.sqrt(errors / squares);
}

export const QUANTIZED = [{ name: "q16", isLossy: true }, { name: "q8", isLossy: true, league: "8-bit" }] as const;

function productCase(group: string, shape: Shape, variant: Variant, { threads, peers }: Settings): Case {
  let product: Product | undefined;
  const contenders = async () => {
    product = makeProduct(shape, variant);
    const { relaxedSimd } = await init({ threads });
    const ours = variant.isQuantized
      ? QUANTIZED.map((kind): Contender => ({ ...ourProduct(product as Product, kind.name, true), ...kind }))
      : [true, false].map((transposeB) => ourProduct(product as Product, variant.weights, transposeB, variant.inputs));
    const rivals = !peers ? [] : [...(await peerProducts(product)), ...(variant.isQuantized ? await eightBitPeerProducts(product) : [])];
    const onThreads = (count: number) => (contender: Contender) => ({ ...contender, before: () => init({ threads: count }) });
    const others = threads > 1
      ? ours.map(onThreads(1)).map((contender): Contender => ({ ...contender, name: `${contender.name} on one thread`, role: "ceiling" }))
      : variant.isQuantized ? [] : await ceilings(product.x.length * shape[2], product.weights.length * (variant.weights === "float32" ? 4 : 2), relaxedSimd);
    return [...ours.map(onThreads(threads)), ...rivals, ...others];
  };
  const name = `${variant.batch ? `${variant.batch} of ` : ""}${shape.join("×")}`;
  return { group, name, contenders, check: (result, who) => checkProduct(product as Product, result, who) };
}

const allShapes = (name: string, variant: Variant) => (settings: Settings): Case[] =>
  [...STANDARD, ...ODD, ...seededShapes(settings.seed)].map((shape) => productCase(`${name} weights`, shape, variant, settings));

export const bfloat16 = allShapes("bfloat16", { weights: "bfloat16" });
export const float16 = allShapes("float16", { weights: "float16" });
export const quantized = allShapes("quantised", { weights: "float32", isQuantized: true });

/** What the two main lists leave out. */
export function corners(settings: Settings): Case[] {
  const cases = (group: string, shapes: Shape[], variant: Variant) => shapes.map((shape) => productCase(group, shape, variant, settings));
  const few = [2, 3, 4, 8, 12, 16, 17].map((m): Shape => [m, 768, 1536]);
  const mixed: Shape[] = [[1, 768, 3072], [8, 768, 1536], [64, 768, 768]];
  return [
    ...cases("few rows, bfloat16", few, { weights: "bfloat16" }),
    ...cases("few rows, float16", few, { weights: "float16" }),
    ...cases("float32 weights", mixed, { weights: "float32" }),
    ...cases("half activations", mixed, { weights: "bfloat16", inputs: "float16" }),
    ...cases("float16, 5% subnormal", mixed, { weights: "float16", deviation: 0.001 }),
    ...cases("thin", [[1, 100_000, 1], [2000, 768, 1], [2000, 768, 3], [500, 384, 10], [1000, 3, 1000]], { weights: "bfloat16" }),
    ...cases("batches", [[1, 1, 1], [4, 4, 4], [16, 16, 16]], { weights: "bfloat16", batch: 2000 }),
    ...cases("batches", [[7, 9, 11], [24, 24, 24], [32, 32, 32]], { weights: "bfloat16", batch: 100 }),
    ...cases("batches", [[1, 64, 256], [47, 32, 47], [128, 64, 128]], { weights: "bfloat16", batch: 12 }),
  ];
}
