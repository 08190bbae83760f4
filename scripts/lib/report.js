// Turns the benchmark's timings into ratios and tables.

/** @typedef {{ name: string, role: "ours" | "peer" | "ceiling", ms: number }} Time */
/** @typedef {{ group: string, name: string, times: Time[] }} Row */

/** @param {Time[]} times */
const fastest = (times) => times.toSorted((a, b) => a.ms - b.ms).at(0);

/** @param {number} ms */
const duration = (ms) => (ms < 0.1 ? `${(ms * 1000).toPrecision(3)} µs` : `${ms < 1000 ? ms.toPrecision(3) : ms.toFixed(0)} ms`);

/** Each of our contenders against the fastest peer, and against the ceiling that binds. @param {Row} row */
export function compare({ times }) {
  const best = (/** @type {string} */ name) => fastest(times.filter((time) => time.name === name));
  const peer = fastest(times.filter(({ role }) => role === "peer"));
  const bound = [best("multiply-add peak"), best("read bandwidth")].toSorted((a, b) => (b?.ms ?? 0) - (a?.ms ?? 0))[0];
  const ours = times.filter(({ role }) => role === "ours").map(({ name, ms }) => ({
    name,
    ms,
    ratio: (peer?.ms ?? NaN) / ms,
    share: (bound?.ms ?? NaN) / ms,
    scaling: (best(`${name} on one thread`)?.ms ?? NaN) / ms,
  }));
  return { peer, bound, ours };
}

/** One line of a Markdown table. @param {Row} row */
export function line(row) {
  const { peer, bound, ours } = compare(row);
  const cells = ours.map(({ name, ms, ratio, share, scaling }) =>
    [`${name} ${duration(ms)}`, ratio && `${ratio.toFixed(2)}×`, share && `${(share * 100).toFixed(0)}%`, scaling && `${scaling.toFixed(2)}× one thread`]
      .filter(Boolean).join(", ").padEnd(32));
  const others = [peer, bound].flatMap((time) => (time ? `${time.name} ${duration(time.ms)}`.padEnd(26) : []));
  return `| ${[row.name.padEnd(20), ...cells, ...others].join(" | ")} |`;
}

/** The geometric mean and the worst of the ratios, for each of our contenders in each group. @param {Row[]} rows */
export function summarize(rows) {
  /** @type {Map<string, number[]>} */
  const ratios = new Map();
  for (const row of rows) {
    for (const { name, ratio } of compare(row).ours.filter(({ ratio }) => ratio > 0)) {
      const label = `${row.group}, ${name}`;
      ratios.set(label, [...(ratios.get(label) ?? []), ratio]);
    }
  }
  return [...ratios].map(([label, all]) => ({
    label,
    count: all.length,
    mean: Math.exp(all.reduce((sum, ratio) => sum + Math.log(ratio), 0) / all.length),
    worst: Math.min(...all),
  }));
}
