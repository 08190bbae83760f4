// A checkpoint's files, wherever they are.
import { refuse } from "./errors.js";

export type Parser<T> = (bytes: ReadableStream<Uint8Array>) => Promise<T>;

export interface ModelFiles {
  /** Streams a file through `parse`, which throws unless it is valid. Resolves with nothing if there is no such file. */
  read<T>(name: string, parse: Parser<T>): Promise<T | undefined>;
  /** Called after a whole load. Resolves with whether the next will work offline. */
  finish?(): Promise<boolean>;
}

/** @internal */
export const nodeFiles = (): typeof import("node:fs") | undefined => globalThis.process?.getBuiltinModule?.("fs");

/** Takes each part only when it is asked for, so that a file never piles up in memory. */
export function streamOf(parts: AsyncGenerator<Uint8Array, void>): ReadableStream<Uint8Array> {
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>) => {
    const { done, value } = await parts.next();
    if (done) controller.close();
    else controller.enqueue(value);
  };
  return new ReadableStream({ pull, cancel: async () => void (await parts.return()) }, { highWaterMark: 0 });
}

/** Files from a file input. Those of a picked folder are known by their paths within it. */
export function pickedFiles(files: readonly File[]): ModelFiles {
  const paths = files.map((file) => file.webkitRelativePath?.replace(/^[^/]*\//, "") || file.name);
  const weights = paths.filter((path) => /^[^/]*\.safetensors$/.test(path));
  // A browser renames a second download, and a lone file of weights can only be the model's.
  const isLone = weights.length === 1 && !paths.includes("model.safetensors.index.json");
  return {
    async read(name, parse) {
      const file = files[paths.indexOf(name === "model.safetensors" && isLone ? weights[0] : name)];
      return file && parse(file.stream());
    },
  };
}

/** @internal */
export function folderFiles(fs: typeof import("node:fs"), folder: string | URL): ModelFiles {
  if (!fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()) refuse("load-failed", `${folder} is no folder; pass a Hub id or the folder that has config.json`);
  const root = fs.realpathSync(folder);
  async function* partsOf(path: string): AsyncGenerator<Uint8Array, void> {
    yield* fs.createReadStream(path, { highWaterMark: 1 << 20 });
  }
  return { read: async (name, parse) => (fs.existsSync(`${root}/${name}`) ? parse(streamOf(partsOf(`${root}/${name}`))) : undefined) };
}
