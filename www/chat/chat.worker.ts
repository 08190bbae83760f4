import { answerCalls, type Task } from "../lib/worker-calls.ts";
import { SMOLLM2 } from "../loader/catalog.ts";
import { hostModel, type Checkpoint } from "../loader/model-host.ts";
import { Conversation, type ChatConfig, type Message, type ReplyProgress } from "./conversation.ts";

const host = hostModel({
  published: SMOLLM2,
  create: (checkpoint: Checkpoint<ChatConfig>) => new Conversation(checkpoint),
});

const methods = {
  ...host.methods,
  reply: ({ messages, temperature }: { messages: Message[]; temperature: number }, task: Task<ReplyProgress>) =>
    host.current().reply(messages, temperature, task),
};

export type ChatMethods = typeof methods;
answerCalls(methods);
