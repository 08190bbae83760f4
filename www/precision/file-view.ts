// The "A whole checkpoint" section.
import { byId, element, onButtonClick, onFilesPicked, reveal, showFailure } from "../lib/dom.ts";
import { Notice } from "../lib/failure.ts";
import { formatBytes, plural } from "../lib/format.ts";
import { connect } from "../lib/worker-calls.ts";
import { acceptDrops } from "./drops.ts";
import { showLosses } from "./loss-table.ts";
import type { Conversion, PrecisionMethods } from "./precision.worker.ts";

const call = connect<PrecisionMethods>(() => new Worker(new URL("./precision.worker.ts", import.meta.url), { type: "module" }));
const progress = byId<HTMLProgressElement>("progress");
const saturate = byId<HTMLInputElement>("saturate");
const status = byId("status");
const alert = byId("error");

let working: AbortController | undefined;
let opened: Awaited<ReturnType<PrecisionMethods["open"]>>[] = [];
const downloadUrls: string[] = [];

/** Runs a job in place of any that is under way, and shows what it returns as the status. */
async function work(job: (options: { signal: AbortSignal; onUpdate(share: number): void }) => Promise<(Node | string)[]>): Promise<void> {
  working?.abort();
  const { signal } = (working = new AbortController());
  for (const url of downloadUrls.splice(0)) URL.revokeObjectURL(url);
  alert.textContent = "";
  Object.assign(progress, { hidden: false, value: 0 });
  reveal(progress);
  try {
    const outcome = await job({ signal, onUpdate: (share) => (progress.value = share) });
    signal.throwIfAborted();
    status.replaceChildren(...outcome);
    reveal(status);
  } catch (error) {
    if (signal.aborted) return;
    status.textContent = "";
    showFailure(alert, error);
  }
  progress.hidden = true;
}

function untouchedList(names: string[]): HTMLElement[] {
  return names.length === 0 ? [] : [element("details", {}, element("summary", {}, `Left untouched: ${plural(names.length, "array")}`), names.join(", "))];
}

const open = (chosen: File[] | Promise<File[]>) => work(async (options) => {
  byId("report").hidden = true;
  const [all, reports] = [await chosen, [] as typeof opened];
  const checkpoints = all.filter(({ name }) => name.endsWith(".safetensors"));
  if (all.length === 0) throw new Notice("That folder has no safetensors file.");
  for (const file of checkpoints.length > 0 ? checkpoints : all) {
    status.textContent = `Reading ${file.name}…`;
    reports.push(await call("open", file, options));
  }
  options.signal.throwIfAborted();
  showLosses((opened = reports).flatMap(({ tensors }) => tensors));
  saturate.checked = true;
  byId("report").hidden = false;
  const summaries = reports.map(({ file, tensors }) => `${file.name} (${formatBytes(file.size)}) holds ${plural(tensors.length, "tensor")}.`);
  return [summaries.join(" "), ...untouchedList(reports.flatMap(({ others }) => others))];
});

const download = (to: Conversion["to"]) => work(async (options) => {
  const [outcome, untouched, isClamped] = [[] as (Node | string)[], [] as string[], saturate.checked];
  for (const { file, tensors, others } of opened) {
    const converted = tensors.filter(({ losses }) => to !== "q8" || losses.q8);
    status.textContent = `Converting ${file.name} to ${to}…`;
    const blob = await call("convert", { file, to, names: converted.map(({ name }) => name), saturate: isClamped }, options);
    options.signal.throwIfAborted();
    const [name, href] = [`${file.name.replace(/\.safetensors$/, "")}.${to}.safetensors`, URL.createObjectURL(blob)];
    const link = element("a", { href, download: name }, name);
    const overflows = converted.reduce((count, { losses }) => count + (losses[to]?.overflow ?? 0), 0);
    outcome.push("Converted: ", link, ` (${formatBytes(blob.size)}), with ${plural(overflows, "value")} ${isClamped ? "clamped" : "made infinite"}. `);
    untouched.push(...others, ...tensors.filter((each) => !converted.includes(each)).map(({ name }) => name));
    downloadUrls.push(href);
    link.click();
  }
  return [...outcome, ...untouchedList(untouched)];
});

export function mountFileView(): void {
  acceptDrops(open);
  onFilesPicked(byId("file"), open);
  byId("sample").addEventListener("click", () => open(call("sample", undefined).then((file) => [file])));
  onButtonClick(byId("downloads"), (button) => download(button.value as Conversion["to"]));
}
