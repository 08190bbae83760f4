// A histogram of magnitudes, one bar for each power of two, coloured by what float16 does there.
import { finfo } from "halfmat/cast";
import { byId, element } from "../lib/dom.ts";
import { formatCount, formatPercent, plural } from "../lib/format.ts";
import { EXPONENT_BIAS, type Loss, type Survey } from "./losses.ts";

/** A margin around float16's range. The two end bars also hold everything beyond them. */
const [LOWEST, HIGHEST] = [-34, 21];
const TICK_EVERY = 8;

function zoneOf(exponent: number): "normal" | "subnormal" | "outside" {
  const { max, smallestNormal, smallestSubnormal } = finfo("float16");
  const start = 2 ** exponent;
  // Above half of the smallest subnormal, values round up to it.
  if (start > max || start < smallestSubnormal / 2) return "outside";
  return start < smallestNormal ? "subnormal" : "normal";
}

function toBins(exponentCounts: number[]) {
  const bins = Array.from({ length: HIGHEST - LOWEST + 1 }, (_, index) => ({ exponent: LOWEST + index, count: 0 }));
  exponentCounts.forEach((count, field) => {
    bins[Math.min(Math.max(field - EXPONENT_BIAS, LOWEST), HIGHEST) - LOWEST]!.count += count;
  });
  return bins;
}

export function showHistogram(title: string, { nan, infinite, losses, exponentCounts }: Survey): void {
  const bins = toBins(exponentCounts);
  const tallest = Math.max(1, ...bins.map(({ count }) => count));
  const columns = bins.map(({ exponent, count }) => {
    const column = element("div", { class: zoneOf(exponent), title: `${plural(count, "value")} near 2^${exponent}` });
    // Even one stray value gets a visible bar.
    column.style.setProperty("--share", String(count && Math.max(count / tallest, 0.012)));
    if (exponent % TICK_EVERY === 0) column.append(element("span", {}, "2", element("sup", {}, String(exponent))));
    return column;
  });
  const countIn = (zone?: string) => bins.reduce((sum, bin) => sum + (!zone || zoneOf(bin.exponent) === zone ? bin.count : 0), 0);
  const [size, { size: all = 0, overflow = 0, underflow = 0 }] = [countIn(), losses.float16 ?? {} as Partial<Loss>];
  const share = (count: number) => formatPercent(count / (size || 1));

  byId("histogram").replaceChildren(...columns);
  byId("histogram-title").textContent = title;
  byId("histogram-summary").textContent =
    `Magnitudes of ${plural(size, "value")}, leaving out ${plural(all - size - nan - infinite, "zero")}, ` +
    `${formatCount(infinite)} infinite and ${formatCount(nan)} NaN. In float16, ${share(countIn("subnormal"))} are subnormal ` +
    `and ${share(overflow + underflow)} are out of range. bfloat16 has float32's range.`;
}
