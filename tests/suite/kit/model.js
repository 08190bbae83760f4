// A plain model of tensors: `{ shape, data }` with row-major float64 data, and NumPy's rules written out.
import { range } from "./random.js";

export const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);
export const array = (shape, value) => ({ shape, data: new Float64Array(sizeOf(shape)).map((_, i) => value(i)) });
export const fromValues = (values, shape = [values.length]) => ({ shape, data: Float64Array.from(values) });
export const stridesOf = (shape) => shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));

/** The elements of `data` that these strides reach. */
export function gather(data, shape, strides, offset = 0) {
  return array(shape, (i) => {
    let at = offset;
    for (let axis = shape.length - 1; axis >= 0; i = Math.floor(i / shape[axis--])) at += (i % shape[axis]) * strides[axis];
    return data[at];
  });
}

/** Undefined where the shapes do not broadcast. */
export function broadcastShape(...shapes) {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  const sizes = range(rank).map((axis) => new Set(shapes.map((shape) => shape[axis - rank + shape.length] ?? 1).filter((size) => size !== 1)));
  return sizes.every(({ size }) => size <= 1) ? sizes.map(([size = 1]) => size) : undefined;
}

export function broadcastTo(x, shape) {
  const strides = stridesOf(x.shape).map((stride, axis) => (x.shape[axis] === 1 ? 0 : stride));
  return gather(x.data, shape, [...Array(shape.length - strides.length).fill(0), ...strides]);
}

export function map(operation, ...operands) {
  const shape = broadcastShape(...operands.map((x) => x.shape));
  const [a, b, c] = operands.map((x) => (`${x.shape}` === `${shape}` ? x : broadcastTo(x, shape)).data);
  return array(shape, (i) => operation(a[i], b?.[i], c?.[i]));
}

export const swapLastTwo = (items) => [...items.slice(0, -2), ...items.slice(-2).reverse()];

export function transpose(x, axes = swapLastTwo(range(x.shape.length))) {
  const strides = stridesOf(x.shape);
  return gather(x.data, axes.map((axis) => x.shape.at(axis)), axes.map((axis) => strides.at(axis)));
}

export function slice(x, axis, start, end) {
  const strides = stridesOf(x.shape);
  return gather(x.data, x.shape.with(axis, end - start), strides, start * strides.at(axis));
}

/** Replaces each row, along the last axis, with one of the same length. */
export function mapRows(x, operation) {
  const [length, data] = [x.shape.at(-1), new Float64Array(x.data.length)];
  for (let at = 0; at < data.length; at += length) data.set(operation(x.data.subarray(at, at + length), at / length), at);
  return { shape: x.shape, data };
}

export function reduce(operation, x, { axis = range(x.shape.length), keepDims = false } = {}) {
  const reduced = [axis].flat().map((index) => (index < 0 ? index + x.shape.length : index));
  const kept = range(x.shape.length).filter((index) => !reduced.includes(index));
  const { data } = transpose(x, [...kept, ...reduced]);
  const length = sizeOf(reduced.map((index) => x.shape[index]));
  const shape = keepDims ? x.shape.map((size, index) => (reduced.includes(index) ? 1 : size)) : kept.map((index) => x.shape[index]);
  return array(shape, (i) => operation(data.subarray(i * length, (i + 1) * length)));
}

export function concat(parts, axis) {
  const rows = sizeOf(parts[0].shape.slice(0, axis));
  const values = range(rows).flatMap((row) => parts.flatMap(({ data }) => [...data.subarray((row * data.length) / rows, ((row + 1) * data.length) / rows)]));
  return fromValues(values, parts[0].shape.with(axis, parts.reduce((sum, { shape }) => sum + shape.at(axis), 0)));
}

export function take(table, rows) {
  const width = sizeOf(table.shape.slice(1));
  return array([rows.length, ...table.shape.slice(1)], (i) => table.data[rows[Math.floor(i / width)] * width + (i % width)]);
}

/** Undefined where NumPy refuses the shapes. */
export function matmulShape(a, b) {
  if (a.length === 0 || b.length === 0 || a.at(-1) !== b.at(b.length > 1 ? -2 : -1)) return undefined;
  const batch = broadcastShape(a.slice(0, -2), b.slice(0, -2));
  return batch && [...batch, ...a.slice(-2, -1), ...(b.length > 1 ? b.slice(-1) : [])];
}

/** The product, and beside `data` the sums of |a·b| in `magnitude`. */
export function matmul(a, b) {
  const shape = matmulShape(a.shape, b.shape);
  const [m, k, n] = [a.shape.at(-2) ?? 1, a.shape.at(-1), b.shape.length > 1 ? b.shape.at(-1) : 1];
  const numbered = ({ shape }) => array(shape.slice(0, -2), (i) => i);
  const [lefts, rights] = [map((i) => i, numbered(a), numbered(b)).data, map((_, j) => j, numbered(a), numbered(b)).data];
  const [data, magnitude] = [new Float64Array(sizeOf(shape)), new Float64Array(sizeOf(shape))];
  const [x, y] = [a.data, b.data];
  for (let row = 0; row < lefts.length * m; row++) {
    const batch = Math.floor(row / m);
    const [left, right, out] = [((lefts[batch] * m + (row % m)) * k) | 0, (rights[batch] * k * n) | 0, row * n];
    for (let p = 0; p < k; p++) {
      const factor = x[left + p];
      for (let j = 0, from = right + p * n; j < n; j++) {
        const term = factor * y[from + j];
        data[out + j] += term;
        magnitude[out + j] += Math.abs(term);
      }
    }
  }
  return { shape, data, magnitude };
}
