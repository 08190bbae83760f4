// Runs halfmat/models on given tokens. Bundled for the browser by models.test.js.
import { init, memory, tidy, topk } from "halfmat";
import { loadEmbeddingModel, loadLanguageModel } from "halfmat/models";
import { countGpuCalls } from "./gpu-counts.js";

async function withModel({ folder, device, dtype }, load, use) {
  const { device: gotDevice, shaderF16 } = await init({ device });
  const memoryBefore = memory();
  const model = await load(new URL(folder, location.href), { dtype });
  const weights = [`${model.dtype} on ${model.device}`];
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
  return withModel(setup, loadLanguageModel, async (model) => {
    const replies = [];
    const firstStep = countedSteps > 0 && (await countGpuCalls(() => tidy(() => topk(model.forward([0]), 20))));
    for (const reference of cases) replies.push(await followReference(model, reference));
    return { replies, firstStep, gpuCounts: countedSteps > 0 ? await countDecodeSteps(model, countedSteps) : [] };
  });
}

export function runBert(setup, sentences) {
  return withModel(setup, loadEmbeddingModel, async (model) => {
    const embeddings = await model.embed(sentences);
    return { embeddings: await embeddings.toArray().finally(() => embeddings.dispose()) };
  });
}
