// Random programs against a float64 model. Values are integers, so every float32 sum is exact in any order and the
// comparison needs no tolerance. A variable is a tensor, its storage in the model, and its elements' places there.
import * as halfmat from "halfmat";
import { equal, ok, throws } from "../kit/assert.js";
import { FLOATS, round } from "../kit/floats.js";
import { ARITHMETIC, EXACT, REDUCTIONS, UNARY } from "../kit/functions.js";
import * as model from "../kit/model.js";
import { range } from "../kit/random.js";
import { expectClose, upload } from "../kit/tensors.js";
import { DISGUISES, HOLDERS } from "../kit/wrappers.js";

const { memory, tidy } = halfmat;
/** Small enough that a sum of 64 products stays exact. */
const MAX_VALUE = 500;
const MAX_SIZE = 64;
const ELEMENTWISE = { neg: EXACT.neg, abs: EXACT.abs, relu: UNARY.relu, add: ARITHMETIC.add, sub: ARITHMETIC.sub, mul: ARITHMETIC.mul, maximum: EXACT.maximum, less: EXACT.less, where: EXACT.where };

const valuesOf = ({ storage, places }) => model.map((place) => storage[place], places);

/** Whether strides exist that give these places, which is when a reshape can be a view. */
function isStrided({ shape, data }) {
  const strides = model.stridesOf(shape).map((step, axis) => (shape[axis] > 1 ? data[step] - data[0] : 0));
  const reached = model.gather(range(Math.max(0, ...data) + 1), shape, strides, data[0]).data;
  return reached.every((place, i) => place === data[i]);
}

class Program {
  live = [];
  disposed = [];
  log = [];

  constructor(random) {
    this.random = random;
  }

  /** Registers a tensor that has its own storage. */
  define(tensor, { shape, data }, more) {
    const storage = data.map((x) => round(x, tensor.dtype));
    return this.register({ tensor, storage, places: model.array(shape, (i) => i), ...more });
  }

  register(variable) {
    equal(variable.tensor.shape, variable.places.shape, `shape after ${this.log.join("; ")}`);
    this.live.push(variable);
    return variable;
  }

  integers = (shape) => model.array(shape, () => this.random.integer(-9, 9));

  create(shape = range(this.random.integer(0, 3)).map(() => this.random.pick([0, 1, 2, 2, 3, 3, 3, 4, 4]))) {
    const values = this.integers(shape);
    return this.define(upload({ ...values, dtype: this.random.pick(FLOATS) }), values);
  }

  /** A live variable whose shape passes the test, or else a new one of the fallback shape. */
  pick(test = () => true, fallback) {
    return this.random.pick(this.live.filter(({ places }) => test(places.shape))) ?? this.create(fallback);
  }

  /** Makes a call whose result the model says is `expected`, into a new tensor or an existing one. */
  compute(name, expected, call, defaultType = "float32") {
    if (expected.data.length > MAX_SIZE || expected.data.some((x) => !(Math.abs(x) <= MAX_VALUE))) return;
    const out = this.random.chance(0.5) && this.random.pick(this.live.filter(({ places }) => `${places.shape}` === `${expected.shape}`));
    this.log.push(`${name} to [${expected.shape}]${out ? ` in ${out.tensor.dtype} out` : ""}`);
    if (!out) {
      const dtype = this.random.pick([undefined, ...FLOATS]);
      const result = call({ dtype });
      equal(result.dtype, dtype ?? defaultType, name);
      this.define(result, expected);
    } else if (out.copied === "itself") {
      throws(() => call({ out: out.tensor }), "invalid-argument");
    } else if (!out.copied) {
      ok(call({ out: out.tensor }) === out.tensor, "out is returned");
      out.places.data.forEach((place, i) => (out.storage[place] = round(expected.data[i], out.tensor.dtype)));
    }
  }

  view(name, x, tensor, places) {
    this.log.push(`${name} of [${x.places.shape}] to [${places.shape}]`);
    this.register({ tensor, storage: x.storage, places, copied: x.copied && "its base" });
  }

  check(x) {
    expectClose(x.tensor, valuesOf(x), 0, `after ${this.log.join("; ")}`);
  }

  forget(variables) {
    this.live = this.live.filter((x) => !variables.includes(x));
    this.disposed.push(...variables);
  }

  run(steps) {
    for (let i = 0; i < steps; i++) this.random.pick(STEPS)(this, this.random);
  }
}

const withAxes = (program) => program.pick((shape) => shape.length > 0, [3, 3]);

