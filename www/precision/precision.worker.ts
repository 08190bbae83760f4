import { cast, init, loadSafetensors, saveSafetensors, tidy } from "halfmat";
import { answerCalls, yieldToMessages, type Task } from "../lib/worker-calls.ts";
import { disposeAll } from "../models/common.ts";
import { surveyTensor, type HalfType, type Survey } from "./losses.ts";
import { createSampleFile } from "./sample-file.ts";

export interface TensorReport extends Survey {
  name: string;
  dtype: string;
  shape: readonly number[];
}

let opened: Awaited<ReturnType<typeof loadSafetensors>> | undefined;

const methods = {
  async sample(): Promise<File> {
    await init({ device: "wasm" });
    return createSampleFile();
  },

  /** Reports its progress from 0 to 1: the first half is loading, the second measuring. */
  async open(file: File, { signal, report }: Task<number>) {
    await init({ device: "wasm" });
    disposeAll(Object.values(opened?.tensors ?? {}));
    opened = undefined;
    opened = await loadSafetensors(file, { signal, onProgress: (loaded) => report(loaded / file.size / 2) });

    const entries = Object.entries(opened.tensors);
    const tensors: TensorReport[] = [];
    for (const [name, tensor] of entries) {
      await yieldToMessages();
      signal.throwIfAborted();
      tensors.push({ name, dtype: tensor.dtype, shape: tensor.shape, ...(await surveyTensor(tensor)) });
      report(0.5 + tensors.length / entries.length / 2);
    }
    return { tensors, otherEntries: Object.keys(opened.arrays).length };
  },

  async convert({ to, saturate }: { to: HalfType; saturate: boolean }): Promise<Blob> {
    if (!opened) throw new Error("Open a file first.");
    const originals = Object.entries(opened.tensors);
    const narrowed = tidy(() => originals.map(([, tensor]) => cast(tensor, to, { saturate: saturate && "finite" })));
    const tensors = Object.fromEntries(originals.map(([name], index) => [name, narrowed[index]!]));
    return saveSafetensors({ ...opened, tensors }).finally(() => disposeAll(narrowed));
  },
};

export type PrecisionMethods = typeof methods;
answerCalls(methods);
