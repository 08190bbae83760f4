// Files pass through one tensor at a time, so their size does not matter.
import { cast, init, readSafetensors, tensor, writeSafetensors, type HalfType, type ReadOptions } from "halfmat";
import { describeFailure, Notice } from "../lib/failure.ts";
import { answerCalls, yieldToMessages, type Task } from "../lib/worker-calls.ts";
import { SOURCES, surveyEntry, type Survey } from "./losses.ts";
import { createSampleFile } from "./sample-file.ts";

export interface TensorReport extends Survey {
  name: string;
  dtype: string;
  shape: readonly number[];
}

export interface Conversion {
  file: File;
  to: HalfType | "q8";
  /** The entries to convert. */
  names: string[];
  saturate: boolean;
}

const TAGS = { float16: "F16", bfloat16: "BF16", q8: "q8" };

/** Reports its progress from 0 to 1, and names the file in a failure. */
async function reading<T>(file: File, { signal, report }: Task<number>, use: (options: ReadOptions) => Promise<T>): Promise<T> {
  await init({ device: "wasm" });
  return use({ signal, onProgress: (loaded) => report(loaded / file.size) }).catch((error) => {
    const { summary, detail } = describeFailure(Object.assign(error, { file: file.name }));
    throw new Notice(summary, { cause: detail });
  });
}

const methods = {
  async sample(): Promise<File> {
    await init({ device: "wasm" });
    return createSampleFile();
  },

  open: (file: File, task: Task<number>) => reading(file, task, async (options) => {
    const [entries, tensors, others] = [readSafetensors(file, options), [] as TensorReport[], [] as string[]];
    if ("halfmat.quantized" in (await entries.header()).metadata) {
      entries.close();
      throw new Notice(`${file.name} is quantised already. Open the file that it was made from.`);
    }
    for await (const entry of entries) {
      await yieldToMessages();
      const [{ name, shape }, dtype] = [entry, SOURCES[entry.dtype]];
      if (dtype) tensors.push({ name, dtype, shape, ...(await surveyEntry(entry)) });
      else others.push(name);
    }
    return { file, tensors, others };
  }),

  convert: ({ file, to, names, saturate }: Conversion, task: Task<number>) => reading(file, task, async (options) => {
    const [source, chosen] = [readSafetensors(file, options), new Set(names)];
    const { entries, metadata } = await source.header();
    async function* values() {
      for await (const { name, dtype, shape, data } of source) {
        const from = SOURCES[dtype];
        if (!chosen.has(name)) yield data;
        else if (to !== "q8") yield cast(data, to, { from, saturate: saturate && "finite" });
        else {
          const weights = tensor(data, { from, shape, dtype: to });
          yield weights;
          weights.dispose();
        }
      }
    }
    const header = { metadata, entries: entries.map((entry) => (chosen.has(entry.name) ? { ...entry, dtype: TAGS[to] } : entry)) };
    // The browser may keep a large Blob on disk.
    return new Response(writeSafetensors(header, values())).blob();
  }),
};

export type PrecisionMethods = typeof methods;
answerCalls(methods);
