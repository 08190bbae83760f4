// Casts among the float types against the oracle, for typed arrays on the CPU and for tensors on the device.
import { bf16round, cast, f16round, finfo, inspect, tensor } from "halfmat";
import reference from "../reference/casts.json" with { type: "json" };
import { casesFor, defer, equal, ok, sameElements } from "./kit/assert.js";
import { FLOATS, FORMATS, HALVES, allPatterns, decode, decodeAll, midpoints, round, specialValues, twoTo, ulp, valuesOf } from "./kit/floats.js";
import { combinations, range, seeded } from "./kit/random.js";
import { expectValues } from "./kit/tensors.js";

const SATURATIONS = [false, true, "finite"];

/** Checks the array cast, and for a source that a tensor can hold, the cast on the device. */
function expectCast(source, from, to, expected, saturate = false) {
  const label = `${from} to ${to}, saturate ${saturate}, length ${source.length}`;
  sameElements(valuesOf(cast(source, to, { from, saturate }), to), expected, label);
  if (!FLOATS.includes(from)) return;
  const bits = cast(tensor(source, { from }), to, { saturate }).bits();
  defer(bits.then((bits) => sameElements(decodeAll(bits, to), expected, `tensor, ${label}`)));
}

function referenceSource({ from, input }) {
  if (from === "float32") return new Float32Array(Uint32Array.of(Number(input)).buffer);
  if (from === "float64") return new Float64Array(BigUint64Array.of(BigInt(input)).buffer);
  if (HALVES.includes(from)) return Uint16Array.of(Number(input));
  if (from.endsWith("64")) return (from === "int64" ? BigInt64Array : BigUint64Array).of(BigInt(input));
  return globalThis[`${from[0].toUpperCase()}${from.slice(1)}Array`].of(Number(input));
}

