// The worker's half of the model panel: loads, holds and frees one model.
import { Tokenizer } from "@huggingface/tokenizers";
import { init, loadSafetensors, memory, type FloatType, type Info, type Tensor } from "halfmat";
import type { DeviceChoice } from "../lib/device-switch.ts";
import { describeDevice, messageOf } from "../lib/format.ts";
import type { Task } from "../lib/worker-calls.ts";
import { disposeAll } from "../models/common.ts";
import { SETTINGS_FILES, WEIGHTS_FILE, type PublishedModel } from "./catalog.ts";
import { hubSource, pickedSource, type Source } from "./sources.ts";

export interface Checkpoint<Config> {
  config: Config;
  tokenizer: Tokenizer;
  tokenizerConfig: Record<string, unknown>;
  tensors: Record<string, Tensor>;
}

export interface LoadRequest {
  device: DeviceChoice;
  /** Without these, the published model is loaded. */
  files?: File[];
}

export interface ModelState {
  loaded?: { request: LoadRequest; device: string; reason: string; dtype: string };
  memory: { tensors: number; bytes: number };
}

type LoadTask = Task<{ loaded: number; total: number }>;

export type HostMethods = ReturnType<typeof hostModel>["methods"];

async function readCheckpoint<Config>(source: Source, dtype: FloatType | undefined, { signal, report }: LoadTask) {
  const read: Source = (name, parse) =>
    source(name, parse).catch((error) => {
      throw new Error(`Could not load ${name}. ${messageOf(error)}`);
    });
  const [config, vocabulary, tokenizerConfig] = await Promise.all(
    SETTINGS_FILES.map((name) => read(name, (bytes) => new Response(bytes).json())),
  );
  const tokenizer = new Tokenizer(vocabulary, tokenizerConfig);
  const onProgress = (loaded: number, total: number) => report({ loaded, total });
  const { tensors } = await read(WEIGHTS_FILE, (bytes) => loadSafetensors(bytes, { dtype, signal, onProgress }));
  return { config, tokenizer, tokenizerConfig, tensors } as Checkpoint<Config>;
}

export function hostModel<Config, Model extends { dispose(): void }>(options: {
  published: PublishedModel;
  /** Without this, the weights keep the checkpoint's type. */
  chooseDtype?(info: Info): FloatType;
  create(checkpoint: Checkpoint<Config>): Model;
}) {
  let model: Model | undefined;
  let loaded: ModelState["loaded"];

  function unload(): void {
    model?.dispose();
    model = loaded = undefined;
  }

  async function load(request: LoadRequest, task: LoadTask): Promise<void> {
    // These two come first, so that a wrong choice of files or device leaves the current model as it is.
    const source = request.files ? pickedSource(request.files) : hubSource(options.published, task.signal);
    const info = await init({ device: request.device });
    unload();
    const checkpoint = await readCheckpoint<Config>(source, options.chooseDtype?.(info), task);
    const weights = Object.values(checkpoint.tensors);
    try {
      model = options.create(checkpoint);
    } catch (error) {
      disposeAll(weights);
      throw error;
    }
    const dtype = [...new Set(weights.map((weight) => weight.dtype))].join(", ");
    loaded = { request, device: describeDevice(info), reason: info.reason, dtype };
  }

  async function state(): Promise<ModelState> {
    await init();
    return { loaded, memory: memory() };
  }

  function current(): Model {
    if (!model) throw new Error("Load the model first.");
    return model;
  }

  return { current, methods: { load, unload, state } };
}
