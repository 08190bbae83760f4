// The page's half of partials/model-panel.html.
import { chosenDevice, deviceSwitch, showChosenDevice } from "../lib/device-switch.ts";
import { byId, facts, onFilesPicked } from "../lib/dom.ts";
import { formatBytes, messageOf, plural } from "../lib/format.ts";
import type { Call } from "../lib/worker-calls.ts";
import { MODEL_FILES, WEIGHTS_FILE, modelFileUrl, modelPageUrl, type PublishedModel } from "./catalog.ts";
import type { HostMethods, ModelState } from "./model-host.ts";
import { deleteSaved, isSaved } from "./saved-files.ts";

const loadButton = byId("load");
const cancelButton = byId("cancel-load");
const unloadButton = byId("unload");
const forgetButton = byId("forget");
const filesHint = byId("model-files-hint");
const progress = byId<HTMLProgressElement>("load-progress");
const progressText = byId("load-progress-text");
const status = byId("load-status");
const alert = byId("load-error");

type Phase = "empty" | "loading" | "ready";

function showControls(phase: Phase, saved: boolean): void {
  const main = { empty: loadButton, loading: cancelButton, ready: unloadButton }[phase];
  const hadFocus = byId("model-buttons").contains(document.activeElement);
  for (const button of [loadButton, cancelButton, unloadButton]) button.hidden = button !== main;
  byId("pick").hidden = filesHint.hidden = phase !== "empty";
  forgetButton.hidden = phase !== "empty" || !saved;
  progress.hidden = progressText.hidden = phase !== "loading";
  if (hadFocus) main.focus();
}

function showState(state: ModelState | undefined): void {
  const { loaded, memory } = state ?? {};
  const entries = {
    ...(loaded && { Device: loaded.device, Weights: loaded.dtype }),
    ...(memory && { Memory: `${formatBytes(memory.bytes)} in ${plural(memory.tensors, "tensor")}` }),
  };
  byId("model-facts").replaceChildren(...facts(entries));
  byId("device-reason").textContent = loaded?.reason ?? "";
  if (loaded) showChosenDevice(loaded.request.device);
}

function showProgress({ loaded, total }: { loaded: number; total: number }): void {
  if (total > 0) progress.value = loaded / total;
  progressText.textContent = `${formatBytes(loaded)} of ${formatBytes(total)}`;
}

/** `onReadyChange(false)` comes before the model goes away, so that the page can cancel what it is doing. */
export function mountModelPanel(model: PublishedModel, call: Call<HostMethods>, onReadyChange: (ready: boolean) => void) {
  let files: File[] | undefined;
  let phase: Phase = "empty";
  let latest: AbortController | undefined;

  async function enter(next: Phase): Promise<void> {
    phase = next;
    onReadyChange(phase === "ready");
    const saved = phase === "empty" && (await isSaved(modelFileUrl(model, WEIGHTS_FILE)));
    loadButton.textContent = saved ? "Load saved copy" : `Download ${formatBytes(model.weightBytes)}`;
    showControls(phase, saved);
  }

  /** Runs a change of model, which replaces any that is under way, then shows what the worker holds. */
  async function change(during: string, after: string, action: (signal: AbortSignal) => Promise<void>): Promise<void> {
    latest?.abort();
    const controller = (latest = new AbortController());
    alert.textContent = progressText.textContent = "";
    status.textContent = during;
    progress.removeAttribute("value");
    void enter("loading");
    const failure = await action(controller.signal).then(() => undefined, messageOf);
    const state = await call("state", undefined).catch(() => undefined);
    if (controller !== latest) return;
    showState(state);
    await enter(state?.loaded ? "ready" : "empty");
    if (failure === undefined) status.textContent = after;
    else if (controller.signal.aborted) status.textContent = "Cancelled.";
    else [status.textContent, alert.textContent] = ["", failure];
  }

  function load(from: File[] | undefined): void {
    files = from;
    const request = { device: chosenDevice(), files };
    void change("Loading…", "Ready.", (signal) => call("load", request, { signal, onUpdate: showProgress }));
  }

  loadButton.addEventListener("click", () => load(undefined));
  onFilesPicked(byId("model-files"), load);
  cancelButton.addEventListener("click", () => latest?.abort());
  unloadButton.addEventListener("click", () => change("Unloading…", "Unloaded.", () => call("unload", undefined)));
  deviceSwitch.addEventListener("change", () => phase !== "empty" && load(files));
  forgetButton.addEventListener("click", async () => {
    await Promise.all(MODEL_FILES.map((name) => deleteSaved(modelFileUrl(model, name))));
    await enter(phase);
    status.textContent = "The saved copy is deleted.";
  });

  Object.assign(byId("model-link"), { href: modelPageUrl(model), textContent: model.repository.split("/")[1] });
  filesHint.textContent = `A download is saved for your next visit. To use your own copy, pick ${MODEL_FILES.join(", ")}.`;
  void enter("empty");
}
