// Just enough protobuf to write an ONNX graph of products.
import { transposed } from "../data.ts";
import { quantizeRows } from "./eight-bit.ts";

type Bytes = Uint8Array<ArrayBuffer>;

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
}

function join(parts: ArrayLike<number>[]): Bytes {
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  parts.reduce((at, part) => (joined.set(part, at), at + part.length), 0);
  return joined;
}

const integer = (field: number, value: number) => join([varint(field * 8), varint(value)]);
const text = (field: number, value: string) => message(field, new TextEncoder().encode(value));

function message(field: number, ...parts: Bytes[]): Bytes {
  return join([varint(field * 8 + 2), varint(parts.reduce((length, part) => length + part.length, 0)), ...parts]);
}

const [FLOAT, INT8] = [1, 3];

function port(field: number, name: string, shape: number[]): Bytes {
  const dims = shape.map((length) => message(1, integer(1, length)));
  return message(field, text(1, name), message(2, message(1, integer(1, FLOAT), message(2, ...dims))));
}

function constant(name: string, shape: number[], type: number, { buffer }: { buffer: ArrayBuffer }): Bytes {
  return message(5, ...shape.map((length) => integer(1, length)), integer(2, type), text(8, name), message(9, new Uint8Array(buffer)));
}

function model(xShape: number[], wShape: number[], parts: Bytes[]): Bytes {
  const graph = message(7, ...parts, text(2, "product"), port(11, "x", xShape), port(12, "y", [...xShape.slice(0, -1), ...wShape.slice(-1)]));
  return join([integer(1, 8), message(8, integer(2, 17)), message(8, text(1, "com.microsoft"), integer(2, 1)), graph]);
}

/** `y = x · w`, `steps` times over. The weights are a constant, which lets the runtime pack them ahead. */
export function productModel(xShape: number[], wShape: number[], weights: Float32Array<ArrayBuffer>, steps = 1): Bytes {
  const name = (step: number) => (step === 0 ? "x" : step === steps ? "y" : `h${step}`);
  const nodes = Array.from({ length: steps }, (_, step) =>
    message(1, text(1, name(step)), text(1, "w"), text(2, name(step + 1)), text(4, "MatMul")));
  return model(xShape, wShape, [...nodes, constant("w", wShape, FLOAT, weights)]);
}

/** The operator that onnxruntime's quantiser leaves in the models which Transformers.js runs by default. */
export function eightBitProductModel(xShape: number[], wShape: number[], weights: Float32Array<ArrayBuffer>): Bytes {
  const [k, n] = wShape;
  const { integers, scales } = quantizeRows(transposed(weights, k, n), k);
  const node = message(1, text(1, "x"), text(1, "w"), text(1, "scales"), text(2, "y"), text(4, "DynamicQuantizeMatMul"), text(7, "com.microsoft"));
  const byColumn = Int8Array.from(transposed(Float32Array.from(integers), n, k));
  return model(xShape, wShape, [node, constant("w", wShape, INT8, byColumn), constant("scales", [n], FLOAT, scales)]);
}
