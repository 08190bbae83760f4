// What both kinds of model do with their weights.
import { cast, matmul, type MatmulOptions, type StoredType, type Tensor, tidy } from "halfmat";
import { refuse } from "./errors.js";

const isQuantized = (dtype?: StoredType): boolean => dtype === "q16" || dtype === "q8";

/** One linear layer made of several that share their input, so that one product does for all. */
export interface Join {
  name: string;
  parts: string[];
  arrange(parts: Tensor[]): Tensor;
}

/** A model's tensors, by name. */
export class Weights {
  #isDisposed = false;
  private readonly tensors = new Map<string, Tensor>();
  readonly #joinsByPart: Map<string, Join>;

  constructor(joins: Join[], private readonly dtype?: StoredType) {
    this.#joinsByPart = new Map(joins.flatMap((join) => join.parts.map((part) => [part, join] as const)));
  }

  #joinOf(name: string): Join | undefined {
    return this.#joinsByPart.get(name.replace(/\.\w+$/, ""));
  }

  /** What to load a tensor as. The parts of a join are quantised only afterwards. */
  dtypeOf(name: string): StoredType | undefined {
    return isQuantized(this.dtype) && this.#joinOf(name) ? undefined : this.dtype;
  }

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

  /** Takes over a tensor that has loaded. Joining at once lets the next entries reuse the parts' memory. */
  add(name: string, tensor: Tensor): void {
    this.replace(name, tensor);
    const [join, kind] = [this.#joinOf(name), name.split(".").at(-1)];
    const names = join?.parts.map((part) => `${part}.${kind}`) ?? [];
    if (!join || !names.every((part) => this.find(part))) return;
    const dtype = kind === "weight" ? [tensor.dtype, this.dtype].find(isQuantized) : undefined;
    this.replace(`${join.name}.${kind}`, tidy(() => {
      const joined = join.arrange(names.map((part) => this.get(part)).map((part) => (isQuantized(part.dtype) ? cast(part, "float32") : part)));
      return dtype ? cast(joined, dtype) : joined;
    }));
    for (const part of names) this.replace(part);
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
