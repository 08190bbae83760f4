/** Uniform in [−1, 1). */
export const randomValues = (length: number) => new Float32Array(length).map(() => Math.random() * 2 - 1);
