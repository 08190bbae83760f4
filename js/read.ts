// Copying tensors out to JavaScript arrays.
import { NONE } from "./arguments.js";
import { bytesOf, convert } from "./arrays.js";
import { FLOAT32, FLOAT_TYPES, sizeOf } from "./dtypes.js";
import { explain } from "./errors.js";
import { nudgeUntil } from "./nudge.js";
import { core, heap, runtime } from "./runtime.js";
import { handleOf, Tensor } from "./tensor.js";

type Values = Float32Array | Uint16Array | Uint32Array;

/** Copies a tensor's stored bytes, which start at `start`, to a new array of values or of bit patterns. */
function extract(bytes: Uint8Array, start: number, { dtype: name, size: count }: Tensor, asBits: boolean): Values {
  const dtype = FLOAT_TYPES.indexOf(name);
  const data = bytes.subarray(start, start + count * sizeOf(dtype));
  const values = new (!asBits ? Float32Array : dtype === FLOAT32 ? Uint32Array : Uint16Array)(count);
  if (asBits || dtype === FLOAT32) bytesOf(values).set(data);
  else convert({ data, dtype, count }, FLOAT32, 0, bytesOf(values));
  return values;
}

function readWasm(tensor: Tensor, handle: number, asBits: boolean): Values {
  const address = core().address_of(handle);
  if (address === 0) {
    const dense = Tensor.adopt(core().cast(handle, 0, NONE, NONE));
    try {
      return readWasm(dense, handleOf("the tensor", dense), asBits);
    } finally {
      dense.dispose();
    }
  }
  const isFloat32 = tensor.dtype === "float32";
  const { bytes, floats } = heap(address + tensor.size * (isFloat32 ? 4 : 2));
  if (isFloat32 && !asBits) return floats.slice(address >>> 2, (address >>> 2) + tensor.size);
  return extract(bytes, address, tensor, asBits);
}

/** Captures a tensor's values at once, and delivers them when its device has them. */
export function read(call: string, tensor: Tensor, asBits: boolean): Promise<Values> {
  try {
    const handle = handleOf("the tensor", tensor);
    if (tensor.device === "wasm") return Promise.resolve(readWasm(tensor, handle, asBits));
    const reading: Promise<Values> = core().read_gpu(handle, (bytes: Uint8Array, start: number) => extract(bytes, start, tensor, asBits));
    return nudgeUntil(reading, runtime().gpuDevice).catch((thrown) => Promise.reject(explain(call, thrown)));
  } catch (thrown) {
    return Promise.reject(explain(call, thrown));
  }
}
