// Turns the benchmark's timings into ratios and tables.

/** @typedef {{ name: string, role: "ours" | "peer" | "ceiling", league?: string, ms: number, error?: number }} Time */
/** @typedef {{ group: string, name: string, times: Time[] }} Row */

/** @param {Time[]} times */
const fastest = (times) => times.toSorted((a, b) => a.ms - b.ms).at(0);

/** @param {number} ms */
const duration = (ms) => (ms < 0.1 ? `${(ms * 1000).toPrecision(3)} µs` : `${ms < 1000 ? ms.toPrecision(3) : ms.toFixed(0)} ms`);

/** Each of our contenders against the fastest peer in its league, and against the ceiling that binds. @param {Row} row */
export function compare({ times }) {
  const best = (/** @type {string} */ name) => fastest(times.filter((time) => time.name === name));
  const peerIn = (/** @type {string | undefined} */ league) => fastest(times.filter((time) => time.role === "peer" && time.league === league));
  const bound = ["multiply-add peak", "read bandwidth", "a product"].map(best).toSorted((a, b) => (b?.ms ?? 0) - (a?.ms ?? 0))[0];
  const ours = times.filter(({ role }) => role === "ours").map((time) => ({ ...time, peer: peerIn(time.league) })).map(({ name, ms, error, peer }) => ({
    name,
    ms,
    error,
    peer,
    ratio: (peer?.ms ?? NaN) / ms,
    share: (bound?.ms ?? NaN) / ms,
    scaling: (best(`${name} on one thread`)?.ms ?? NaN) / ms,
  }));
  return { bound, ours };
}

/** @param {Pick<Time, "name" | "ms" | "error">} time */
const describe = ({ name, ms, error }) => `${name} ${duration(ms)}${error === undefined ? "" : ` (error ${error.toPrecision(2)})`}`;

/** One line of a Markdown table. @param {Row} row */
export function line(row) {
  const { bound, ours } = compare(row);
  const cells = ours.map(({ ratio, share, scaling, ...time }) =>
    [describe(time), ratio && `${ratio.toFixed(2)}×`, share && `${(share * 100).toFixed(0)}%`, scaling && `${scaling.toFixed(2)}× one thread`]
      .filter(Boolean).join(", ").padEnd(32));
  const others = [...new Set([...ours.map(({ peer }) => peer), bound])].flatMap((time) => (time ? describe(time).padEnd(26) : []));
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
