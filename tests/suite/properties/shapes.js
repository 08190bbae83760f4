// Shape arithmetic: a call gives the shape that NumPy would, or a HalfmatError where there is none or it is too large.
import { add, concat, matmul, sum, tidy, zeros } from "halfmat";
import { equal, isFailure, ok } from "../kit/assert.js";
import { broadcastShape, matmulShape, sizeOf } from "../kit/model.js";
import { range } from "../kit/random.js";

const MAX_RANK = 8;
const HUGE = [2 ** 16, 2 ** 16 + 1, 2 ** 30, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1, 2 ** 32, 2 ** 32 + 1, 2 ** 32 + 2, 2 ** 53];
const MALFORMED = [-1, -2, -(2 ** 31), -(2 ** 32), 0.5, NaN, Infinity];
/** Results between these sizes are legal but slow to make, so they are not tried. */
const [SMALL, TOO_LARGE] = [2 ** 14, 2 ** 32];

const isShape = (shape) => shape.length <= MAX_RANK && shape.every((size) => Number.isInteger(size) && size >= 0);
const indexIn = (index, length, last = length - 1) => (Number.isInteger(index) && index >= -length && index <= last ? index + (index < 0 ? length : 0) : undefined);

function axesIn(axes, rank) {
  const resolved = axes.map((axis) => indexIn(axis, rank));
  return !resolved.includes(undefined) && new Set(resolved).size === axes.length ? resolved : undefined;
}

/** Each draws arguments for a tensor `x`, and returns them, the call, and the expected shape or undefined. */
const CALLS = {
  zeros(_, { shape }) {
    const wanted = shape();
    return [wanted, () => zeros(wanted), isShape(wanted) ? wanted : undefined];
  },
  reshape(x, { random, shape }) {
    const wanted = random.chance(0.3) ? shape() : random.shuffle([...x.shape, ...random.pick([[], [1]])]).map((size) => (random.chance(0.2) ? -1 : size));
    const filled = wanted.filter((size) => size === -1).length === 1 ? wanted.map((size) => (size === -1 ? x.size / sizeOf(wanted.filter((other) => other !== -1)) : size)) : wanted;
    return [wanted, () => x.reshape(wanted), isShape(filled) && sizeOf(filled) === x.size ? filled : undefined];
  },
  transpose(x, { random, index }) {
    const axes = random.shuffle(range(x.shape.length)).map((axis) => (random.chance(0.1) ? index() : axis));
    return [axes, () => x.transpose(axes), axesIn(axes, x.shape.length)?.map((axis) => x.shape[axis])];
  },
  slice(x, { index }) {
    const args = [index(), index(), index()];
    const axis = indexIn(args[0], x.shape.length);
    const [start, end] = args.slice(1).map((bound) => indexIn(bound, x.shape[axis], x.shape[axis]));
    return [args, () => x.slice(...args), axis !== undefined && start <= end ? x.shape.with(axis, end - start) : undefined];
  },
  sum(x, { random, index }) {
    const axis = range(random.integer(1, 2)).map(index);
    const reduced = axesIn(axis, x.shape.length);
    return [axis, () => sum(x, { axis }), reduced && x.shape.filter((_, i) => !reduced.includes(i))];
  },
  add: (x, { other }) => [other.shape, () => add(x, other), broadcastShape(x.shape, other.shape)],
  matmul: (x, { other }) => [other.shape, () => matmul(x, other), matmulShape(x.shape, other.shape)],
  concat(x, { other, index }) {
    const axis = index();
    const at = indexIn(axis, x.shape.length);
    const fits = at !== undefined && x.shape.length === other.shape.length && x.shape.every((size, i) => i === at || size === other.shape[i]);
    return [[other.shape, axis], () => concat([x, other], { axis }), fits ? x.shape.with(at, x.shape[at] + other.shape[at]) : undefined];
  },
};

export const shapesProperty = (random) => tidy(() => {
  const size = () => (random.chance(0.85) ? random.integer(0, 3) : random.pick(random.pick([HUGE, MALFORMED])));
  const shape = () => range(random.pick([0, 1, 2, 2, 3, 3, 4, 8, 9])).map(size);
  const index = () => (random.chance(0.9) ? random.integer(-3, 3) : random.pick([...HUGE, ...MALFORMED]));
  let x = zeros(range(random.integer(0, 4)).map(() => random.integer(0, 3)));
  const operands = [x];

  for (let step = 0; step < 12; step++) {
    const name = random.pick(Object.keys(CALLS));
    const [args, call, expected] = CALLS[name](x, { random, shape, index, other: random.pick(operands) });
    const label = `${name} of [${x.shape}] with ${JSON.stringify(args)}`;
    if (expected && sizeOf(expected) > SMALL && sizeOf(expected) < TOO_LARGE) continue;
    let result;
    try {
      result = call();
    } catch (error) {
      isFailure(error, ["invalid-argument", "shape-mismatch", "out-of-memory"]);
      // An empty tensor may be refused for the size of its other axes.
      ok(!expected || sizeOf(expected.filter(Boolean)) >= 2 ** 28, `${label} was refused: ${error.message}`);
      continue;
    }
    equal(result.shape, expected, label);
    equal(result.size, sizeOf(expected), label);
    operands.push((x = result));
  }
});
