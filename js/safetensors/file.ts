// Walks one safetensors file from its start to its end.
import { invalid } from "../errors.js";
import { badFile, type Entry, type Header, headerLength, parseHeader } from "./format.js";
import { ByteReader, cutOff, type Steps } from "./reader.js";

export interface ProgressOptions {
  signal?: AbortSignal;
  /** Called with the bytes read so far and their total. */
  onProgress?(loaded: number, total: number): void;
}

/** @internal */
export function checkProgressOptions({ signal, onProgress }: ProgressOptions): void {
  if (signal !== undefined && typeof signal?.throwIfAborted !== "function") invalid("signal", signal, "pass an AbortSignal");
  checkCallback("onProgress", onProgress);
}

/** @internal */
export function checkCallback(name: string, callback: unknown): void {
  if (callback !== undefined && typeof callback !== "function") invalid(name, callback, "pass a function");
}

/** Carries what the caller's own callback throws out past `explain`. @internal */
export class CallbackFailure {
  constructor(readonly thrown: unknown) {}
}

/** @internal */
export function callBack<T>(call: () => T): T {
  try {
    return call();
  } catch (thrown) {
    throw thrown instanceof CallbackFailure ? thrown : new CallbackFailure(thrown);
  }
}

/** @internal */
export class FileWalk {
  private total = 0;
  private reported = 0;

  constructor(readonly reader: ByteReader, private readonly options: ProgressOptions) {}

  private readonly report = (): void => {
    const { position } = this.reader;
    if (position > this.reported) callBack(() => this.options.onProgress?.((this.reported = position), this.total));
    this.options.signal?.throwIfAborted();
  };

  private tooLong(): never {
    badFile(`the file goes on past the ${this.total} bytes that its header describes; save or download it again`);
  }

  *header(): Steps<Header> {
    const { reader } = this;
    const headerBytes = headerLength(yield* reader.read(8));
    const { length } = reader;
    const header = parseHeader(yield* this.headerText(headerBytes));
    this.total = 8 + headerBytes + header.dataBytes;
    if (length !== undefined && length < this.total) cutOff(length, this.total);
    if (length !== undefined && length > this.total) this.tooLong();
    this.report();
    return header;
  }

  private *headerText(bytes: number): Steps<Uint8Array> {
    const { reader } = this;
    if (bytes > 0 && (yield* reader.hasMore()) && !/^\s*(\{|$)/.test(String.fromCharCode(...reader.peek(16)))) {
      badFile("this is not a safetensors file, since no JSON header follows its first 8 bytes; pass a .safetensors file");
    }
    if (reader.length !== undefined && reader.length < 8 + bytes) cutOff(reader.length, 8 + bytes);
    return yield* reader.read(bytes);
  }

  /** Hands `store` the next entry's bytes, in at least one part. Each but the last is a multiple of `unit` bytes. */
  *entry({ start, end }: Entry, store: (bytes: Uint8Array, offset: number) => void, unit = 1): Steps<void> {
    const step = Math.max(1, Math.floor(ByteReader.WINDOW_BYTES / unit)) * unit;
    let offset = 0;
    do {
      const bytes = yield* this.reader.read(Math.min(step, end - start - offset), this.report);
      store(bytes, offset);
      offset += bytes.length;
      this.report();
    } while (offset < end - start);
  }

  *end(): Steps<void> {
    if (yield* this.reader.hasMore()) this.tooLong();
  }
}
