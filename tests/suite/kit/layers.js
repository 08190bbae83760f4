// The model layers in float64.
import { REDUCTIONS } from "./functions.js";
import * as model from "./model.js";

const { max, mean, sum } = REDUCTIONS;

export const softmax = (x) => model.mapRows(x, (row) => {
  const top = max(row);
  const weights = row.map((value) => (value === -Infinity ? 0 : Math.exp(value - top)));
  const total = sum(weights) || 1;
  return weights.map((weight) => weight / total);
});

export const rmsNorm = (x, weight, eps) => model.mapRows(x, (row) => {
  const scale = 1 / Math.sqrt(mean(row.map((value) => value * value)) + eps);
  return row.map((value, i) => value * scale * weight.data[i]);
});

export function layerNorm(x, weight, bias, eps) {
  const centred = model.map((value, centre) => value - centre, x, model.reduce(mean, x, { axis: -1, keepDims: true }));
  return model.map((value, shift) => value + shift, rmsNorm(centred, weight, eps), bias);
}

export const rope = (x, theta, offset = 0) => model.mapRows(x, (row, index) => {
  const half = row.length / 2;
  return row.map((value, i) => {
    const angle = ((index % x.shape.at(-2)) + offset) * theta ** (-(i % half) / half);
    return value * Math.cos(angle) + (i < half ? -row[i + half] : row[i - half]) * Math.sin(angle);
  });
});

export function attention(q, k, v, { causal, mask = model.fromValues([0]), scale = 1 / Math.sqrt(q.shape.at(-1)) } = {}) {
  const [heads, queries] = q.shape.slice(-3);
  const [keyHeads, keys] = k.shape.slice(-3);
  const perQueryHead = (x) => {
    const sources = Array.from({ length: heads }, (_, head) => Math.floor((head * keyHeads) / heads));
    const block = model.sizeOf(x.shape.slice(-2));
    return model.array(x.shape.with(-3, heads), (i) => {
      const head = Math.floor(i / block);
      return x.data[(Math.floor(head / heads) * keyHeads + sources[head % heads]) * block + (i % block)];
    });
  };
  const future = model.array([queries, keys], (i) => (causal && i % keys > Math.floor(i / keys) + keys - queries ? -Infinity : 0));
  const scores = model.map((dot, added, hidden) => dot * scale + added + hidden, model.matmul(q, model.transpose(perQueryHead(k))), mask, future);
  return model.matmul(softmax(scores), perQueryHead(v));
}
