// What scripts/bench.js calls in the browser.
import { init } from "halfmat";
import { startPeers } from "./peers/index.ts";
import { casts } from "./suites/casts.ts";
import { functions } from "./suites/functions.ts";
import { layers } from "./suites/layers.ts";
import { models } from "./suites/models.ts";
import { bfloat16, corners, float16, quantized } from "./suites/products.ts";
import { search } from "./suites/search.ts";
import { host, webgpu } from "./suites/webgpu.ts";
import { type Case, measure, type Row, type Settings } from "./timing.ts";

const SUITES: Record<string, (settings: Settings) => Case[]> = { bfloat16, float16, quantized, corners, casts, layers, models, search, functions, host, webgpu };
let queue: Case[] = [];

export async function begin(suite: string, settings: Settings): Promise<void> {
  if (!(suite in SUITES)) throw new Error(`There is no suite "${suite}"; use ${Object.keys(SUITES).join(", ")} or startup.`);
  const { threads, reason } = await init({ device: "wasm", threads: settings.threads });
  if (threads !== settings.threads) throw new Error(reason);
  await startPeers(threads);
  queue = SUITES[suite](settings).filter(({ group, name }) => new RegExp(settings.filter).test(`${group} ${name}`));
}

export async function next(settings: Settings): Promise<Row | undefined> {
  const upcoming = queue.shift();
  return upcoming && measure(upcoming, settings);
}
