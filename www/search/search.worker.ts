import { loadEmbeddingModel } from "halfmat/models";
import { answerCalls, type Task } from "../lib/worker-calls.ts";
import { hostModel } from "../loader/model-host.ts";
import { rank, type LineProgress } from "./ranker.ts";

const host = hostModel(loadEmbeddingModel);

const methods = {
  ...host.methods,
  rank: ({ query, lines }: { query: string; lines: string[] }, task: Task<LineProgress>) => rank(host.current(), query, lines, task),
};

export type SearchMethods = typeof methods;
answerCalls(methods);
