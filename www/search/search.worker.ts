import { answerCalls, type Task } from "../lib/worker-calls.ts";
import { MINILM } from "../loader/catalog.ts";
import { hostModel, type Checkpoint } from "../loader/model-host.ts";
import type { BertConfig } from "../models/bert.ts";
import { Ranker } from "./ranker.ts";

const host = hostModel({
  published: MINILM,
  chooseDtype: (info) => info.halfType,
  create: (checkpoint: Checkpoint<BertConfig>) => new Ranker(checkpoint),
});

const methods = {
  ...host.methods,
  rank: ({ query, lines }: { query: string; lines: string[] }, task: Task<number>) => host.current().rank(query, lines, task),
};

export type SearchMethods = typeof methods;
answerCalls(methods);
