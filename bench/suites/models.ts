// Whole models, through the site's example code.
import { loadSafetensors, topk } from "halfmat";
import * as ort from "onnxruntime-web/wasm";
import { Bert } from "../../www/models/bert.ts";
import { Llama } from "../../www/models/llama.ts";
import { assertClose, type Product } from "../data.ts";
import { onnxProduct } from "../peers/index.ts";
import type { Case, Contender } from "../timing.ts";
import { checkProduct, makeProduct } from "./products.ts";

async function load(repository: string) {
  const config = await (await fetch(`/models/${repository}/config.json`)).json();
  return { config, tensors: (await loadSafetensors(`/models/${repository}/model.safetensors`, { dtype: "bfloat16" })).tensors };
}

const sentence = (tokens: number) => Array.from({ length: tokens }, (_, index) => 2000 + ((index * 7919) % 20_000));

async function onnxMiniLM(ids: number[]): Promise<Contender> {
  const session = await ort.InferenceSession.create("/models/Xenova/all-MiniLM-L6-v2/onnx/model.onnx");
  const row = (values: number[]) => new ort.Tensor(BigInt64Array.from(values, BigInt), [1, ids.length]);
  const feeds = { input_ids: row(ids), attention_mask: row(ids.map(() => 1)), token_type_ids: row(ids.map(() => 0)) };
  const run = async () => {
    const states = (await session.run(feeds)).last_hidden_state.data as Float32Array;
    const pooled = new Float32Array(states.length / ids.length);
    for (let start = 0; start < states.length; start += pooled.length) {
      for (let index = 0; index < pooled.length; index++) pooled[index] += states[start + index];
    }
    const length = Math.hypot(...pooled);
    return pooled.map((value) => value / length);
  };
  return { name: "onnxruntime-web", role: "peer", run, dispose: () => session.release() };
}

function miniLM(tokens: number): Case {
  const ids = sentence(tokens);
  let first: Float32Array | undefined;
  const contenders = async (): Promise<Contender[]> => {
    const { config, tensors } = await load("sentence-transformers/all-MiniLM-L6-v2");
    const model = new Bert(config, tensors);
    const run = () => {
      const embedding = model.embed(ids);
      return embedding.data().finally(() => embedding.dispose());
    };
    return [{ name: "bfloat16", role: "ours", run, dispose: () => model.dispose() }, await onnxMiniLM(ids)];
  };
  const check = (result: unknown, { name: who }: Contender) =>
    (result as Float32Array).forEach((value, index, all) => assertClose(value, (first ??= all)[index], 0.01, who));
  return { group: "MiniLM", name: `${tokens} tokens`, contenders, check };
}

type Best = Awaited<ReturnType<typeof topk>>;

/** The peer cannot load the checkpoint, so it does only a one-row product over as many weights. */
function smolLM2(context: number): Case {
  let product: Product;
  let expected: Best;
  const contenders = async (): Promise<Contender[]> => {
    const { config, tensors } = await load("HuggingFaceTB/SmolLM2-135M-Instruct");
    const weights = Object.values(tensors).reduce((count, tensor) => count + tensor.size, 0);
    const model = new Llama(config, tensors, context + 1);
    const bestAfter = (ids: number[]) => {
      const logits = model.forward(ids);
      return topk(logits, 1).finally(() => logits.dispose());
    };
    // The whole text at once fills the cache, and gives the last step's answer by way of other kernels.
    expected = await bestAfter([...sentence(context), 504]);
    const run = () => {
      model.position = context;
      return bestAfter([504]);
    };
    product = makeProduct([1, config.hidden_size, Math.round(weights / config.hidden_size)], { weights: "float32" });
    return [{ name: "bfloat16", role: "ours", run, dispose: () => model.dispose() }, await onnxProduct(product)];
  };
  const check = (result: unknown, { name: who }: Contender) => {
    if (result instanceof Float32Array) return checkProduct(product, result, { name: who });
    assertClose((result as Best).indices[0], expected.indices[0], 0, `${who}'s token`);
    assertClose((result as Best).values[0], expected.values[0], 0.01, `${who}'s logit`);
  };
  return { group: "SmolLM2 decode step", name: `after ${context} tokens`, contenders, check };
}

export const models = (): Case[] => [...[10, 47, 150].map(miniLM), smolLM2(48)];
