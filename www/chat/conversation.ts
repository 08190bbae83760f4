// Turns a list of messages into the model's next reply.
import { Template } from "@huggingface/jinja";
import type { Tokenizer } from "@huggingface/tokenizers";
import { tidy, topk } from "halfmat";
import { yieldToMessages, type Task } from "../lib/worker-calls.ts";
import type { Checkpoint } from "../loader/model-host.ts";
import { Llama, type LlamaConfig } from "../models/llama.ts";
import { sample } from "./sampling.ts";

/** 47 MB of key-value cache for SmolLM2. */
const CACHE_TOKENS = 1024;
/** A prompt leaves at least this much of the cache for its reply. */
const REPLY_TOKENS = 256;
/** Reading a prompt in steps bounds its memory, and lets the stop button work meanwhile. */
const PROMPT_STEP_TOKENS = 64;
const CANDIDATES = 20;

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
  cause: "finished" | "stopped" | "cache-full";
  /** How many of the earliest messages the model did not see. */
  forgotten: number;
}

export type ChatConfig = LlamaConfig & { eos_token_id: number | number[] };

export class Conversation {
  readonly #model: Llama;
  readonly #tokenizer: Tokenizer;
  readonly #render: (messages: Message[]) => string;
  readonly #endIds: number[];
  /** The tokens in the model's cache. */
  readonly #cachedIds: number[] = [];

  constructor({ config, tensors, tokenizer, tokenizerConfig }: Checkpoint<ChatConfig>) {
    const { chat_template } = tokenizerConfig;
    if (typeof chat_template !== "string") throw new Error("This is not a chat model: it has no chat template.");
    const template = new Template(chat_template);
    this.#render = (messages) => template.render({ ...tokenizerConfig, messages, add_generation_prompt: true });
    this.#tokenizer = tokenizer;
    this.#endIds = [config.eos_token_id].flat();
    this.#model = new Llama(config, tensors, CACHE_TOKENS);
  }

  async reply(messages: Message[], temperature: number, { signal, report }: Task<ReplyProgress>): Promise<ReplyEnd> {
    const { prompt, forgotten } = this.#fitPrompt(messages);
    const unread = prompt.slice(this.#rewindToMatch(prompt));
    const replyIds: number[] = [];
    let firstTokenTime: number | undefined;

    while (!signal.aborted) {
      const { indices, values } = await this.#advance(unread.splice(0, PROMPT_STEP_TOKENS));
      await yieldToMessages();
      if (unread.length > 0) continue;
      const id = indices[sample(values, temperature)]!;
      if (this.#endIds.includes(id)) return { cause: "finished", forgotten };

      firstTokenTime ??= performance.now();
      const seconds = (performance.now() - firstTokenTime) / 1000;
      const tokensPerSecond = replyIds.length > 0 ? replyIds.length / seconds : undefined;
      replyIds.push(id);
      report({ text: this.#decode(replyIds), tokens: replyIds.length, tokensPerSecond });
      if (this.#cachedIds.length === CACHE_TOKENS) return { cause: "cache-full", forgotten };
      unread.push(id);
    }
    return { cause: "stopped", forgotten };
  }

  dispose(): void {
    this.#model.dispose();
  }

  /** The prompt for the last message and as many whole exchanges before it as fit. */
  #fitPrompt(messages: Message[]): { prompt: number[]; forgotten: number } {
    const limit = CACHE_TOKENS - REPLY_TOKENS;
    const encodeFrom = (first: number) =>
      this.#tokenizer.encode(this.#render(messages.slice(first)), { add_special_tokens: false }).ids;
    let forgotten = messages.length - 1;
    let prompt = encodeFrom(forgotten);
    if (prompt.length > limit) throw new Error(`That message is too long: ${prompt.length} tokens, where ${limit} fit.`);
    for (; forgotten > 0; forgotten -= 2) {
      const longer = encodeFrom(forgotten - 2);
      if (longer.length > limit) break;
      prompt = longer;
    }
    return { prompt, forgotten };
  }

  /** Keeps the cached tokens that the prompt starts with, short of its last, whose logits are needed. */
  #rewindToMatch(prompt: number[]): number {
    let shared = 0;
    while (shared < prompt.length - 1 && this.#cachedIds[shared] === prompt[shared]) shared++;
    this.#cachedIds.length = this.#model.position = shared;
    return shared;
  }

  async #advance(ids: number[]) {
    const candidates = await tidy(() => topk(this.#model.forward(ids), CANDIDATES));
    this.#cachedIds.push(...ids);
    return candidates;
  }

  /** A token can end in the middle of a character, which decodes as U+FFFD until the next token completes it. */
  #decode(ids: number[]): string {
    return this.#tokenizer.decode(ids, { skip_special_tokens: true }).replace(/\uFFFD+$/, "");
  }
}
