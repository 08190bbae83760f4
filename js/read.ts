// Copying tensors out to JavaScript arrays.
import { NONE } from "./arguments.js";
import { bytesOf, convert } from "./arrays.js";
import { type Cell, liveHandle, withTemporary } from "./cells.js";
import { FLOAT32, sizeOf } from "./dtypes.js";
import { explain } from "./errors.js";
import { core, heap } from "./runtime.js";
import { waitForGpu } from "./waiting.js";

type Values = Float32Array | Uint16Array | Uint32Array;

/** Copies a tensor's stored bytes to a new array of values or of bit patterns. */
function extract(data: Uint8Array, { dtype, size: count }: Cell, asBits: boolean): Values {
  const values = new (!asBits ? Float32Array : dtype === FLOAT32 ? Uint32Array : Uint16Array)(count);
  if (asBits || dtype === FLOAT32) bytesOf(values).set(data);
  else convert({ data, dtype, count }, FLOAT32, 0, bytesOf(values));
  return values;
}

function readWasm(cell: Cell, asBits: boolean): Values {
  const { handle, dtype, size } = cell;
  const address = core().address_of(handle);
  if (address === 0) return withTemporary(core().cast(handle, 0, NONE, NONE), (dense) => readWasm(dense, asBits));
  const { bytes, floats } = heap(address + size * sizeOf(dtype));
  if (dtype === FLOAT32 && !asBits) return floats.slice(address >>> 2, (address >>> 2) + size);
  return extract(bytes.subarray(address, address + size * sizeOf(dtype)), cell, asBits);
}

/** Captures a tensor's values at once, and delivers them when its device has them. */
export function read(call: string, cell: Cell, asBits: boolean): Promise<Values> {
  try {
    const handle = liveHandle("the tensor", cell);
    if (!cell.onGpu) return Promise.resolve(readWasm(cell, asBits));
    const reading: Promise<Values> = core().read_gpu(handle, (bytes: Uint8Array) => extract(bytes, cell, asBits));
    return waitForGpu(reading).catch((thrown) => Promise.reject(explain(call, thrown)));
  } catch (thrown) {
    return Promise.reject(explain(call, thrown));
  }
}
