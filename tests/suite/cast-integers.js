// Casts between the float types and the integers or bool.
import { cast, tensor } from "halfmat";
import { casesFor, equal, ok, sameElements, throws } from "./kit/assert.js";
import { FLOATS, HALVES, allPatterns, decodeAll, roundInteger, specialValues, twoTo, valuesOf } from "./kit/floats.js";
import { combinations, range, seeded } from "./kit/random.js";
import { expectValues } from "./kit/tensors.js";

const INTEGERS = Object.entries({
  int8: Int8Array, uint8: Uint8Array, int16: Int16Array, uint16: Uint16Array,
  int32: Int32Array, uint32: Uint32Array, int64: BigInt64Array, uint64: BigUint64Array,
}).map(([dtype, Type]) => {
  const width = BigInt(8 * Type.BYTES_PER_ELEMENT);
  const low = dtype.startsWith("u") ? 0n : -(1n << (width - 1n));
  return { dtype, Type, low, high: low + (1n << width) - 1n, element: width === 64n ? BigInt : Number };
});

/** Both ends, random values of every length, and each format's ties with their neighbours. */
function hardIntegers({ low, high }) {
  const random = seeded(3);
  const ties = combinations(range(65), [8, 11, 24], [0n, 1n, 3n], [-1n, 0n, 1n]).map(([top, precision, halves, offset]) =>
    (1n << BigInt(top)) + (halves << BigInt(top - precision)) + offset);
  const scattered = range(2000).map((i) => ((BigInt(random.word()) << 32n) | BigInt(random.word())) >> BigInt(i % 64));
  return [low, high, ...[65519n, 65520n, ...ties, ...scattered].flatMap((n) => [n, -n])].filter((n) => n >= low && n <= high);
}

/** Each float type's inputs: the array to cast, its type, and its values. */
function floatSources() {
  const edges = combinations(range(66), [1, 1 - twoTo(-24), 1 + twoTo(-23), 1.5], [1, -1]).map(([power, scale, sign]) => sign * scale * twoTo(power));
  const floats = Float32Array.from([...specialValues("float32"), ...edges]);
  return [[floats, "float32", floats], ...HALVES.map((from) => [allPatterns(), from, decodeAll(allPatterns(), from)])];
}

export default {
  ...casesFor(INTEGERS, ({ dtype }) => `${dtype} to each float type is rounded once`, (integer) => () => {
    const values = hardIntegers(integer);
    const source = integer.Type.from(values, integer.element);
    const from = integer.dtype;
    for (const [to, saturate] of combinations(FLOATS, [false, true])) {
      sameElements(valuesOf(cast(source, to, { from, saturate }), to), values.map((n) => roundInteger(n, to, saturate)), to);
    }
    expectValues(tensor(source, { from, dtype: "bfloat16" }), values.map((n) => roundInteger(n, "bfloat16")), "tensor");
    sameElements(cast(source, from, { from }), source, "to itself");
  }),

  ...casesFor(INTEGERS, ({ dtype }) => `each float type to ${dtype} truncates and clamps`, ({ dtype, Type, low, high, element }) => () => {
    const convert = (x) => element(Number.isNaN(x) ? 0n : x <= Number(low) ? low : x >= Number(high) ? high : BigInt(Math.trunc(x)));
    for (const [source, from, values] of floatSources()) {
      const result = cast(source, dtype, { from });
      ok(result instanceof Type, `expected a ${Type.name}`);
      sameElements(result, Array.from(values, convert), from);
    }
  }),

  "bool is x != 0, and reads as 0 or 1"() {
    for (const [source, from, values] of floatSources()) {
      const result = cast(source, "bool", { from });
      ok(result instanceof Uint8Array, "expected a Uint8Array");
      sameElements(result, values.map((x) => Number(x !== 0)), from);
    }
    for (const to of FLOATS) equal(valuesOf(cast(Uint8Array.of(0, 1, 2, 255), to, { from: "bool" }), to), [0, 1, 1, 1], to);
  },

  "two types of which neither is a FloatType are refused"() {
    throws(() => cast(Int32Array.of(1), "int8"), "invalid-argument", "cast", "int32", "int8");
    throws(() => cast([1], "int32"), "invalid-argument", "cast");
    throws(() => cast(Int8Array.of(1), "float64"), "invalid-argument", "cast");
    equal(cast([1.1, -0], "float64"), [1.1, -0]);
  },
};
