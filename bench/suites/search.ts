// Vector search: queries against 200,000 stored vectors, and the best ten for each.
import { matmul, tensor, tidy, topk } from "halfmat";
import { randomValues } from "../../www/lib/random.ts";
import { assertClose } from "../data.ts";
import type { Case, Contender } from "../timing.ts";

const [VECTORS, WIDTH, BEST] = [200_000, 384, 10];

/** Each query is a stored vector, which must come out as its own best match. */
const sourceOf = (query: number) => query * 1999 + 7;

export const search = (): Case[] => [1, 16, 100].map((count) => ({
  group: "vector search",
  name: `${count} queries`,
  contenders() {
    const vectors = randomValues(VECTORS * WIDTH);
    const queries = new Float32Array(count * WIDTH).map((_, index) => vectors[sourceOf(Math.floor(index / WIDTH)) * WIDTH + (index % WIDTH)]);
    return (["float16", "bfloat16", "q16", "q8"] as const).map((dtype): Contender => {
      const store = tensor(vectors, { shape: [VECTORS, WIDTH], dtype });
      const run = () => tidy(() => topk(matmul(tensor(queries, { shape: [count, WIDTH] }), store, { transposeB: true }), BEST));
      return { name: dtype, role: "ours", run, dispose: () => store.dispose() };
    });
  },
  check(result, { name }) {
    const { indices } = result as Awaited<ReturnType<typeof topk>>;
    for (let query = 0; query < count; query++) assertClose(indices[query * BEST], sourceOf(query), 0, name);
  },
}));
