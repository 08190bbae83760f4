// Tiny random checkpoints of each family, against what PyTorch computes with them.
import { init, memory, tidy } from "halfmat";
import { loadEmbeddingModel, loadLanguageModel } from "halfmat/models";
import { casesFor, equal, every, isFailure, ok, rejectionOf, throws } from "../suite/kit/assert.js";

const TOKENIZER = ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"];
const SHARDS = ["model.safetensors.index.json", "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"];
const BERT = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", "modules.json", "sentence_bert_config.json", "1_Pooling/config.json"];

/** Starts the device, and gives the reference and a way to pick a family's files. An edit of `null` leaves a file out. */
async function start({ origin, device }) {
  await init({ device });
  const get = (path) => fetch(`${origin}/tests/reference/families/${path}`);
  async function pick(family, edits = {}) {
    const names = family === "bert" ? BERT : ["config.json", "generation_config.json", ...TOKENIZER, ...(family === "mistral" ? SHARDS : ["model.safetensors"])];
    return Promise.all(names.filter((name) => edits[name] !== null).map(async (name) => {
      const response = await get(`${family !== "bert" && TOKENIZER.includes(name) ? "tokenizer" : family}/${name}`);
      return new File([edits[name] ? JSON.stringify({ ...(await response.json()), ...edits[name] }) : await response.arrayBuffer()], name);
    }));
  }
  return { pick, expected: await (await get("expected.json")).json() };
}

const expectNear = (actual, expected, tolerance) =>
  every(expected.length, (i) => Math.abs(actual[i] - expected[i]) <= tolerance, (i) => `value ${i} is ${actual[i]}, not ${expected[i]}`);

async function expectLogits({ device }, files, { ids, ends }, logits, dtype) {
  const model = await loadLanguageModel(files, { dtype });
  equal(model.device, device);
  for (const [step, end] of ends.entries()) {
    const values = await tidy(() => model.forward(ids.slice(model.position, end)).data());
    expectNear(values.filter((_, index) => index % 4 === 0), logits[step], 0.01);
  }
  model.dispose();
  equal(memory().tensors, 0);
}

async function textOf(pieces) {
  let text = "";
  for await (const piece of pieces) text += piece;
  return text;
}

const OLD_SPELLINGS = {
  llama: { rope_parameters: undefined, rope_theta: 500, rope_scaling: { rope_type: "llama3", factor: 8, low_freq_factor: 1, high_freq_factor: 4, original_max_position_embeddings: 32 } },
  qwen2: { rope_parameters: undefined, layer_types: undefined, rope_theta: 10_000 },
  gemma3_text: { rope_parameters: undefined, layer_types: undefined, rope_theta: 1000, rope_local_base_freq: 50, rope_scaling: { rope_type: "linear", factor: 4 }, sliding_window_pattern: 2 },
};

const REFUSED = [
  ["llama", { model_type: "mamba" }, "model_type"],
  ["llama", { hidden_act: "mish" }, "hidden_act"],
  ["llama", { rope_parameters: { rope_type: "yarn", factor: 2 } }, "rope_type"],
  ["llama", { quantization_config: { quant_method: "gptq" } }, "quantization_config"],
  ["llama", { attention_bias: false }, "no use for"],
  ["llama", { intermediate_size: 32 }, "does not belong"],
  ["llama", { num_hidden_layers: 3 }, "lack"],
  ["llama", { vocab_size: 100 }, "tokenizer.json"],
  ["qwen3", { model_type: "llama" }, "no use for"],
  ["gemma3_text", { rope_scaling: { type: "linear", factor: 4 } }, "rope_type"],
  ["llama", { no_repeat_ngram_size: 3 }, "no_repeat_ngram_size", "generation_config.json"],
  ["llama", { num_beams: 4 }, "num_beams", "generation_config.json"],
];

