// Where a model's files come from: the hub, by way of the saved copies, or the visitor's disk.
import { messageOf } from "../lib/format.ts";
import { MODEL_FILES, WEIGHTS_FILE, modelFileUrl, type PublishedModel } from "./catalog.ts";
import { FileSaver, readSaved } from "./saved-files.ts";

/** Streams the named file through `parse`, which throws unless the file is whole and valid. */
export type Source = <T>(name: string, parse: (bytes: ReadableStream<Uint8Array>) => Promise<T>) => Promise<T>;

async function download(url: string, signal: AbortSignal): Promise<ReadableStream<Uint8Array>> {
  // Without "no-store", the HTTP cache would keep a second copy on disk.
  const response = await fetch(url, { signal, cache: "no-store" }).catch((error) => {
    throw new Error(`${new URL(url).host} could not be reached (${messageOf(error)}). Check your connection.`);
  });
  if (!response.ok || !response.body) throw new Error(`The download failed with HTTP status ${response.status}.`);
  return response.body;
}

export function hubSource(model: PublishedModel, signal: AbortSignal): Source {
  return async (name, parse) => {
    const url = modelFileUrl(model, name);
    const saved = await readSaved(url);
    if (saved) return parse(saved);

    const body = await download(url, signal);
    const saver = new FileSaver(url);
    // Unlike `tee`, this waits for the slower reader, so the file never piles up in memory.
    const saving = new TransformStream<Uint8Array, Uint8Array>({
      async transform(chunk, controller) {
        await saver.write(chunk);
        controller.enqueue(chunk);
      },
    });
    try {
      const parsed = await parse(body.pipeThrough(saving));
      await saver.commit();
      return parsed;
    } catch (error) {
      await saver.discard();
      throw error;
    }
  };
}

export function pickedSource(files: File[]): Source {
  const find = (name: string) =>
    files.find((file) => (name === WEIGHTS_FILE ? file.name.endsWith(".safetensors") : file.name === name));
  const missing = MODEL_FILES.filter((name) => !find(name));
  if (missing.length > 0) throw new Error(`Pick all of the model's files together. Missing: ${missing.join(", ")}.`);
  return (name, parse) => parse(find(name)!.stream());
}
