// The published checkpoints that tests and benchmarks run, downloaded once into the cache.
import { createWriteStream, existsSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { cache } from "./shell.js";

const FILES = ["model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"];
export const SMOLLM2 = { repository: "HuggingFaceTB/SmolLM2-135M-Instruct", files: FILES };
const PIPELINE = ["modules.json", "sentence_bert_config.json", "1_Pooling/config.json"];
export const MINILM = { repository: "sentence-transformers/all-MiniLM-L6-v2", files: [...FILES, ...PIPELINE] };
export const SMOLLM2_360M = { ...SMOLLM2, repository: "HuggingFaceTB/SmolLM2-360M-Instruct" };
export const MULTILINGUAL = { ...MINILM, repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2" };
export const MINILM_ONNX = { repository: "Xenova/all-MiniLM-L6-v2", files: ["onnx/model.onnx", "onnx/model_quantized.onnx"] };

/**
 * Returns the folder that holds each file as `<repository>/<file>`.
 * @param {...{ repository: string, files: string[] }} models
 */
export async function ensureModels(...models) {
  const folder = join(cache, "models");
  for (const { repository, files } of models) {
    for (const file of files) {
      const path = join(folder, repository, file);
      if (existsSync(path)) continue;
      const response = await fetch(`https://huggingface.co/${repository}/resolve/main/${file}`);
      if (!response.ok || !response.body) throw new Error(`${response.url}: HTTP ${response.status}`);
      mkdirSync(dirname(path), { recursive: true });
      await pipeline(response.body, createWriteStream(`${path}.part`));
      renameSync(`${path}.part`, path);
    }
  }
  return folder;
}
