export type { ModelOptions, ModelSource } from "./checkpoint.js";
export { type EmbeddingModel, loadEmbeddingModel } from "./embedding/model.js";
export { type CachedModel, deleteCachedModel, listCachedModels } from "./hub/cache.js";
export { type ChatMessage, type GenerateOptions, type LanguageModel, loadLanguageModel } from "./language/model.js";
export type { Tokenizer } from "./tokenizer.js";
