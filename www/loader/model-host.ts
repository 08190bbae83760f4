// The worker's half of the model panel: loads, holds and frees one model.
import { init, memory, type StoredType } from "halfmat";
import type { ModelOptions, ModelSource } from "halfmat/models";
import type { DeviceChoice } from "../lib/device-switch.ts";
import { Notice } from "../lib/failure.ts";
import { describeDevice } from "../lib/format.ts";
import type { Task } from "../lib/worker-calls.ts";
import { HUB_URL } from "./catalog.ts";

export interface LoadRequest {
  source: string | File[];
  device: DeviceChoice;
  dtype?: StoredType;
}

export interface ModelState {
  loaded?: { request: LoadRequest; device: string; reason: string; dtype: string; cached: boolean };
  memory: { tensors: number; bytes: number };
}

export type HostMethods = ReturnType<typeof hostModel>["methods"];

export function hostModel<Model extends { dtype: string; cached: boolean; dispose(): void }>(open: (source: ModelSource, options: ModelOptions) => Promise<Model>) {
  let model: Model | undefined;
  let loaded: ModelState["loaded"];

  function unload(): void {
    model?.dispose();
    model = loaded = undefined;
  }

  async function load(request: LoadRequest, { signal, report }: Task<{ loaded: number; total: number }>): Promise<void> {
    // This comes first, so that a wrong choice of device leaves the current model as it is.
    const info = await init({ device: request.device });
    unload();
    model = await open(request.source, { hub: HUB_URL, dtype: request.dtype, signal, onProgress: (loaded, total) => report({ loaded, total }) });
    loaded = { request, device: describeDevice(info), reason: info.reason, dtype: model.dtype, cached: model.cached };
  }

  async function state(): Promise<ModelState> {
    await init();
    return { loaded, memory: memory() };
  }

  function current(): Model {
    if (!model) throw new Notice("Load the model first.");
    return model;
  }

  return { current, methods: { load, unload, state } };
}
