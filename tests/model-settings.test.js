// Settings of a checkpoint that its family's fixture does not have, in Node.
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { add, copy, loadSafetensors, saveSafetensors, tidy } from "halfmat";
import { loadEmbeddingModel, loadLanguageModel } from "halfmat/models";
import { ensureModels, MINILM } from "../scripts/lib/models.js";
import { root } from "../scripts/lib/shell.js";
import { temporaryFolder } from "./harness/project.js";

const IDS = Array.from({ length: 100 }, (_, index) => (index * 37) % 259);

/** A copy of a family's files. A text replaces a file, and an object is merged into its JSON. */
function edited(family, edits = {}) {
  const folder = temporaryFolder(family);
  for (const part of family === "bert" ? [family] : [family, "tokenizer"]) cpSync(join(root, "tests/reference/families", part), folder, { recursive: true });
  for (const [name, edit] of Object.entries(edits)) {
    const path = join(folder, name);
    writeFileSync(path, typeof edit === "string" ? edit : JSON.stringify({ ...(existsSync(path) && JSON.parse(readFileSync(path, "utf8"))), ...edit }));
  }
  return folder;
}

const logitsOf = (folder) => loadLanguageModel(folder).then((model) => tidy(() => model.forward(IDS).data()));
const logitsWith = (family, config) => logitsOf(edited(family, { "config.json": config }));
const embeddingOf = async (text, edits) => (await (await loadEmbeddingModel(edited("bert", edits))).embed(text)).data();

test("Mistral follows its list of layer types", async () => {
  const full = await logitsWith("mistral", { sliding_window: null });
  assert.deepEqual(await logitsWith("mistral", { layer_types: ["full_attention", "full_attention"] }), full);
  assert.notDeepEqual(await logitsWith("mistral", {}), full);
});

test("of two places for a rope setting, the one that transformers reads counts", async () => {
  const linear = { rope_type: "linear", factor: 2 };
  assert.deepEqual(await logitsWith("llama", { rope_scaling: linear }), await logitsWith("llama", { rope_parameters: linear }));
  const { rope_parameters } = JSON.parse(readFileSync(join(edited("llama"), "config.json"), "utf8"));
  const length = { original_max_position_embeddings: 16 };
  assert.deepEqual(await logitsWith("llama", length), await logitsWith("llama", { rope_parameters: { ...rope_parameters, ...length } }));
});

test("a head that is said to be tied is kept if a single row differs", async () => {
  const folder = edited("llama", { "config.json": { tie_word_embeddings: true } });
  const path = join(folder, "model.safetensors");
  const { tensors } = await loadSafetensors(path);
  const head = (tensors["lm_head.weight"] = copy(tensors["model.embed_tokens.weight"]));
  const logits = async () => (writeFileSync(path, await (await saveSafetensors({ tensors })).bytes()), logitsOf(folder));
  const tied = await logits();
  add(head.slice(0, 257, 258), 1, { out: head.slice(0, 257, 258) });
  assert.deepEqual([...(await logits()).entries()].filter(([row, logit]) => logit !== tied[row]).map(([row]) => row), [257]);
});

test("the template's own file wins, and a last reply is continued as the template writes it", async () => {
  const template = "{% for message in messages %}[{{ message.role }}] {{ message.content | trim }};{% endfor %}";
  const model = await loadLanguageModel(edited("llama", { "chat_template.jinja": template, "tokenizer_config.json": { chat_template: "{{ messages[0].role }}" } }));
  assert.equal(model.tokenizer.decode(model.encode([{ role: "user", content: "hi" }, { role: "assistant", content: "Sure " }])), "[user] hi;[assistant] Sure");
});

test("an embedding is cut, and a long text from the side, that the checkpoint names", async () => {
  assert.deepEqual(await embeddingOf("a cat", { "config_sentence_transformers.json": { truncate_dim: 8 } }), (await embeddingOf("a cat")).slice(0, 8));
  const [left, long] = [{ "tokenizer_config.json": { truncation_side: "left" } }, " long".repeat(30)];
  assert.deepEqual(await embeddingOf(`one${long}`, left), await embeddingOf(`two${long}`, left));
  assert.notDeepEqual(await embeddingOf(`one${long}`), await embeddingOf(`two${long}`));
});

test("an older pooling file that switches on one kind gets only that", async () => {
  assert.deepEqual(await embeddingOf("a cat", { "1_Pooling/config.json": '{"pooling_mode_cls_token": true}' }), await embeddingOf("a cat"));
});

test("BERT's tokenizer treats a final sigma and rare Chinese characters as Python's does", async () => {
  const { tokenizer } = await loadEmbeddingModel(join(await ensureModels(MINILM), MINILM.repository));
  assert.deepEqual(tokenizer.tokenize("ΟΔΟΣ a𠮷b"), ["ο", "##δ", "##ο", "##σ", "a", "[UNK]", "b"]);
});
