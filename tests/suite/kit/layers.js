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

export const normalize = (x, eps) => model.mapRows(x, (row) => {
  const length = Math.max(Math.sqrt(sum(row.map((value) => value * value))), eps);
  return row.map((value) => value / length);
});

export const ropeWith = (x, { theta, frequencies, offset = 0, interleaved }) => model.mapRows(x, (row, index) => {
  const pairs = frequencies?.length ?? row.length / 2;
  return row.map((value, i) => {
    if (i >= 2 * pairs) return value;
    const [pair, isFirst] = interleaved ? [i >> 1, i % 2 === 0] : [i % pairs, i < pairs];
    const partner = row[i + (isFirst ? 1 : -1) * (interleaved ? 1 : pairs)];
    const angle = ((index % x.shape.at(-2)) + offset) * (frequencies?.[pair] ?? theta ** (-pair / pairs));
    return value * Math.cos(angle) + (isFirst ? -partner : partner) * Math.sin(angle);
  });
});

export const rope = (x, theta, offset) => ropeWith(x, { theta, offset });

export function attention(q, k, v, { causal, window = Infinity, mask = model.fromValues([0]), visible = model.fromValues([1]), scale = 1 / Math.sqrt(q.shape.at(-1)), softcap, queryRope } = {}) {
  if (queryRope) q = ropeWith(q, queryRope);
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
  const age = model.array([queries, keys], (i) => Math.floor(i / keys) + keys - queries - (i % keys));
  const capped = (score) => (softcap ? softcap * Math.tanh(score / softcap) : score);
  const seen = model.map((isVisible, age) => isVisible && !(causal && (age < 0 || age >= window)), visible, age);
  const scores = model.map((dot, added, isSeen) => (isSeen ? capped(dot * scale) + added : -Infinity), model.matmul(q, model.transpose(perQueryHead(k))), mask, seen);
  return model.matmul(softmax(scores), perQueryHead(v));
}
