// Published checkpoints by name, against PyTorch. It downloads 1.3 GB the first time.
import assert from "node:assert/strict";
import { test } from "node:test";
import { tidy, topk } from "halfmat";
import { loadEmbeddingModel, loadLanguageModel } from "halfmat/models";
import reference from "./reference/published.json" with { type: "json" };

function assertNear(t, actual, expected, tolerance) {
  const error = Math.max(...expected.map((value, index) => Math.abs(actual[index] - value)));
  t.diagnostic(`largest error: ${error}`);
  assert.ok(error <= tolerance && actual.length === expected.length);
}

test(reference.language.name, async (t) => {
  const { name, messages, ids, logits, reply } = reference.language;
  const model = await loadLanguageModel(name);
  const best = await tidy(() => topk(model.forward(model.encode(messages)), ids.length));
  assert.deepEqual([...best.indices], ids);
  assertNear(t, best.values, logits, 0.01);
  let text = "";
  for await (const piece of model.generate(messages, { temperature: 0, maxNewTokens: 16 })) text += piece;
  assert.equal(text, reply);
  model.dispose();
});

for (const [name, embeddings] of Object.entries(reference.embeddings)) {
  test(name, async (t) => {
    const model = await loadEmbeddingModel(name);
    assertNear(t, await (await model.embed(reference.texts)).data(), embeddings, 0.001);
    model.dispose();
  });
}
