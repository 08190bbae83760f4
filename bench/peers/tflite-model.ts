// Just enough of LiteRT's FlatBuffer schema to write a model of one product. Fields go by their numbers there.
import { Builder } from "flatbuffers";
import { type Product, transposed } from "../data.ts";
import { quantizeRows } from "./eight-bit.ts";

const [FLOAT32, INT8] = [0, 9];
const [FULLY_CONNECTED, FULLY_CONNECTED_OPTIONS] = [9, 8];
const [BATCH_MATMUL, BATCH_MATMUL_OPTIONS] = [126, 101];

type Field = { offset: number } | { int: number } | { byte: number } | undefined;

/** Constant `[n, k]` weights in `FULLY_CONNECTED`, which is LiteRT's fast path. Batched weights need `BATCH_MATMUL`. */
export function productModel({ xShape, weights, wShape }: Product, eightBit: boolean): Uint8Array {
  const builder = new Builder(weights.byteLength + 4096);
  const table = (...fields: Field[]) => {
    builder.startObject(fields.length);
    fields.forEach((field, slot) => {
      if (field && "offset" in field) builder.addFieldOffset(slot, field.offset, 0);
      else if (field && "int" in field) builder.addFieldInt32(slot, field.int, -1);
      else if (field) builder.addFieldInt8(slot, field.byte, -1);
    });
    return { offset: builder.endObject() };
  };
  const tables = (...items: { offset: number }[]) => {
    builder.startVector(4, items.length, 4);
    items.toReversed().forEach(({ offset }) => builder.addOffset(offset));
    return { offset: builder.endVector() };
  };
  const vector = (values: Int8Array | Int32Array | Float32Array | BigInt64Array, asBytes = false) => {
    builder.startVector(asBytes ? 1 : values.BYTES_PER_ELEMENT, asBytes ? values.byteLength : values.length, 16);
    builder.pad(values.byteLength);
    const { length } = builder.dataBuffer().bytes();
    builder.dataBuffer().bytes().set(new Uint8Array(values.buffer, values.byteOffset, values.byteLength), length - builder.offset());
    return { offset: builder.endVector() };
  };
  const ints = (...values: number[]) => vector(Int32Array.from(values));
  const tensor = (name: string, shape: number[], type: number, buffer: number, quantization?: Field) =>
    table(ints(...shape), { byte: type }, { int: buffer }, { offset: builder.createString(name) }, quantization);

  const [[k, n], isBatched] = [wShape.slice(-2), wShape.length > 2];
  const stored = isBatched ? weights : transposed(weights, k, n);
  const quantized = eightBit ? quantizeRows(stored, k) : undefined;
  const quantization = quantized && table(undefined, undefined, vector(quantized.scales), vector(new BigInt64Array(n)));
  const tensors = tables(
    tensor("x", xShape, FLOAT32, 0),
    tensor("w", isBatched ? wShape : [n, k], quantized ? INT8 : FLOAT32, 1, quantization),
    tensor("y", [...xShape.slice(0, -1), n], FLOAT32, 0),
  );
  // The fourth option is `asymmetric_quantize_inputs`.
  const operator = isBatched
    ? table({ int: 0 }, ints(0, 1), ints(2), { byte: BATCH_MATMUL_OPTIONS }, table())
    : table({ int: 0 }, ints(0, 1, -1), ints(2), { byte: FULLY_CONNECTED_OPTIONS }, table(undefined, undefined, undefined, { byte: Number(eightBit) }));
  const code = isBatched ? BATCH_MATMUL : FULLY_CONNECTED;
  const codes = tables(table({ byte: code }, undefined, { int: eightBit ? 12 : 1 }, { int: code }));
  const buffers = tables(table(), table(vector(quantized?.integers ?? stored, true)));
  builder.finish(table({ int: 3 }, codes, tables(table(tensors, ints(0), ints(2), tables(operator))), undefined, buffers).offset, "TFL3");
  return builder.asUint8Array();
}
