// What the two transformers share.
import type { Tensor } from "halfmat";

export function findWeight(tensors: Record<string, Tensor>, name: string): Tensor {
  const weight = tensors[name];
  if (!weight) throw new Error(`The checkpoint has no tensor named "${name}". Is it the right model?`);
  return weight;
}

/** [tokens, heads × dim] as [heads, tokens, dim], without a copy. */
export function splitHeads(x: Tensor, heads: number): Tensor {
  return x.reshape([x.shape[0]!, heads, -1]).transpose([1, 0, 2]);
}

/** [heads, tokens, dim] back to [tokens, heads × dim]. */
export function mergeHeads(x: Tensor): Tensor {
  return x.transpose([1, 0, 2]).reshape([x.shape[1]!, -1]);
}

export function disposeAll(tensors: Iterable<Tensor>): void {
  for (const tensor of tensors) tensor.dispose();
}
