// Values in and out as plain JavaScript.
import { sum, tensor, zeros } from "halfmat";
import { equal, rejects, throws } from "./kit/assert.js";
import { expectValues, own } from "./kit/tensors.js";

export default {
  async "item and toArray give numbers and nested arrays"() {
    const x = own(tensor([[1, 2, 3], [4, 5, 6]], { dtype: "float16" }));
    equal(await Promise.all([own(sum(x)).item(), own(sum(x)).toArray(), own(x.transpose()).toArray(), own(zeros([2, 0])).toArray()]), [21, 21, [[1, 4], [2, 5], [3, 6]], [[], []]]);
    await rejects(() => x.item(), "shape-mismatch", "item", "[2, 3]");
  },

  "a tensor is text, but no number"({ device }) {
    const x = zeros([2, 3], { dtype: "bfloat16" });
    equal([`${x}`, String(x)], Array(2).fill(`Tensor(bfloat16 [2, 3] on ${device})`));
    for (const use of [() => sum(x) > 5, () => x * 2, () => x + 1, () => Number(x)]) throws(use, "invalid-argument", "item()");
    const shown = tensor([[1, 0.1], [3, 4], [5, 6], [7, 8], [9, 10]])[Symbol.for("nodejs.util.inspect.custom")]();
    equal(shown, `Tensor(float32 [5, 2] on ${device})${device === "wasm" ? " [1, 0.1, 3, 4, 5, 6, 7, 8, …]" : ""}`);
    x.dispose();
    equal(String(x), `Tensor(bfloat16 [2, 3] on ${device}, disposed)`);
  },

  "typed arrays serve as rows"() {
    const rows = tensor([Float32Array.of(1, 2), Float32Array.of(3, 4)]);
    const halves = tensor([[Uint16Array.of(0x3c00)], [Uint16Array.of(0x4000)]], { from: "float16" });
    equal([rows.shape, halves.shape, halves.dtype], [[2, 2], [2, 1, 1], "float16"]);
    expectValues(rows, [1, 2, 3, 4]);
    expectValues(halves, [1, 2]);
    for (const other of [Float32Array.of(1), Int32Array.of(1, 2), [1, 2]]) throws(() => tensor([Float32Array.of(1, 2), other]), "shape-mismatch", "alike");
  },
};
