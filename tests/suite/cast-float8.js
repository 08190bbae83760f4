// The 8-bit floats against ml_dtypes, and halfmat/cast against the main entry.
import * as main from "halfmat";
import * as small from "halfmat/cast";
import reference from "../reference/float8.json" with { type: "json" };
import { casesFor, equal, every, sameElements, throws } from "./kit/assert.js";
import { allPatterns, decodeAll, HALVES } from "./kit/floats.js";
import { combinations, range, seeded } from "./kit/random.js";
import { expectValues } from "./kit/tensors.js";

const TYPES = ["float8_e4m3fn", "float8_e5m2"];
const ENTRIES = { halfmat: main, "halfmat/cast": small };
const ALL = Uint8Array.from(range(256));

/** ml_dtypes' pattern for any number, from its results at and beside each midpoint. */
function patternOf(x, dtype) {
  const { inputs, patterns } = reference[dtype];
  const [sign, steps] = [x < 0 || Object.is(x, -0) ? 128 : 0, new Float32Array(Uint32Array.from(inputs.slice(0, -4)).buffer)];
  for (let at = 1; at < steps.length; at += 3) if (Math.abs(x) <= steps[at]) return sign | patterns[Math.abs(x) < steps[at] ? at - 1 : at];
  return sign | patterns.at(-2);
}

export default {
  ...casesFor(combinations(Object.keys(ENTRIES), TYPES), ([entry, dtype]) => `${entry}: ${dtype} widens and rounds as in ml_dtypes`, ([entry, dtype]) => () => {
    const [{ cast, inspect, finfo }, { inputs, patterns }, values] = [ENTRIES[entry], reference[dtype], reference[dtype].values.map(Number)];
    for (const to of ["float32", "float64"]) sameElements(cast(ALL, to, { from: dtype }), values);
    for (const to of HALVES) sameElements(decodeAll(cast(ALL, to, { from: dtype }), to), values);
    for (const sign of [0, 1]) sameElements(cast(new Float32Array(Uint32Array.from(inputs, (bits) => bits + sign * 2 ** 31).buffer), dtype), patterns.map((bits) => bits + sign * 128));

    const wide = [...new Float32Array(Uint32Array.from(inputs.slice(0, -1)).buffer)].flatMap((x) => [x, x * (1 + 2 ** -52), -x * (1 - 2 ** -53)]).concat(1e300, 1e-300);
    sameElements(cast(wide, dtype), wide.map((x) => patternOf(x, dtype)));
    for (const from of HALVES) {
      const [halves, got] = [decodeAll(allPatterns(), from), cast(allPatterns(), dtype, { from })];
      every(got.length, (i) => (Number.isNaN(halves[i]) ? Number.isNaN(values[got[i]]) : got[i] === patternOf(halves[i], dtype)), (i) => `${from} ${halves[i]} gave ${got[i]}`);
    }

    const finite = values.filter(Number.isFinite);
    const { max, smallestSubnormal, eps } = finfo(dtype);
    equal([max, smallestSubnormal, eps], [Math.max(...finite), values[1], values[values.indexOf(1) + 1] - 1]);
    const saturated = (saturate) => cast(cast([1e9, -1e300, Infinity, NaN], dtype, { saturate }), "float32", { from: dtype });
    sameElements(saturated(true), [max, -max, max, NaN]);
    sameElements(saturated("finite"), [max, -max, values[patterns.at(-2)], NaN]);
    equal(inspect([1, 1.01, 1e9, 1e-9, NaN], dtype), { overflow: 1, underflow: 1, inexact: 3, nan: 1, infinite: 0, maxError: 1.01 - 1 });
    const { inexact, nan } = inspect(ALL, "float16", { from: dtype });
    equal([inexact, nan], [0, values.filter(Number.isNaN).length]);
  }),

  "an 8-bit float fills a tensor, and no tensor stores one"() {
    expectValues(main.tensor(Uint8Array.of(0x38, 0xfe), { from: "float8_e4m3fn", dtype: "float16" }), [1, -448]);
    expectValues(main.tensor(Uint8Array.of(0x3c), { from: "float8_e5m2" }), [1]);
    throws(() => main.zeros([1], { dtype: "float8_e5m2" }), "invalid-argument");
  },

  "halfmat/cast gives the main entry's bytes and errors"() {
    const [bytes, floats] = [seeded(8).bytes(8 * 20_001), [...HALVES, ...TYPES, "float32"]];
    for (const [from, to, saturate] of combinations([...floats, "float64", "int64", "uint8"], floats, [false, true])) {
      sameElements(small.cast(bytes, to, { from, saturate }), main.cast(bytes, to, { from, saturate }));
    }
    equal([small.f16round(0.1), small.bf16round(0.1)], [main.f16round(0.1), main.bf16round(0.1)]);
    const [ours, theirs] = [small, main].map(({ cast, HalfmatError }) => {
      try {
        return cast(Int8Array.of(1), "int32");
      } catch (error) {
        return [error instanceof HalfmatError, error.code, error.message];
      }
    });
    equal(ours, theirs);
  },
};
