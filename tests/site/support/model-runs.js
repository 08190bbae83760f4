// Runs the site's model code on given tokens. Bundled for the browser by models.test.js.
import { init, loadSafetensors, memory, tidy, topk } from "halfmat";
import { Bert } from "../../../www/models/bert.ts";
import { Llama } from "../../../www/models/llama.ts";
import { countGpuCalls } from "./gpu-counts.js";

const CACHE_TOKENS = 128;

async function withModel({ folder, device, dtype }, create, use) {
  const { device: gotDevice, shaderF16 } = await init({ device });
  const memoryBefore = memory();
  const config = await (await fetch(`${folder}/config.json`)).json();
  const { tensors } = await loadSafetensors(`${folder}/model.safetensors`, { dtype });
  const weights = [...new Set(Object.values(tensors).map((weight) => `${weight.dtype} on ${weight.device}`))];
  const model = create(config, tensors);
  const outputs = await use(model);
  model.dispose();
  return { device: gotDevice, shaderF16, weights, memoryBefore, memoryAfter: memory(), ...outputs };
}

/** Feeds the reference's tokens, and gives at each step the logits of the reference's top five. */
async function followReference(model, { promptIds, greedyIds, top5 }) {
  model.position = 0;
  const steps = [];
  for (const [step, { ids }] of top5.entries()) {
    const logits = model.forward(step === 0 ? promptIds : [greedyIds[step - 1]]);
    const [values, best] = await Promise.all([logits.data(), topk(logits, 1)]);
    steps.push({ shape: logits.shape, logits: ids.map((id) => values[id]), bestId: best.indices[0] });
    logits.dispose();
  }
  return steps;
}

async function countDecodeSteps(model, steps) {
  let id = 0;
  const decode = async () => ([id] = (await tidy(() => topk(model.forward([id]), 20))).indices);
  await decode();
  const counts = [];
  while (counts.length < steps) counts.push(await countGpuCalls(decode));
  return counts;
}

export function runLlama(setup, cases, countedSteps) {
  return withModel(setup, (config, tensors) => new Llama(config, tensors, CACHE_TOKENS), async (model) => {
    const replies = [];
    for (const reference of cases) replies.push(await followReference(model, reference));
    return { replies, gpuCounts: countedSteps > 0 ? await countDecodeSteps(model, countedSteps) : [] };
  });
}

export function runBert(setup, sentences) {
  return withModel(setup, (config, tensors) => new Bert(config, tensors), async (model) => {
    const embeddings = await Promise.all(sentences.map((ids) => tidy(() => model.embed(ids).data())));
    return { embeddings: embeddings.map((embedding) => [...embedding]) };
  });
}