const STEPS = [
  function write(program) {
    const values = program.integers(program.pick().places.shape);
    program.compute("tensor", values, (options) => upload(values, options));
  },
  (program) => program.create(),
  function elementwise(program, random) {
    const [name, exact] = random.pick(Object.entries(ELEMENTWISE));
    const operands = [program.pick()];
    while (operands.length < exact.length) operands.push(program.pick((shape) => model.broadcastShape(shape, ...operands.map((x) => x.places.shape)), []));
    program.compute(name, model.map(exact, ...operands.map(valuesOf)), (options) => halfmat[name](...operands.map((x) => x.tensor), options));
  },
  function matmul(program) {
    const a = withAxes(program);
    const k = a.places.shape.at(-1);
    const b = program.pick((shape) => model.matmulShape(a.places.shape, shape), [k, k]);
    program.compute("matmul", model.matmul(valuesOf(a), valuesOf(b)), (options) => halfmat.matmul(a.tensor, b.tensor, options));
  },
  function reduce(program, random) {
    const [x, name] = [withAxes(program), random.pick(["sum", "max"])];
    const how = { axis: random.integer(-x.places.shape.length, x.places.shape.length - 1), keepDims: random.chance(0.5) };
    program.compute(name, model.reduce(REDUCTIONS[name], valuesOf(x), how), (options) => halfmat[name](x.tensor, { ...how, ...options }));
  },
  function copy(program) {
    const x = program.pick();
    program.compute("copy", valuesOf(x), (options) => halfmat.copy(x.tensor, options), x.tensor.dtype);
  },
  function concat(program, random) {
    const x = withAxes(program);
    const axis = random.integer(0, x.places.shape.length - 1);
    program.compute("concat", model.concat([valuesOf(x), valuesOf(x)], axis), (options) => halfmat.concat([x.tensor, x.tensor], { axis, ...options }), x.tensor.dtype);
  },
  function take(program, random) {
    const x = withAxes(program);
    const rows = range(x.places.shape[0]).map(() => random.integer(0, x.places.shape[0] - 1));
    program.compute("take", model.take(valuesOf(x), rows), (options) => halfmat.take(x.tensor, rows, options));
  },
  function transpose(program, random) {
    const x = withAxes(program);
    const axes = random.shuffle(range(x.places.shape.length));
    program.view("transpose", x, x.tensor.transpose(axes), model.transpose(x.places, axes));
  },
  function slices(program, random) {
    const x = withAxes(program);
    const axis = random.integer(0, x.places.shape.length - 1);
    const size = x.places.shape[axis];
    const length = random.integer(Math.min(size, 1), size);
    // Two of one shape, so that one can be an overlapping `out` for the other.
    for (const start of [0, size - length]) program.view("slice", x, x.tensor.slice(axis, start, start + length), model.slice(x.places, axis, start, start + length));
  },
  function reshape(program, random) {
    const x = program.pick();
    const shape = random.pick([[x.places.data.length], [1, x.places.data.length], random.shuffle(x.places.shape)]);
    const places = { ...x.places, shape };
    if (isStrided(places)) program.view("reshape", x, x.tensor.reshape(shape), places);
    else program.define(x.tensor.reshape(shape), { ...valuesOf(x), shape }, { copied: "itself" });
  },
  (program) => program.check(program.pick()),
  function dispose(program) {
    const x = program.pick();
    x.tensor.dispose();
    program.forget([x]);
  },
  function disguise(program, random) {
    const [x, name] = [program.pick(), random.pick(Object.keys(DISGUISES))];
    program.log.push(name);
    x.tensor = DISGUISES[name](x.tensor);
  },
  function disposeOfCopy(program, random) {
    const x = random.chance(0.5) ? program.pick() : random.pick(program.disposed);
    if (!x) return;
    random.pick(Object.values(DISGUISES))(x.tensor).dispose();
    program.forget([x]);
  },
  function scope(program, random) {
    const outside = [...program.live];
    const made = () => program.live.filter((x) => !outside.includes(x));
    let returned;
    tidy(() => {
      program.run(random.integer(1, 4));
      returned = made().filter(() => random.chance(0.3));
      return returned.map((x) => random.pick(Object.values(HOLDERS))(x.tensor));
    });
    program.forget(made().filter((x) => !returned.includes(x)));
  },
  function mistake(program, random) {
    const { tensor: x } = program.pick();
    const gone = random.pick(program.disposed)?.tensor;
    const mistakes = [
      [() => halfmat.neg(x, { out: x, typo: true }), "invalid-argument"],
      [() => x.reshape([x.size + 1]), "shape-mismatch"],
      [() => halfmat.sum(x, { axis: 9, out: x }), "invalid-argument"],
      [() => halfmat.tensor(Array(x.size + 1).fill(0), { shape: [x.size + 1], out: x }), ["shape-mismatch", "invalid-argument"]],
      ...(gone ? [[() => halfmat.add(x, gone, { out: x }), "disposed"], [() => halfmat.copy(gone), "disposed"]] : []),
    ];
    throws(...random.pick(mistakes));
  },
];

export const programProperty = (random) => tidy(() => {
  const before = memory().tensors;
  const program = new Program(random);
  program.run(60);
  for (const x of program.live) program.check(x);
  equal(memory().tensors - before, program.live.length, "live handles");
});
