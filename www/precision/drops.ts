// Files and folders that are dropped on the page.
import { byId } from "../lib/dom.ts";

/** Of a folder, only the safetensors files. */
async function filesIn(entry: FileSystemEntry): Promise<File[]> {
  if (entry.isFile) return entry.name.endsWith(".safetensors") ? [await new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject))] : [];
  const [reader, files] = [(entry as FileSystemDirectoryEntry).createReader(), [] as File[]];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return files;
    for (const child of batch) files.push(...(await filesIn(child)));
  }
}

/** The whole page takes a drop, since a near miss would make the browser leave it. */
export function acceptDrops(listener: (files: Promise<File[]>) => void): void {
  const highlight = (on: boolean) => byId("drop-zone").classList.toggle("active", on);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("dragleave", () => highlight(false));
  addEventListener("drop", (event) => {
    const items = [...(event.dataTransfer?.items ?? [])].filter(({ kind }) => kind === "file");
    highlight(false);
    if (items.length === 0) return;
    event.preventDefault();
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesIn(entry) : [item.getAsFile()!];
    });
    listener(Promise.all(found).then((lists) => lists.flat()));
  });
}