export default {
  "the reference cases"() {
    ok(reference.cases.length > 0);
    for (const [row, to, saturate] of combinations(reference.cases, HALVES, [false, true])) {
      const pattern = row[saturate ? `${to}Saturated` : to];
      expectCast(referenceSource(row), row.from, to, [pattern === "NaN" ? NaN : decode(Number(pattern), to)], saturate);
    }
  },

  ...casesFor(HALVES, (from) => `all ${from} patterns to each float type`, (from) => () => {
    const values = decodeAll(allPatterns(), from);
    for (const [to, saturate] of combinations(FLOATS, SATURATIONS)) {
      expectCast(allPatterns(), from, to, values.map((x) => round(x, to, saturate)), saturate);
    }
    sameElements(cast(allPatterns(), "float64", { from }), values, "float64");
    const x = tensor(allPatterns(), { from });
    expectValues(x, values, "data()");
    defer(x.bits().then((bits) => sameElements(bits, allPatterns(), "bits()")));
  }),

  ...casesFor(HALVES, (to) => `every ${to} midpoint and its neighbours`, (to) => () => {
    for (const [from, Type] of [["float32", Float32Array], ["float64", Float64Array]]) {
      const source = midpoints(to, Type);
      for (const saturate of SATURATIONS) expectCast(source, from, to, source.map((x) => round(x, to, saturate)), saturate);
    }
    const source = midpoints(to, Float64Array);
    const expected = source.map((x) => round(x, to));
    sameElements(source.map(to === "float16" ? f16round : bf16round), expected, "scalar rounding");
    sameElements(decodeAll(cast([...source], to), to), expected, "number[]");
  }),

  "random float32 patterns, NaN payloads among them, give the same bits from arrays and tensors"() {
    const patterns = new Uint32Array(100_001).map(seeded(1).word);
    patterns.set([0x7f800001, 0xff800001, 0x7f801000, 0x7fffffff, 0xffffffff, 0x7f80ffff, 0x7fff8000]);
    const source = new Float32Array(patterns.buffer);
    for (const to of HALVES) {
      sameElements(decodeAll(cast(source, to), to), source.map((x) => round(x, to)), to);
      defer(cast(tensor(source), to).bits().then((bits) => sameElements(bits, cast(source, to), `bits of ${to}`)));
    }
  },

  "float64 extremes and float32 ties"() {
    const { max } = FORMATS.float32;
    const magnitudes = [5e-324, 1e-300, twoTo(-150), twoTo(-150) * 1.0001, 1 + twoTo(-24), 1 + twoTo(-24) + twoTo(-52), max + twoTo(102), max + twoTo(103), 1e300];
    const source = Float64Array.from([...magnitudes.flatMap((x) => [x, -x]), ...specialValues("float32")]);
    for (const [to, saturate] of combinations(FLOATS, SATURATIONS)) expectCast(source, "float64", to, source.map((x) => round(x, to, saturate)), saturate);
    expectCast(new Float32Array(source), "float32", "float32", source.map((x) => round(Math.fround(x), "float32", true)), true);
    sameElements(cast(new Float32Array(source), "float64"), source.map(Math.fround));
    sameElements(source.map(f16round), source.map((x) => round(x, "float16")));
    sameElements(source.map(bf16round), source.map((x) => round(x, "bfloat16")));
  },

  ...casesFor(HALVES, (to) => `a ${to} tie or NaN at each position of lengths 1 to 70`, (to) => () => {
    const step = ulp(1, to);
    const odd = [1 + step / 2, 1 + 1.5 * step, NaN];
    for (const length of range(70).map((i) => i + 1)) {
      const rows = combinations(odd, range(length)).map(([value, at]) => new Float32Array(length).fill(3).fill(value, at, at + 1));
      for (const row of rows) {
        const bits = cast(row, to);
        sameElements(decodeAll(bits, to), row.map((x) => round(x, to)), `length ${length}`);
        sameElements(cast(bits, "float32", { from: to }), decodeAll(bits, to), `back, length ${length}`);
      }
      for (const value of odd) expectCast(new Float32Array(length).fill(value), "float32", to, Array(length).fill(round(value, to)));
    }
  }),

  "finfo describes each format"() {
    for (const dtype of FLOATS) {
      const { max, smallestNormal } = FORMATS[dtype];
      const expected = { max, min: -max, smallestNormal, smallestSubnormal: ulp(0, dtype), eps: ulp(1, dtype) };
      equal(Object.entries(finfo(dtype)).sort(), Object.entries(expected).sort(), dtype);
    }
  },

  "inspect counts what a cast would do"() {
    const random = seeded(2);
    const wide = new Float64Array(70_001).map(() => random.between(-1, 1) * twoTo(random.integer(-140, 130)));
    wide.set([...specialValues("float32"), 65519.99, 65520]);
    const sources = [[wide, wide], [[...wide], wide], [new Float32Array(wide), wide.map(Math.fround)], [Int32Array.of(0, 2049, 70_000), [0, 2049, 70_000]], [[], []]];
    sources.push(...HALVES.map((from) => [allPatterns(), decodeAll(allPatterns(), from), { from }]));
    for (const [to, [source, values, options]] of combinations(HALVES, sources)) {
      const finite = values.filter(Number.isFinite);
      const kept = finite.filter((x) => Number.isFinite(round(x, to)));
      const expected = {
        overflow: finite.length - kept.length,
        underflow: kept.filter((x) => x !== 0 && round(x, to) === 0).length,
        inexact: finite.filter((x) => round(x, to) !== x).length,
        nan: values.filter(Number.isNaN).length,
        infinite: values.filter((x) => Math.abs(x) === Infinity).length,
        maxError: kept.reduce((worst, x) => Math.max(worst, Math.abs(round(x, to) - x)), 0),
      };
      equal(Object.entries(inspect(source, to, options)).sort(), Object.entries(expected).sort(), `${source.constructor.name} to ${to}`);
    }
  },
};
