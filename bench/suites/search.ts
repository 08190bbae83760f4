// Vector search: queries against 200,000 stored vectors, and the best ten for each.
import { matmul, tensor, tidy, topk } from "halfmat";
import { randomValues } from "../../www/lib/random.ts";
import type { Case, Contender } from "../timing.ts";

const [VECTORS, WIDTH] = [200_000, 384];

export const search = (): Case[] => [1, 16, 100].map((count) => ({
  group: "vector search",
  name: `${count} queries`,
  contenders() {
    const [vectors, queries] = [randomValues(VECTORS * WIDTH), randomValues(count * WIDTH, 2)];
    return (["float16", "bfloat16", "q16", "q8"] as const).map((dtype): Contender => {
      const store = tensor(vectors, { shape: [VECTORS, WIDTH], dtype });
      const run = () => tidy(() => topk(matmul(tensor(queries, { shape: [count, WIDTH] }), store, { transposeB: true }), 10));
      return { name: dtype, role: "ours", run, dispose: () => store.dispose() };
    });
  },
}));
