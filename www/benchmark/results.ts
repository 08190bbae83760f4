// The timings, as bar charts and as Markdown.
import type { Device } from "halfmat";
import { bar, element } from "../lib/dom.ts";
import { formatNumber } from "../lib/format.ts";
import type { Timing } from "./benchmark.worker.ts";
import { GROUPS, type Case, type Group } from "./cases.ts";

export const DEVICE_NAMES: Record<Device, string> = { wasm: "CPU", webgpu: "GPU" };

/** A case's timings, each with its rate in billions a second. */
function resultsOf({ name, work }: Case, timings: Timing[]) {
  return timings.filter((timing) => timing.name === name).map((timing) => ({ ...timing, rate: work / (timing.milliseconds ?? Infinity) / 1e6 }));
}

function chart({ title, detail, unit, cases }: Group, timings: Timing[]): HTMLElement {
  const fastest = Math.max(...cases.flatMap((each) => resultsOf(each, timings)).map(({ rate }) => rate));
  const row = (label: string, share: number, value: string, attributes = {}) =>
    element("li", attributes, element("span", { class: "label" }, label), bar(share), element("span", { class: "value" }, value));
  const sections = cases.map((each) => {
    const rows = resultsOf(each, timings).map(({ device, rate, failure }) =>
      row(DEVICE_NAMES[device], rate / fastest || 0, failure ? "failed" : formatNumber(rate), { class: device }),
    );
    const list = element("ul", { class: "bars" }, ...(rows.length > 0 ? rows : [row("", 0, "–", { "aria-hidden": "true" })]));
    return element("div", {}, element("h3", { class: "case" }, each.name), list);
  });
  const caption = [element("h2", {}, title), element("p", { class: "hint" }, `${detail} In ${unit}; longer is faster.`)];
  return element("figure", { class: "card stack chart" }, element("figcaption", {}, ...caption), ...sections);
}

export const toCharts = (timings: Timing[]) => GROUPS.map((group) => chart(group, timings));

export function toMarkdown(facts: string[], timings: Timing[]): string {
  const rows = GROUPS.flatMap(({ unit, cases }) =>
    cases.flatMap((each) => resultsOf(each, timings)).map(({ name, device, milliseconds, rate, failure }) =>
      `| ${name} | ${DEVICE_NAMES[device]} | ${milliseconds ? `${formatNumber(milliseconds)} ms | ${formatNumber(rate)} ${unit}` : `failed | ${failure}`} |`,
    ),
  );
  const notes = [navigator.userAgent, ...facts].map((note) => `- ${note}`);
  return ["halfmat benchmark", "", ...notes, "", "| Case | Device | Time | Rate |", "|---|---|---|---|", ...rows].join("\n");
}
