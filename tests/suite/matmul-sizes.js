// Products at sizes around every likely tile and block edge, for each mix of dtypes and layouts.
import { casesFor } from "./kit/assert.js";
import { FLOATS } from "./kit/floats.js";
import { expectProduct } from "./kit/products.js";
import { combinations, range, seeded } from "./kit/random.js";
import { sweep } from "./kit/sweep.js";
import { sample } from "./kit/tensors.js";

const around = (sizes) => [...new Set(sizes.flatMap((size) => [size - 1, size, size + 1]))];
const EDGES = around([2, 4, 8, 16, 32, 64, 128, 256, 512, 6, 12, 18, 24, 48, 96, 192, 384]);
const ROWS = [...range(20).map((i) => i + 1), 33, 65, 130, 260];
const MIXES = combinations(FLOATS, FLOATS);
const TRANSPOSES = combinations([false, true], [false, true]);

function check(random, [m, k, n], [typeA, typeB], [transposeA, transposeB]) {
  expectProduct(sample(random, [m, k], typeA), sample(random, [k, n], typeB), { transposeA, transposeB });
}

/** The bound is loose for long sums, but these integers sum exactly in any order, so a lost term shows. */
function expectEveryTerm(random, [m, k, n], transposeB) {
  const signs = { shape: [m, k], dtype: "float16", data: sample(random, [m, k]).data.map(Math.sign) };
  expectProduct(signs, sample(random, [k, n], "bfloat16", 128, 200), { transposeB, exact: true });
}

export default {
  ...casesFor(MIXES, (mix) => `${mix.join(" × ")} around the edges of m, k and n`, (mix) => () => {
    const random = seeded(10 + MIXES.indexOf(mix));
    const small = () => random.pick([3, 8, 13, 24, 35]);
    const rows = () => random.pick([1, 1, 2, 4, 7, 17, 35]);
    const shapes = [
      ...Array.from(new Set([...ROWS, ...EDGES]), (m) => [m, small(), small()]),
      ...EDGES.flatMap((size) => [[rows(), size, small()], [rows(), small(), size]]),
    ];
    // Every device tries every size on the mix that models use. The layout of `a` is drawn for the others.
    const products = combinations(shapes, [false, true]);
    if (`${mix}` === "float32,bfloat16") for (const [shape, transposeB] of products) check(random, shape, mix, [false, transposeB]);
    for (const [shape, transposeB] of sweep(products, 3)) check(random, shape, mix, [random.chance(0.5), transposeB]);
  }),

  ...casesFor(FLOATS, (dtype) => `1 to 260 rows against a ${dtype} weight of several blocks`, (dtype) => () => {
    const random = seeded(20);
    const weights = [[131, 77], [136, 80]].map((shape) => sample(random, shape, dtype));
    for (const [weight, m, transposeB] of sweep(combinations(weights, ROWS, [false, true]), 3)) {
      expectProduct(sample(random, [m, weight.shape[0]], random.pick(FLOATS)), weight, { transposeB });
    }
  }),

  "several blocks along all three axes at once"() {
    const random = seeded(21);
    const shapes = [[257, 513, 129], [130, 257, 515], [256, 256, 256], [65, 1025, 131], [1, 577, 1537], [1, 1024, 1024], [5, 1031, 521], [16, 768, 512]];
    for (const [i, shape] of sweep([...shapes.entries()], 3)) check(random, shape, MIXES[i], TRANSPOSES[i % 4]);
  },

  "many rows against a few columns"() {
    const random = seeded(23);
    const shapes = combinations([6, 13, 250, 256, 265, 530], [8, 31, 100], [2, 3, 5, 6, 12, 13]);
    for (const shape of sweep([...shapes, [40, 2100, 4], [20, 4100, 11]], 4)) check(random, shape, random.pick(MIXES), [false, random.chance(0.5)]);
  },

  "batches of small products, at every width"() {
    const random = seeded(24);
    for (const [m, n] of sweep(combinations([1, 3, 4, 5, 9, 32, 33], range(33).map((i) => i + 1)), 4)) {
      const [batch, k, [typeA, typeB]] = [random.pick([2, 3, 7]), random.pick([1, 2, 7, 32]), random.pick(MIXES)];
      const options = { transposeB: random.chance(0.5), bias: random.chance(0.5) ? sample(random, [n]) : undefined };
      expectProduct(sample(random, [batch, m, k], typeA), sample(random, [batch, k, n], typeB), options);
    }
  },

  "one row against a long sum that is shared out"() {
    const random = seeded(25);
    for (const [k, n] of sweep([[2047, 256], [2048, 255], [2048, 256], [2055, 263], [4099, 300]], 2)) {
      const [typeA, typeB] = random.pick(MIXES);
      expectProduct(sample(random, [1, k], typeA), sample(random, [k, n], typeB), { bias: sample(random, [n]), activation: "relu" });
      expectEveryTerm(random, [1, k, n], false);
    }
  },

  "long sums with small outputs"() {
    const random = seeded(22);
    const shapes = [[1, 70_000, 1], [1, 65_537, 3], [3, 70_000, 2], [2, 16_385, 5], [8, 8192, 8], [17, 4097, 9], [1, 4095, 33], [33, 2049, 33]];
    for (const [shape, transposeB] of sweep(combinations(shapes, [false, true]), 4)) {
      check(random, shape, random.pick(MIXES), [false, transposeB]);
      expectEveryTerm(random, shape, transposeB);
    }
  },
};
