// Casts between JavaScript arrays, beside the engine's own `Float16Array`.
import { cast, type HalfType } from "halfmat";
import { assertClose, bellValues } from "../data.ts";
import type { Case, Contender } from "../timing.ts";

const SIZES = [3000, 50_000, 700_000, 6_000_000];

function castCase(count: number, narrowing: boolean): Case {
  const wide = () => bellValues(count, 10);
  let expected = 0;
  const ours = (dtype: HalfType): Contender => {
    const [singles, halves] = [wide(), cast(wide(), dtype)];
    const run = narrowing ? () => cast(singles, dtype, { out: halves }) : () => cast(halves, "float32", { from: dtype, out: singles });
    return { name: dtype, role: "ours", run };
  };
  const contenders = (): Contender[] => {
    const [singles, halves] = [wide(), new Float16Array(wide())];
    const [from, to] = narrowing ? [singles, halves] : [halves, singles];
    expected = singles[count - 1];
    return [ours("float16"), ours("bfloat16"), { name: "Float16Array", role: "peer", run: () => (to.set(from), to) }];
  };
  const check = (result: unknown, { name: who }: Contender) => {
    const values = result instanceof Uint16Array ? cast(result, "float32", { from: who as HalfType }) : (result as Float32Array);
    assertClose(values[count - 1], expected, Math.abs(expected) * 2 ** (who === "bfloat16" ? -8 : -11), who);
  };
  return { group: narrowing ? "float32 to half" : "half to float32", name: String(count), contenders, check };
}

export const casts = (): Case[] => [true, false].flatMap((narrowing) => SIZES.map((count) => castCase(count, narrowing)));
