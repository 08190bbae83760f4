// Turns a list of messages into the model's next reply.
import type { LanguageModel } from "halfmat/models";
import { Notice } from "../lib/failure.ts";
import type { Task } from "../lib/worker-calls.ts";

/** 47 MB of key-value cache for the smaller SmolLM2. */
export const MAX_TOKENS = 1024;
/** A prompt leaves at least 256 tokens for its reply. */
const PROMPT_TOKENS = MAX_TOKENS - 256;

export interface Message {
  role: "user" | "assistant";
  content: string;
}

export interface ReplyProgress {
  text: string;
  tokens: number;
  /** Measured from the first token on, so reading the prompt is not in it. */
  tokensPerSecond?: number;
}

export interface ReplyEnd {
  cause: "end" | "length" | "stopped";
  /** Whether the model saw less than the whole conversation. */
  isShortened: boolean;
}

/** As many of the latest exchanges as fit. The last one is never dropped, since "go on" refers to it: it loses its start. */
function fitPrompt(model: LanguageModel, messages: Message[]): { prompt: Message[]; isShortened: boolean } {
  const fits = (prompt: Message[]) => model.encode(prompt).length <= PROMPT_TOKENS;
  const question = messages.slice(-1);
  if (!fits(question)) throw new Notice(`That message is too long: ${model.encode(question).length} tokens, where ${PROMPT_TOKENS} fit.`);
  let first = Math.max(0, messages.length - 3);
  while (first > 0 && fits(messages.slice(first - 2))) first -= 2;
  let earlier = messages.slice(first, -1);
  if (fits([...earlier, ...question])) return { prompt: [...earlier, ...question], isShortened: first > 0 };
  for (let kept = Math.max(...earlier.map(({ content }) => content.length)); kept > 0; kept = Math.floor(kept * 0.8)) {
    earlier = earlier.map(({ role, content }) => ({ role, content: [...content].slice(-kept).join("") }));
    if (fits([...earlier, ...question])) return { prompt: [...earlier, ...question], isShortened: true };
  }
  return { prompt: question, isShortened: true };
}

export async function reply(model: LanguageModel, messages: Message[], temperature: number, { signal, report }: Task<ReplyProgress>): Promise<ReplyEnd> {
  const { prompt, isShortened } = fitPrompt(model, messages);
  const [pieces, promptTokens] = [model.generate(prompt, { temperature, signal }), model.encode(prompt).length];
  let [text, first] = ["", undefined as { time: number; tokens: number } | undefined];
  try {
    for (;;) {
      const next = await pieces.next();
      if (next.done) return { cause: next.value, isShortened };
      const [time, tokens] = [performance.now(), model.position - promptTokens + 1];
      report({ text: (text += next.value), tokens, tokensPerSecond: first && (1000 * (tokens - first.tokens)) / (time - first.time) });
      first ??= { time, tokens };
    }
  } catch (error) {
    if (signal.aborted) return { cause: "stopped", isShortened };
    throw error;
  }
}
