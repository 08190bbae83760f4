/** Draws an index into `logits`, which are sorted largest first. Temperature 0 always takes the first. */
export function sample(logits: Float32Array, temperature: number): number {
  if (temperature === 0) return 0;
  const weights = Array.from(logits, (logit) => Math.exp((logit - logits[0]!) / temperature));
  let remaining = Math.random() * weights.reduce((total, weight) => total + weight);
  return Math.max(0, weights.findIndex((weight) => (remaining -= weight) < 0));
}
