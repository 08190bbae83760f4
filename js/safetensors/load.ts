import { MAX_RANK, NONE, optionalChoice, readOptions, saturation } from "../arguments.js";
import { bytesOf } from "../arrays.js";
import { type Cell, release, withTemporary } from "../cells.js";
import { wantsGpu } from "../create.js";
import { FLOAT32, FLOAT_TYPES, sizeOf } from "../dtypes.js";
import { explain, guard, invalid, refuse, show } from "../errors.js";
import { read } from "../read.js";
import { core, passShape } from "../runtime.js";
import { Tensor } from "../tensor.js";
import type { Device, FloatType, Saturate, TypedArray } from "../types.js";
import { beginUpload, write } from "../upload.js";
import { badFile, countOf, describeTag, type Entry, headerLength, parseHeader, TAGS } from "./format.js";
import { ByteReader, cutOff, type Steps } from "./reader.js";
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
  tensors: [string, Cell][];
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
  const cell = beginUpload(countOf(shape), shape, dtype, load.onGpu);
  load.tensors.push([name, cell]);
  return (data, offset) => write(cell, offset / size, { data, dtype: from, count: data.length / size }, load.saturate);
}

function* readEntry(entry: Entry, reader: ByteReader, load: Load, report: () => void): Steps<void> {
  let store: ReturnType<typeof begin> | undefined;
  let offset = 0;
  do {
    const bytes = yield* reader.read(Math.min(ByteReader.WINDOW_BYTES, entry.end - entry.start - offset), report);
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

/** A GPU reports a failed upload only later. It answers in order, so one read waits for word on all of them. */
async function confirm(tensors: Load["tensors"]): Promise<void> {
  await withTemporary(core().begin_upload(0, passShape([0]), FLOAT32, true, NONE), (nothing) => read("loadSafetensors", nothing, true));
  for (const [, { handle }] of tensors) core().check_intact(handle);
}

/** Returns the metadata. */
function* readFile(reader: ByteReader, load: Load, { signal, onProgress }: LoadOptions): Steps<Record<string, string>> {
  const headerBytes = headerLength(yield* reader.read(8));
  const { length } = reader;
  if (length !== undefined && length < 8 + headerBytes) cutOff(length, 8 + headerBytes);
  const { entries, metadata, dataBytes } = parseHeader(yield* reader.read(headerBytes));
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
  for (const entry of entries) yield* readEntry(entry, reader, load, report);
  if (yield* reader.hasMore()) tooLong();
  return metadata;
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
  const reader = guard("loadSafetensors", () => new ByteReader(source, signal));
  try {
    const metadata = await reader.run(readFile(reader, load, given));
    if (load.onGpu) await confirm(load.tensors);
    signal?.throwIfAborted();
    const tensors = Object.fromEntries(load.tensors.map(([name, cell]) => [name, Tensor.of(cell)]));
    return { tensors, arrays: Object.fromEntries(load.arrays), metadata };
  } catch (thrown) {
    for (const [, cell] of load.tensors) release(cell);
    signal?.throwIfAborted();
    throw thrown instanceof CallbackFailure ? thrown.thrown : explain("loadSafetensors", thrown);
  } finally {
    reader.close();
  }
}
