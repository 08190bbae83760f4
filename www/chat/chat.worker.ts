import { loadLanguageModel } from "halfmat/models";
import { answerCalls, type Task } from "../lib/worker-calls.ts";
import { hostModel } from "../loader/model-host.ts";
import { MAX_TOKENS, reply, type Message, type ReplyProgress } from "./conversation.ts";

const host = hostModel((source, options) => loadLanguageModel(source, { ...options, maxTokens: MAX_TOKENS }));

const methods = {
  ...host.methods,
  reply: ({ messages, temperature }: { messages: Message[]; temperature: number }, task: Task<ReplyProgress>) =>
    reply(host.current(), messages, temperature, task),
};

export type ChatMethods = typeof methods;
answerCalls(methods);
