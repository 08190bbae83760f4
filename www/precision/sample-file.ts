// A small made-up checkpoint in which each kind of loss occurs, for visitors who have no file at hand.
import { saveSafetensors, tensor, tidy } from "halfmat";

const gaussian = () => Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());
const filled = (shape: number[], draw: () => number) =>
  tensor(Float32Array.from({ length: shape.reduce((a, b) => a * b) }, draw), { shape });

export async function createSampleFile(): Promise<File> {
  const saved = tidy(() => saveSafetensors({ tensors: {
    "layer.weight": filled([256, 256], () => 0.05 * gaussian()),
    "layer.weight.grad": filled([256, 256], () => 1e-6 * gaussian()),
    "norm.weight": filled([256], () => 1 + 0.1 * gaussian()),
    "outlier.activations": filled([128, 256], () => 2000 * Math.exp(2 * gaussian())),
  } }));
  return new File([await saved], "sample.safetensors");
}
