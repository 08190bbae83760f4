// What both kinds of model do with their weights.
import { cast, matmul, type MatmulOptions, type StoredType, type Tensor, tidy } from "halfmat";
import { refuse } from "./errors.js";

const isQuantized = (dtype?: StoredType): boolean => dtype === "q16" || dtype === "q8";

/** A model's tensors, by name. */
export class Weights {
  #isDisposed = false;

  constructor(private readonly tensors: Map<string, Tensor>, private readonly dtype?: StoredType) {}

  find(name: string): Tensor | undefined {
    if (this.#isDisposed) refuse("disposed", "the model was disposed of; load it again");
    return this.tensors.get(name);
  }

  get(name: string): Tensor {
    return this.find(name) ?? refuse("internal", `the model has no tensor "${name}"`);
  }

  /** Sets a tensor, or with none removes it, and disposes of the one that had the name. */
  replace(name: string, tensor?: Tensor): void {
    this.tensors.get(name)?.dispose();
    if (tensor) this.tensors.set(name, tensor);
    else this.tensors.delete(name);
  }

  /** Makes one linear layer of several that share their input, so that one product does for all. */
  join(name: string, parts: string[], arrange: (parts: Tensor[]) => Tensor): void {
    for (const kind of ["weight", "bias"].filter((kind) => this.find(`${parts[0]}.${kind}`))) {
      const given = parts.map((part) => this.get(`${part}.${kind}`));
      const dtype = kind === "weight" ? [given[0].dtype, this.dtype].find(isQuantized) : undefined;
      this.replace(`${name}.${kind}`, tidy(() => {
        const joined = arrange(given.map((part) => (isQuantized(part.dtype) ? cast(part, "float32") : part)));
        return dtype ? cast(joined, dtype) : joined;
      }));
      for (const part of parts) this.replace(`${part}.${kind}`);
    }
  }

  /** PyTorch stores a weight as [outputs, inputs], which `transposeB` reads in place. */
  linear(name: string): (x: Tensor, options?: MatmulOptions) => Tensor {
    const [weight, bias] = [this.get(`${name}.weight`), this.find(`${name}.bias`)];
    return (x, options) => matmul(x, weight, { transposeB: true, bias, ...options });
  }

  dispose(): void {
    for (const tensor of this.tensors.values()) tensor.dispose();
    this.#isDisposed = true;
  }
}

/** [tokens, heads × dim] as [heads, tokens, dim], without a copy. */
export const splitHeads = (x: Tensor, heads: number): Tensor => x.reshape([x.shape[0], heads, -1]).transpose([1, 0, 2]);

/** Adds a linear layer to a table of shapes. */
export function addLinear(shapes: Map<string, number[]>, name: string, outputs: number, inputs: number, hasBias: boolean): void {
  shapes.set(`${name}.weight`, [outputs, inputs]);
  if (hasBias) shapes.set(`${name}.bias`, [outputs]);
}
