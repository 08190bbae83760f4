// The fields of partials/model-panel.html that say which model to load, and how to store it.
import type { StoredType } from "halfmat";
import { byId, element } from "../lib/dom.ts";
import { formatBytes } from "../lib/format.ts";
import { stored } from "../lib/page.ts";
import type { PublishedModel } from "./catalog.ts";

/** Each choice of weights, by its dtype, with its label and its bytes for one weight. */
export type WeightChoices = Partial<Record<StoredType | "", [label: string, bytes: number]>>;

export function mountModelChoice(models: PublishedModel[], weights: WeightChoices, onChange: (changed: HTMLElement) => void) {
  const [list, typedId, dtypes] = [byId<HTMLSelectElement>("model"), byId<HTMLInputElement>("model-id"), byId<HTMLSelectElement>("weights")];
  list.append(...models.map(({ id, label }) => element("option", { value: id }, label)), element("option", { value: "" }, "Another model on the Hub…"));
  dtypes.append(...Object.entries(weights).map(([value, [label]]) => element("option", { value }, label)));
  const published = () => models[list.selectedIndex];

  function show(): void {
    const [model, [, bytes]] = [published(), weights[dtypes.value as StoredType]!];
    byId("model-id-field").hidden = model !== undefined;
    byId("model-needs").textContent = model ? `Its weights take about ${formatBytes(model.parameters * bytes)} of memory.` : "";
  }

  for (const field of [list, typedId, dtypes]) {
    const memory = stored<string>(field.id);
    field.value = memory.get() ?? field.value;
    field.addEventListener("change", () => {
      memory.set(field.value);
      show();
      onChange(field);
    });
  }
  show();
  return {
    published,
    id: () => list.value || typedId.value.trim().replace(/^https:\/\/huggingface\.co\/|\/$/g, ""),
    dtype: () => (dtypes.value || undefined) as StoredType | undefined,
  };
}