export default {
  ...casesFor(["llama", "mistral", "qwen2", "qwen3", "gemma3_text"], (family) => `${family} has PyTorch's logits, past its window and original length`, (family) => async (context) => {
    const { pick, expected } = await start(context);
    await expectLogits(context, await pick(family), expected, expected.logits[family]);
    if (OLD_SPELLINGS[family]) await expectLogits(context, await pick(family, { "config.json": OLD_SPELLINGS[family] }), expected, expected.logits[family]);
    if (family === "llama") await expectLogits(context, await pick(family), expected, expected.logits[family], "q16");
  }),

  async "BERT pools, normalises and cuts as sentence-transformers does"(context) {
    const { pick, expected } = await start(context);
    for (const [mode, embeddings] of Object.entries(expected.embeddings)) {
      const files = await pick("bert", { "1_Pooling/config.json": { pooling_mode: mode }, ...(mode !== "cls" && { "modules.json": null }) });
      const modules = [{ type: "sentence_transformers.models.Transformer", path: "" }, { type: "sentence_transformers.models.Pooling", path: "1_Pooling" }];
      const model = await loadEmbeddingModel(mode === "cls" ? files : [...files, new File([JSON.stringify(modules)], "modules.json")]);
      const result = await model.embed(expected.texts);
      equal(result.device, context.device);
      expectNear(await result.data(), embeddings, 0.001);
      [result, model].forEach((each) => each.dispose());
    }
    equal(memory().tensors, 0);
  },

  async "what is not implemented is refused, and leaves nothing behind"(context) {
    const { pick } = await start(context);
    for (const [family, edit, mention, file = "config.json"] of REFUSED) {
      isFailure(await rejectionOf(async () => loadLanguageModel(await pick(family, { [file]: edit }))), "unsupported", mention);
    }
    isFailure(await rejectionOf(async () => loadEmbeddingModel(await pick("bert", { "sentence_bert_config.json": { tokenizer_args: { model_max_length: 9 } } }))), "unsupported", "tokenizer_args");
    isFailure(await rejectionOf(async () => loadEmbeddingModel(await pick("llama"))), "unsupported", "model_type");
    isFailure(await rejectionOf(async () => loadLanguageModel(await pick("mistral", { [SHARDS[2]]: null }))), "load-failed", SHARDS[2]);
    const controller = new AbortController();
    const aborted = await rejectionOf(async () => loadLanguageModel(await pick("mistral"), { signal: controller.signal, onProgress: (loaded, total) => loaded === total && controller.abort() }));
    equal([aborted.name, memory().tensors], ["AbortError", 0]);
  },

  async "generation follows PyTorch, the end tokens, the seed and the signal"(context) {
    const { pick, expected } = await start(context);
    const [ids, greedy] = [expected.penalised, { temperature: 0, repetitionPenalty: 1.5, maxNewTokens: 12 }];
    const model = await loadLanguageModel(await pick("llama"));
    const prompt = model.tokenizer.decode(ids.slice(1, 3));
    equal(await textOf(model.generate(prompt, greedy)), model.tokenizer.decode(ids.slice(3)).replace(/\uFFFD+$/, ""));

    const sampled = (seed) => textOf(model.generate([{ role: "user", content: "hi" }], { temperature: 2, seed, maxNewTokens: 12 }));
    const [first, other, again] = await Promise.all([1, 2, 1].map(sampled));
    ok(first === again && first !== other, "the seed decides, also among replies that run at once");

    const controller = new AbortController();
    const stopped = rejectionOf(() => textOf(model.generate("a".repeat(500), { signal: controller.signal })));
    controller.abort();
    equal((await stopped).name, "AbortError");
    model.dispose();
    throws(() => model.forward([1]), "disposed");

    const ending = await loadLanguageModel(await pick("llama", { "generation_config.json": { eos_token_id: [1, ids[3]] } }));
    equal(await ending.generate(prompt, greedy).next(), { value: "end", done: true });
    ending.dispose();

    const limited = await loadLanguageModel(await pick("llama", { "config.json": { eos_token_id: ids[3] }, "generation_config.json": { max_new_tokens: 3 } }));
    await textOf(limited.generate(prompt, { ...greedy, maxNewTokens: undefined }));
    equal(limited.position, 5);
    limited.dispose();
    equal(memory().tensors, 0);
  },
};
