// The "A whole checkpoint" section.
import { byId, element, onButtonClick, onFilesPicked } from "../lib/dom.ts";
import { formatBytes, messageOf, plural } from "../lib/format.ts";
import { connect } from "../lib/worker-calls.ts";
import { showLosses } from "./loss-table.ts";
import type { HalfType } from "./losses.ts";
import type { PrecisionMethods } from "./precision.worker.ts";

const call = connect<PrecisionMethods>(new Worker(new URL("./precision.worker.ts", import.meta.url), { type: "module" }));
const progress = byId<HTMLProgressElement>("progress");
const status = byId("status");
const alert = byId("error");

let opening: AbortController | undefined;
let baseName = "";
let downloadUrl = "";

function showFailure(error: unknown): void {
  status.textContent = "";
  alert.textContent = messageOf(error);
}

async function open(file: File): Promise<void> {
  opening?.abort();
  const { signal } = (opening = new AbortController());
  byId("report").hidden = true;
  alert.textContent = "";
  status.textContent = `Reading ${file.name}…`;
  progress.hidden = false;
  progress.value = 0;
  try {
    const { tensors, otherEntries } = await call("open", file, { signal, onUpdate: (share) => (progress.value = share) });
    if (signal.aborted) return;
    showLosses(tensors);
    baseName = file.name.replace(/\.safetensors$/, "");
    byId("report").hidden = false;
    const others = otherEntries > 0 ? `, and ${plural(otherEntries, "array")} that a conversion leaves untouched` : "";
    status.textContent = `${file.name} (${formatBytes(file.size)}) holds ${plural(tensors.length, "tensor")}${others}.`;
  } catch (error) {
    if (signal.aborted) return;
    showFailure(error);
  }
  progress.hidden = true;
}

async function download(to: HalfType): Promise<void> {
  const name = `${baseName}.${to}.safetensors`;
  alert.textContent = "";
  status.textContent = `Converting to ${to}…`;
  const converted = await call("convert", { to, saturate: byId<HTMLInputElement>("saturate").checked });
  URL.revokeObjectURL(downloadUrl);
  downloadUrl = URL.createObjectURL(converted);
  const link = element("a", { href: downloadUrl, download: name }, name);
  status.replaceChildren("Converted: ", link, ` (${formatBytes(converted.size)}).`);
  link.click();
}

/** The whole page takes a drop, since a near miss would make the browser leave it. */
function acceptDrops(): void {
  const highlight = (on: boolean) => byId("drop-zone").classList.toggle("active", on);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("dragleave", () => highlight(false));
  addEventListener("drop", (event) => {
    const file = event.dataTransfer?.files[0];
    highlight(false);
    if (!file) return;
    event.preventDefault();
    void open(file);
  });
}

export function mountFileView(): void {
  acceptDrops();
  onFilesPicked(byId("file"), ([file]) => open(file!));
  byId("sample").addEventListener("click", () => call("sample", undefined).then(open, showFailure));
  onButtonClick(byId("downloads"), (button) => download(button.value as HalfType).catch(showFailure));
}
