// Views, and `out` for every function that computes a tensor.
import * as halfmat from "halfmat";
import { casesFor, defer, equal, ok, sameElements, throws } from "./kit/assert.js";
import { FLOATS, HALVES, round } from "./kit/floats.js";
import * as model from "./kit/model.js";
import { combinations, range, seeded } from "./kit/random.js";
import { sweep } from "./kit/sweep.js";
import { expectClose, expectValues, filled, sample, upload } from "./kit/tensors.js";

const { add, cast, copy, matmul, neg, tensor, zeros } = halfmat;
const counting = (shape, dtype) => ({ ...model.array(shape, (i) => i), dtype });

/** One call of each kind, from a 6×6 operand to a 6×6 result. */
const CALLS = {
  tensor: (_, options) => tensor(range(36), { shape: [6, 6], ...options }),
  cast: (x, options) => cast(x, options?.out.dtype ?? "float32", options),
  copy: (x, options) => copy(x, options),
  neg: (x, options) => neg(x, options),
  add: (x, options) => add(x, x.transpose(), options),
  where: (x, options) => halfmat.where(x, x.slice(0, 2, 3), 1, options),
  matmul: (x, options) => matmul(x, x, { bias: x.slice(0, 0, 1).reshape([6]), ...options }),
  sum: (x, options) => halfmat.sum(x.reshape([6, 6, 1]), { axis: 2, ...options }),
  concat: (x, options) => halfmat.concat([x.slice(0, 3), x.slice(0, 0, 3)], { axis: 0, ...options }),
  take: (x, options) => halfmat.take(x, [5, 4, 3, 0, 0, 1], options),
  softmax: (x, options) => halfmat.softmax(x, options),
  layerNorm: (x, options) => halfmat.layerNorm(x, x.slice(0, 0, 1).reshape([6]), x.slice(0, 1, 2).reshape([6]), { eps: 1e-5, ...options }),
  rmsNorm: (x, options) => halfmat.rmsNorm(x, x.slice(0, 0, 1).reshape([6]), { eps: 1e-5, ...options }),
  rope: (x, options) => halfmat.rope(x, { theta: 100, ...options }),
  attention(x, options) {
    const heads = x.reshape([1, 6, 6]);
    const out = options?.out.reshape([1, ...options.out.shape]);
    const result = halfmat.attention(heads, heads, heads, { ...options, out });
    return out && result === out ? options.out : result.reshape([6, 6]);
  },
};

/** Checks that `out` holds `plain`'s values, rounded once. */
function expectSameAs(out, plain, label) {
  const { dtype } = out;
  defer(Promise.all([out.data(), plain.data()]).then(([actual, values]) => sameElements(actual, values.map((x) => round(x, dtype)), label)));
}

export default {
  ...casesFor(FLOATS, (dtype) => `reshape, transpose and slice of ${dtype}`, (dtype) => () => {
    const values = counting([3, 5, 7], dtype);
    const x = upload(values);
    expectClose(x.transpose(), model.transpose(values));
    expectClose(x.transpose([-1, 0, 1]), model.transpose(values, [2, 0, 1]));
    expectClose(x.slice(1, 1, 4), model.slice(values, 1, 1, 4));
    expectClose(x.slice(-1, -4, -1), model.slice(values, 2, 3, 6));
    expectClose(x.slice(0, 1), model.slice(values, 0, 1, 3));
    expectClose(x.slice(0, 3), model.slice(values, 0, 3, 3));
    expectClose(x.reshape([-1, 21]), { ...values, shape: [5, 21] });
    expectClose(x.transpose().reshape([-1]), { ...model.transpose(values), shape: [105] });
    defer(Promise.all([x.transpose().bits(), copy(x.transpose()).bits()]).then(([a, b]) => sameElements(a, b, "bits of a view")));
  }),

  "views share their storage"() {
    const x = zeros([2, 3]);
    const [flat, columns] = [x.reshape([6]), x.transpose()];
    tensor([[1], [2]], { out: x.slice(1, 1, 2) });
    tensor([7, 8], { out: columns.slice(0, 2).reshape([2]) });
    x.dispose();
    expectValues(flat, [0, 1, 7, 0, 2, 8]);
    expectValues(columns, [0, 0, 1, 2, 7, 8]);
  },

  "a reshape that had to copy is refused as out"() {
    const out = zeros([2, 3]).transpose().reshape([6]);
    throws(() => neg(zeros([6]), { out }), "invalid-argument", "reshape");
    throws(() => tensor(range(6), { out }), "invalid-argument", "reshape");
  },

  ...casesFor(HALVES, (dtype) => `odd runs of ${dtype} leave their neighbours untouched`, (dtype) => () => {
    const writers = [
      (values, out) => upload(values, { out }),
      (values, out) => cast(upload(values), dtype, { out }),
      (values, out) => add(upload(values), 0, { out }),
      (values, out) => matmul(upload(values).reshape([-1, 1]), tensor([1]), { out: out.reshape([-1]) }),
    ];
    for (const [shape, start, write] of combinations([[1], [3], [5], [3, 3]], [0, 1, 2], writers)) {
      const values = counting(shape);
      const whole = filled([13], -1, dtype);
      write(values, whole.slice(0, start, start + values.data.length).reshape(shape));
      expectValues(whole, Array(13).fill(-1).toSpliced(start, values.data.length, ...values.data), `${shape} at ${start}: ${write}`);
      defer(cast(upload(values), dtype).bits().then((bits) => equal(bits.length, values.data.length)));
    }
  }),

  ...casesFor(Object.entries(CALLS), ([name]) => `out of ${name}`, ([name, call]) => () => {
    const values = sample(seeded(5), [6, 6]);
    const plain = call(upload(values));
    for (const dtype of sweep(FLOATS, 1)) {
      const whole = filled([6, 9], -1, dtype);
      for (const out of [zeros([6, 6], { dtype }), whole.slice(1, 1, 7).transpose()]) {
        ok(call(upload(values), { out }) === out, "out is returned");
        expectSameAs(out, plain, `${dtype} out`);
      }
      expectValues(whole.slice(1, 0, 1), Array(6).fill(-1), "before the view");
      expectValues(whole.slice(1, 7), Array(12).fill(-1), "after the view");
    }
    for (const overlap of [(whole) => whole.slice(0, 0, 6), (whole) => whole.slice(0, 1), (whole) => whole.slice(0, 0, 6).transpose()]) {
      const whole = zeros([7, 6]);
      const x = upload(values, { out: whole.slice(0, 0, 6) });
      expectSameAs(call(x, { out: overlap(whole) }), plain, `overlapping ${overlap}`);
    }
    for (const shape of [[36], [1, 6, 6], [6, 5]]) throws(() => call(upload(values), { out: zeros(shape) }), "shape-mismatch", name);
  }),

  "a long overlapping out, shifted either way"() {
    const values = counting([200_001]);
    for (const [from, to] of [[0, 1], [1, 0]]) {
      const whole = upload(values);
      expectClose(copy(whole.slice(0, from, from + 200_000), { out: whole.slice(0, to, to + 200_000) }), model.slice(values, 0, from, from + 200_000));
    }
  },

  "a key-value cache grows through views"() {
    const random = seeded(6);
    const steps = range(5).map(() => sample(random, [3, 1, 5], "float16"));
    const cache = zeros([3, 8, 5], { dtype: "float16" });
    steps.forEach((step, at) => {
      copy(upload(step, { dtype: "float32" }), { out: cache.slice(1, at, at + 1) });
      expectClose(cache.slice(1, 0, at + 1), model.concat(steps.slice(0, at + 1), 1));
    });
  },
};
