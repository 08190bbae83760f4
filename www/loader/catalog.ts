// The published checkpoints that the site offers.

export interface PublishedModel {
  id: string;
  label: string;
  downloadBytes: number;
  parameters: number;
}

export const CHAT_MODELS: PublishedModel[] = [
  { id: "HuggingFaceTB/SmolLM2-135M-Instruct", label: "SmolLM2 135M", downloadBytes: 269e6, parameters: 134.5e6 },
  { id: "HuggingFaceTB/SmolLM2-360M-Instruct", label: "SmolLM2 360M", downloadBytes: 724e6, parameters: 361.8e6 },
];

export const SEARCH_MODELS: PublishedModel[] = [
  { id: "sentence-transformers/all-MiniLM-L6-v2", label: "English MiniLM", downloadBytes: 91e6, parameters: 22.7e6 },
  { id: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", label: "Multilingual MiniLM", downloadBytes: 480e6, parameters: 117.7e6 },
];

/** Set VITE_HUB_URL when building to download from a mirror. */
export const HUB_URL: string = import.meta.env.VITE_HUB_URL ?? "https://huggingface.co";
