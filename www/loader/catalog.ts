// The published checkpoints that the site runs.

export interface PublishedModel {
  repository: string;
  weightBytes: number;
}

export const SMOLLM2: PublishedModel = { repository: "HuggingFaceTB/SmolLM2-135M-Instruct", weightBytes: 269_060_552 };
export const MINILM: PublishedModel = { repository: "sentence-transformers/all-MiniLM-L6-v2", weightBytes: 90_868_376 };

export const WEIGHTS_FILE = "model.safetensors";
export const SETTINGS_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json"] as const;
export const MODEL_FILES = [WEIGHTS_FILE, ...SETTINGS_FILES];

/** Set VITE_HUB_URL when building to download from a mirror. */
const HUB_URL: string = import.meta.env.VITE_HUB_URL ?? "https://huggingface.co";

export const modelPageUrl = (model: PublishedModel) => `${HUB_URL}/${model.repository}`;
export const modelFileUrl = (model: PublishedModel, file: string) => `${modelPageUrl(model)}/resolve/main/${file}`;
