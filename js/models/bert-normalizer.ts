// Two places where BERT's normaliser in @huggingface/tokenizers 0.3 differs from Python's. This can go once both are mended.

interface WithNormalizer {
  normalizer: ((text: string) => string) & { config?: { type?: string; lowercase?: boolean; handle_chinese_chars?: boolean } };
}

/** It splits off Chinese characters by UTF-16 unit, and so misses these. */
const CHINESE_ABOVE_FFFF = /[\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu;

export function mendBertNormalizer<T>(tokenizer: T): T {
  const { normalizer } = tokenizer as Partial<WithNormalizer>;
  if (normalizer?.config?.type !== "BertNormalizer") return tokenizer;
  const { lowercase, handle_chinese_chars: splitsChinese } = normalizer.config;
  (tokenizer as WithNormalizer).normalizer = (text) => {
    // JavaScript lowercases a word's last sigma to ς.
    if (lowercase) text = text.replaceAll("Σ", "σ");
    return normalizer(splitsChinese ? text.replace(CHINESE_ABOVE_FFFF, " $& ") : text);
  };
  return tokenizer;
}
