// The table of losses. Choosing a row shows its histogram.
import { byId, element } from "../lib/dom.ts";
import { formatCount, formatNumber, formatPercent } from "../lib/format.ts";
import { showHistogram } from "./histogram.ts";
import { HALF_TYPES, mergeSurveys, type Loss, type Survey } from "./losses.ts";
import type { TensorReport } from "./precision.worker.ts";

const body = byId("tensor-rows");
const cell = (text: string) => element("td", {}, text);
const countCell = (count: number) => element("td", count > 0 ? { class: "failed" } : {}, formatCount(count));

function lossCells({ inexact, underflow, overflow, maxError }: Loss, size: number): HTMLElement[] {
  return [cell(formatPercent(inexact / (size || 1))), countCell(underflow), countCell(overflow), cell(formatNumber(maxError))];
}

function row(name: string, dtype: string, shape: string, survey: Survey): HTMLElement {
  const button = element("button", { type: "button", class: "quiet" }, name);
  button.addEventListener("click", () => {
    body.querySelector("[aria-current]")?.removeAttribute("aria-current");
    button.setAttribute("aria-current", "true");
    showHistogram(name, survey);
  });
  const losses = HALF_TYPES.flatMap((type) => lossCells(survey.losses[type], survey.size));
  return element("tr", {}, element("th", { scope: "row" }, button), cell(dtype), cell(shape), ...losses);
}

export function showLosses(tensors: TensorReport[]): void {
  body.replaceChildren(row("All tensors", "", "", mergeSurveys(tensors)));
  for (const tensor of tensors) body.append(row(tensor.name, tensor.dtype, tensor.shape.join(" × ") || "scalar", tensor));
  body.querySelector("button")!.click();
}
