// The table of losses in one type. Choosing a row shows its histogram.
import { byId, element, reveal } from "../lib/dom.ts";
import { formatCount, formatNumber, formatPercent } from "../lib/format.ts";
import { showHistogram } from "./histogram.ts";
import { mergeSurveys, TARGETS, type Loss, type Survey, type Target } from "./losses.ts";
import type { TensorReport } from "./precision.worker.ts";

const body = byId("tensor-rows");
const target = byId<HTMLSelectElement>("target");
const order = byId<HTMLSelectElement>("order");
const names = new Intl.Collator("en", { numeric: true });

let shown: TensorReport[] = [];

const cell = (text: string) => element("td", {}, text);
const countCell = (count: number) => element("td", count > 0 ? { class: "failed" } : {}, formatCount(count));

function lossCells(loss: Loss | undefined): HTMLElement[] {
  if (!loss) return [element("td", { colspan: "4" }, "left as it is")];
  return [cell(formatPercent(loss.inexact / loss.size)), countCell(loss.underflow), countCell(loss.overflow), cell(formatNumber(loss.maxError))];
}

function row(name: string, description: string, survey: Survey): HTMLElement {
  const button = element("button", { type: "button", class: "quiet" }, name);
  button.addEventListener("click", ({ isTrusted }) => {
    body.querySelector("[aria-current]")?.removeAttribute("aria-current");
    button.setAttribute("aria-current", "true");
    showHistogram(name, survey);
    if (isTrusted) reveal(byId("histogram"));
  });
  const oddities = [survey.nan > 0 && `${formatCount(survey.nan)} NaN`, survey.infinite > 0 && `${formatCount(survey.infinite)} infinite`].filter(Boolean);
  const heading = element("th", { scope: "row" }, button, element("span", { class: "hint" }, description, " ", element("span", { class: "failed" }, oddities.join(", "))));
  return element("tr", {}, heading, ...lossCells(survey.losses[target.value as Target]));
}

export function showLosses(tensors = shown): void {
  const figure = ({ losses }: TensorReport) => losses[target.value as Target]?.[order.value as keyof Loss] ?? 0;
  shown = tensors.toSorted((a, b) => figure(b) - figure(a) || names.compare(a.name, b.name));
  body.replaceChildren(row("All tensors", "", mergeSurveys(tensors)));
  for (const tensor of shown) body.append(row(tensor.name, `${tensor.dtype}, ${tensor.shape.join(" × ") || "scalar"}`, tensor));
  body.querySelector("button")!.click();
}

target.append(...TARGETS.map((type) => element("option", {}, type)));
for (const list of [target, order]) list.addEventListener("change", () => showLosses());
