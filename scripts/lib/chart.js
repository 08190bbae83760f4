// Draws the benchmark's ratios as an SVG bar chart.
import { compare } from "./report.js";

const [LEFT, PLOT, LINE, MOST] = [190, 480, 22, 5];
const STYLE = `text { font: 13px system-ui, sans-serif; fill: #1c2430 } .head { font-weight: 600 } .end { text-anchor: end }
  .middle { text-anchor: middle } line { stroke: #d5dae1 } .peer { stroke: #1c2430 } .bar { fill: #2b6cd9 }`;

/** @param {number} ratio */
const x = (ratio) => LEFT + (Math.min(ratio, MOST) / MOST) * PLOT;

/**
 * One bar for each row: the first of our contenders that has a peer.
 * @param {string} title @param {import("./report.js").Row[]} rows
 */
export function chart(title, rows) {
  let [y, group] = [56, ""];
  const marks = rows.flatMap((row) => {
    const contender = compare(row).ours.find(({ peer }) => peer);
    if (!contender) return [];
    const { name, ratio } = contender;
    const heading = row.group === group ? [] : [`<text class="head" x="12" y="${(y += LINE + 4)}">${(group = row.group)}, ${name}</text>`];
    y += LINE;
    return [
      ...heading,
      `<text class="end" x="${LEFT - 8}" y="${y}">${row.name}</text>`,
      `<rect class="bar" x="${LEFT}" y="${y - 12}" width="${(x(ratio) - LEFT).toFixed(1)}" height="15"/>`,
      `<text x="${(x(ratio) + 6).toFixed(1)}" y="${y}">${ratio.toFixed(1)}×</text>`,
    ];
  });
  const rule = (/** @type {number} */ ratio, style = "") => `<line class="${style}" x1="${x(ratio)}" x2="${x(ratio)}" y1="60" y2="${y + 8}"/>`;
  const grid = [1, 2, 3, 4, 5].map((ratio) => `${rule(ratio)}<text class="middle" x="${x(ratio)}" y="52">${ratio === 1 ? "fastest peer" : `${ratio}×`}</text>`);
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 730 ${y + 20}" width="730" role="img"><title>${title}</title><style>${STYLE}</style>
<rect width="100%" height="100%" fill="#fff"/><text class="head" x="12" y="24">${title}</text>
${[...grid, ...marks, rule(1, "peer")].join("\n")}
</svg>
`;
}
