// The page's half of partials/model-panel.html.
import { deleteCachedModel, listCachedModels, type CachedModel } from "halfmat/models";
import { chosenDevice, deviceSwitch, showChosenDevice } from "../lib/device-switch.ts";
import { byId, element, facts, onFilesPicked, reveal, showFailure } from "../lib/dom.ts";
import { Notice } from "../lib/failure.ts";
import { formatBytes, plural } from "../lib/format.ts";
import type { Call } from "../lib/worker-calls.ts";
import type { PublishedModel } from "./catalog.ts";
import { mountModelChoice, type WeightChoices } from "./model-choice.ts";
import type { HostMethods, ModelState } from "./model-host.ts";

const loadButton = byId("load");
const cancelButton = byId("cancel-load");
const unloadButton = byId("unload");
const progress = byId<HTMLProgressElement>("load-progress");
const progressText = byId("load-progress-text");
const status = byId("load-status");
const alert = byId("load-error");

type Phase = "empty" | "loading" | "ready";

function showControls(phase: Phase): void {
  const main = { empty: loadButton, loading: cancelButton, ready: unloadButton }[phase];
  const hadFocus = byId("model-buttons").contains(document.activeElement);
  for (const button of [loadButton, cancelButton, unloadButton]) button.hidden = button !== main;
  byId("pick").hidden = byId("model-files-hint").hidden = byId("saved").hidden = phase !== "empty";
  progress.hidden = progressText.hidden = phase !== "loading";
  // A change now would abandon the download.
  byId<HTMLFieldSetElement>("model-settings").disabled = phase === "loading";
  if (hadFocus) main.focus({ preventScroll: true });
}

function showState(state: ModelState | undefined): void {
  const { loaded, memory } = state ?? {};
  const entries = {
    ...(loaded && { Device: loaded.device, Weights: loaded.dtype }),
    ...(memory && { Memory: `${formatBytes(memory.bytes)} in ${plural(memory.tensors, "tensor")}` }),
  };
  byId("model-facts").replaceChildren(...facts(entries));
  byId("device-reason").textContent = loaded?.reason ?? "";
  byId("device-details").hidden = !loaded;
  if (loaded) showChosenDevice(loaded.request.device);
}

function showProgress({ loaded, total }: { loaded: number; total: number }): void {
  if (total > 0) progress.value = loaded / total;
  progressText.textContent = `${formatBytes(loaded)} of ${formatBytes(total)}`;
}

function describeOutcome(loaded: ModelState["loaded"]): string {
  if (!loaded) return "Unloaded.";
  const isUnsaved = typeof loaded.request.source === "string" && !loaded.cached;
  return isUnsaved ? "Ready. The browser had no room to save the model, so your next visit will download it again." : "Ready.";
}

/** `onReadyChange(false)` comes before the model goes away, so that the page can cancel what it is doing. */
export function mountModelPanel(models: PublishedModel[], weights: WeightChoices, call: Call<HostMethods>, onReadyChange: (ready: boolean) => void) {
  let source: string | File[] = "";
  let phase: Phase = "empty";
  let latest: AbortController | undefined;
  const choice = mountModelChoice(models, weights, ({ id }) => {
    if (phase !== "ready") void showSaved();
    else if (id === "weights") load(source);
    else unload();
  });

  function savedRow(saved: CachedModel): HTMLElement {
    const name = `${saved.id.split("/").at(-1)} (${formatBytes(saved.bytes)}${saved.complete ? "" : ", partial"})`;
    const button = element("button", { type: "button", class: "quiet", "aria-label": `Delete ${name}` }, "Delete");
    button.addEventListener("click", async () => {
      await deleteCachedModel(saved);
      await showSaved();
      status.textContent = "The saved copy is deleted.";
    });
    return element("li", {}, `Saved: ${name} `, button);
  }

  async function showSaved(): Promise<void> {
    const [saved, size] = [await listCachedModels(), choice.published()?.downloadBytes];
    const isSaved = saved.some(({ id, complete }) => complete && id === choice.id());
    loadButton.textContent = isSaved ? "Load saved copy" : size ? `Download ${formatBytes(size)}` : "Download";
    byId("saved").replaceChildren(...saved.map(savedRow));
  }

  function enter(next: Phase): void {
    showControls((phase = next));
    onReadyChange(phase === "ready");
  }

  /** Runs a change of model, then shows what the worker holds. */
  async function change(during: string, action: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const { signal } = (latest = new AbortController());
    alert.textContent = progressText.textContent = "";
    status.textContent = during;
    progress.removeAttribute("value");
    enter("loading");
    reveal(progress);
    const failure = await action(signal).catch((error: unknown) => error);
    const state = await call("state", undefined).catch(() => undefined);
    await showSaved();
    showState(state);
    status.textContent = failure === undefined ? describeOutcome(state?.loaded) : signal.aborted ? "Cancelled." : "";
    enter(state?.loaded ? "ready" : "empty");
    if (failure !== undefined && !signal.aborted) showFailure(alert, failure);
  }

  function load(from: string | File[]): void {
    if (typeof from === "string" && !/^\w[\w.-]*\/\w[\w.-]*$/.test(from)) return showFailure(alert, new Notice(`Enter a model's name as the Hub has it, such as ${models[0]!.id}.`));
    const request = { source: (source = from), device: chosenDevice(), dtype: choice.dtype() };
    void change("Loading…", (signal) => call("load", request, { signal, onUpdate: showProgress }));
  }

  function unload(): void {
    void change("Unloading…", () => call("unload", undefined));
  }

  loadButton.addEventListener("click", () => load(choice.id()));
  onFilesPicked(byId("model-files"), load);
  cancelButton.addEventListener("click", () => latest?.abort());
  unloadButton.addEventListener("click", unload);
  deviceSwitch.addEventListener("change", () => phase === "ready" && load(source));
  enter("empty");
  void showSaved();
}
