// Reading a file's entries as they are, one at a time.
import { readOptions } from "../arguments.js";
import { bytesOf } from "../arrays.js";
import { explain, guard } from "../errors.js";
import type { TypedArray } from "../types.js";
import { callBack, CallbackFailure, checkCallback, checkProgressOptions, FileWalk, type ProgressOptions } from "./file.js";
import { describeTag, type Entry, type EntryInfo, type Header } from "./format.js";
import { markOnly } from "./quantized.js";
import { ByteReader, type Steps } from "./reader.js";
import { bytesIn, type FileSource } from "./source.js";

/** An entry's data, untouched, under the file's dtype tag. Halves are bit patterns. */
export interface RawArray {
  dtype: string;
  shape: number[];
  data: TypedArray;
}

export interface RawEntry extends RawArray {
  name: string;
}

export interface ReadOptions extends ProgressOptions {
  /** Entries for which it is false are skipped, and take no memory. */
  filter?(name: string): boolean;
}

export interface FileHeader {
  /** In the order of their data. */
  entries: EntryInfo[];
  metadata: Record<string, string>;
}

export interface SafetensorsEntries extends AsyncIterable<RawEntry> {
  /** What the iteration will give, without the data. */
  header(): Promise<FileHeader>;
  /** Lets go of the source. An iteration does that itself, however it ends. */
  close(): void;
}

/** @internal */
export function* readArray(walk: FileWalk, entry: Entry): Steps<RawArray> {
  const { ArrayClass } = describeTag(entry.dtype) as NonNullable<ReturnType<typeof describeTag>>;
  let data: TypedArray | undefined;
  // Allocated only once bytes arrive, so that a short file that claims a large entry costs nothing.
  yield* walk.entry(entry, (bytes, offset) => bytesOf((data ??= new ArrayClass((entry.end - entry.start) / ArrayClass.BYTES_PER_ELEMENT))).set(bytes, offset));
  return { dtype: entry.dtype, shape: [...entry.shape], data: data as TypedArray };
}

/** What a public call that reads a file throws. @internal */
export function failureOf(call: string, thrown: unknown, signal?: AbortSignal): unknown {
  return signal?.aborted ? signal.reason : thrown instanceof CallbackFailure ? thrown.thrown : explain(call, thrown);
}

/** Goes through a file of any size once, and holds one entry at a time. It needs no `init`. */
export function readSafetensors(source: FileSource, options?: ReadOptions): SafetensorsEntries {
  const given = guard("readSafetensors", () => {
    const given = readOptions(options, ["filter", "signal", "onProgress"]);
    checkProgressOptions(given);
    checkCallback("filter", given.filter);
    // The entries are read later, by when the caller may have changed the bytes.
    source = bytesIn(source)?.slice() ?? source;
    return given;
  });
  let started: { walk: FileWalk; reading: Promise<Header & { wanted: Set<Entry> }> } | undefined;
  // An address that was never opened has nothing to let go of.
  const close = () => (started?.walk.reader ?? (typeof source === "string" || source instanceof URL ? undefined : new ByteReader(source)))?.close();
  const fail = (thrown: unknown): never => {
    close();
    throw failureOf("readSafetensors", thrown, given.signal);
  };
  const start = () => {
    if (started) return started;
    const walk = new FileWalk(new ByteReader(source, given.signal), given);
    const choose = (header: Header) => {
      const { entries, metadata } = header;
      const wanted = entries.filter(({ name }) => !given.filter || callBack(() => given.filter?.(name)));
      return { ...header, wanted: new Set(wanted), metadata: wanted.length < entries.length ? markOnly(wanted, metadata, entries) : metadata };
    };
    return (started = { walk, reading: walk.reader.run(walk.header()).then(choose) });
  };
  async function* iterate(): AsyncGenerator<RawEntry> {
    try {
      const { walk, reading } = start();
      const { entries, wanted } = await reading;
      for (const entry of entries) {
        if (wanted.has(entry)) yield { name: entry.name, ...(await walk.reader.run(readArray(walk, entry))) };
        else await walk.reader.run(walk.entry(entry, () => {}));
      }
      await walk.reader.run(walk.end());
    } catch (thrown) {
      fail(thrown);
    } finally {
      close();
    }
  }
  const iterator = iterate();
  // A generator that has not begun would skip its `finally`.
  const end = iterator.return.bind(iterator);
  iterator.return = (value) => end(value).finally(close);
  const describe = ({ name, dtype, shape }: Entry): EntryInfo => ({ name, dtype, shape: [...shape] });
  return {
    header: () => start().reading.then(({ wanted, metadata }) => ({ entries: [...wanted].map(describe), metadata }), fail),
    close,
    [Symbol.asyncIterator]: () => iterator,
  };
}
