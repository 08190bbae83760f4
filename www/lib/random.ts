/** Uniform in [−1, 1), and the same at every call, so that two devices can be given the same work. */
export function randomValues(length: number, seed = 1): Float32Array<ArrayBuffer> {
  return new Float32Array(length).map(() => (seed = (Math.imul(seed, 1664525) + 1013904223) | 0) / 2 ** 31);
}
