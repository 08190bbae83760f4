import { MAX_RANK, NONE, optionalChoice, readOptions, saturation } from "../arguments.js";
import { bytesOf } from "../arrays.js";
import { wantsGpu } from "../create.js";
import { FLOAT32, FLOAT_TYPES, sizeOf } from "../dtypes.js";
import { explain, guard, invalid, refuse, show } from "../errors.js";
import { read } from "../read.js";
import { core } from "../runtime.js";
import type { Tensor } from "../tensor.js";
import type { Device, FloatType, Saturate, TypedArray } from "../types.js";
import { beginUpload, write } from "../upload.js";
import { badFile, countOf, describeTag, type Entry, headerLength, parseHeader, TAGS } from "./format.js";
import { ByteReader, cutOff } from "./reader.js";
import type { FileSource } from "./source.js";

export interface LoadOptions {
  /** What to store F16, BF16 and F32 entries as; by default their own type. */
  dtype?: FloatType;
  device?: Device;
  saturate?: Saturate;
  signal?: AbortSignal;
  /** Called with the bytes read so far and the file's size. */
  onProgress?(loaded: number, total: number): void;
}

/** An entry that is no float type, untouched, under the file's dtype tag. */
export interface RawArray {
  dtype: string;
  shape: number[];
  data: TypedArray;
}

export interface Safetensors {
  tensors: Record<string, Tensor>;
  arrays: Record<string, RawArray>;
  metadata: Record<string, string>;
}

/** Carries what the caller's own callback throws out past `explain`. */
class CallbackFailure {
  constructor(readonly thrown: unknown) {}
}

interface Load {
  dtype: number;
  onGpu: boolean;
  saturate: number;
  tensors: [string, Tensor][];
  arrays: [string, RawArray][];
}

/** Allocates an entry, and returns what stores its bytes from an offset on. */
function begin({ name, tag, shape, start, end }: Entry, load: Load): (bytes: Uint8Array, offset: number) => void {
  const from = TAGS.indexOf(tag);
  if (from < 0 || from > FLOAT32) {
    const { ArrayClass } = describeTag(tag) as NonNullable<ReturnType<typeof describeTag>>;
    const data = new ArrayClass((end - start) / ArrayClass.BYTES_PER_ELEMENT);
    load.arrays.push([name, { dtype: tag, shape, data }]);
    return (bytes, offset) => bytesOf(data).set(bytes, offset);
  }
  if (shape.length > MAX_RANK) refuse("unsupported", `it has ${shape.length} axes; save it with at most ${MAX_RANK}`);
  const [dtype, size] = [load.dtype === NONE ? from : load.dtype, sizeOf(from)];
  const tensor = beginUpload(countOf(shape), shape, dtype, load.onGpu);
  load.tensors.push([name, tensor]);
  return (data, offset) => write(tensor, dtype, offset / size, { data, dtype: from, count: data.length / size }, load.saturate);
}

async function readEntry(entry: Entry, reader: ByteReader, load: Load, report: () => void): Promise<void> {
  let store: ReturnType<typeof begin> | undefined;
  let offset = 0;
  do {
    const bytes = await reader.read(Math.min(ByteReader.WINDOW_BYTES, entry.end - entry.start - offset), report);
    try {
      // Only now, so that a short file that claims a large entry allocates nothing.
      (store ??= begin(entry, load))(bytes, offset);
    } catch (thrown) {
      throw explain(`loadSafetensors: in ${show(entry.name)}`, thrown);
    }
    offset += bytes.length;
    report();
  } while (offset < entry.end - entry.start);
}

/** A GPU reports a failed upload only later; a read of nothing from each tensor waits for that. */
async function confirm(tensors: Load["tensors"]): Promise<void> {
  const readNothing = (tensor: Tensor) => {
    const flat = tensor.reshape([tensor.size]);
    const nothing = flat.slice(0, 0, 0);
    const reading = read("loadSafetensors", nothing, true);
    flat.dispose();
    nothing.dispose();
    return reading;
  };
  await Promise.all(tensors.map(async ([, tensor]) => readNothing(tensor)));
}

async function readFile(reader: ByteReader, load: Load, { signal, onProgress }: LoadOptions): Promise<Safetensors> {
  const length = await reader.length();
  const headerBytes = headerLength(await reader.read(8));
  if (length !== undefined && length < 8 + headerBytes) cutOff(length, 8 + headerBytes);
  const { entries, metadata, dataBytes } = parseHeader(await reader.read(headerBytes));
  const total = 8 + headerBytes + dataBytes;
  const tooLong = () => badFile(`the file goes on past the ${total} bytes that its header describes; save or download it again`);
  if (length !== undefined && length !== total) (length < total ? cutOff : tooLong)(length, total);

  let reported = 0;
  const report = () => {
    try {
      if (reader.position > reported) onProgress?.((reported = reader.position), total);
    } catch (thrown) {
      throw new CallbackFailure(thrown);
    }
    signal?.throwIfAborted();
  };
  report();
  for (const entry of entries) await readEntry(entry, reader, load, report);
  if (await reader.hasMore()) tooLong();
  if (load.onGpu) await confirm(load.tensors);
  signal?.throwIfAborted();
  return { tensors: Object.fromEntries(load.tensors), arrays: Object.fromEntries(load.arrays), metadata };
}

/**
 * Streams a safetensors file into tensors. In Node a string without a scheme is a path.
 * A failed or aborted load leaves no tensors.
 */
export async function loadSafetensors(source: FileSource, options?: LoadOptions): Promise<Safetensors> {
  const given = guard("loadSafetensors", () => readOptions(options, ["dtype", "device", "saturate", "signal", "onProgress"]));
  const { signal, onProgress } = given;
  const load = guard("loadSafetensors", (): Load => {
    if (signal !== undefined && typeof signal?.throwIfAborted !== "function") invalid("signal", signal, "pass an AbortSignal");
    if (onProgress !== undefined && typeof onProgress !== "function") invalid("onProgress", onProgress, "pass a function");
    const onGpu = wantsGpu(given.device);
    core().max_tensor_bytes(onGpu);
    return { dtype: optionalChoice("dtype", given.dtype, FLOAT_TYPES), onGpu, saturate: saturation(given.saturate), tensors: [], arrays: [] };
  });
  signal?.throwIfAborted();
  const reader = new ByteReader(source, signal);
  try {
    return await readFile(reader, load, given);
  } catch (thrown) {
    for (const [, tensor] of load.tensors) tensor.dispose();
    signal?.throwIfAborted();
    throw thrown instanceof CallbackFailure ? thrown.thrown : explain("loadSafetensors", thrown);
  } finally {
    reader.close();
  }
}
