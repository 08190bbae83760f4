import { refuse, show } from "../errors.js";
import { badFile } from "./format.js";
import { bytesIn, type FileSource, open, type Opened } from "./source.js";

/**
 * Code that reads from a `ByteReader`. It yields only when it must wait for the source, so bytes that are in memory
 * are read at once, before their owner can change them.
 */
export type Steps<T> = Generator<void, T, void>;

/** Hands out a source's bytes in parts of any length, through one small window. */
export class ByteReader {
  static readonly WINDOW_BYTES = 1 << 20;

  /** Bytes handed out so far. */
  position = 0;
  /** The source's length, where it is known. It is set by the first read. */
  length?: number;
  private opened?: Opened;
  private pending: Uint8Array;
  private window = new Uint8Array();
  private readonly opening?: Promise<Opened>;
  private isDrained: boolean;

  constructor(private readonly source: FileSource, private readonly signal?: AbortSignal) {
    const bytes = bytesIn(source);
    this.pending = bytes ?? new Uint8Array();
    this.length = bytes?.length;
    this.isDrained = bytes !== undefined;
    if (!bytes) this.opening = open(source, signal);
  }

  /** Runs steps to their end, and fetches more bytes whenever they ask. */
  async run<T>(steps: Steps<T>): Promise<T> {
    for (;;) {
      const step = steps.next();
      if (step.done) return step.value;
      this.opened ??= await this.wait(this.opening as Promise<Opened>);
      this.length = this.opened.length;
      const part = await this.wait(this.opened.next());
      if (part) this.pending = part;
      else this.isDrained = true;
    }
  }

  /** Waits for the source, but no longer than until the signal aborts. */
  private wait<T>(step: Promise<T>): Promise<T> {
    const { signal } = this;
    return new Promise<T>((resolve, reject) => {
      signal?.addEventListener("abort", reject);
      step.then(resolve, reject).finally(() => signal?.removeEventListener("abort", reject));
      if (signal?.aborted) reject();
    }).catch((cause) => {
      if (Array.isArray(cause)) throw cause;
      const name = typeof this.source === "string" || this.source instanceof URL ? show(String(this.source)) : "the source";
      const problem = this.opened ? `${name} was cut off after ${this.position} bytes` : `cannot open ${name}`;
      refuse("load-failed", `${problem} (${cause}); check the address and the connection, and try again`, cause);
    });
  }

  *hasMore(): Steps<boolean> {
    while (this.pending.length === 0 && !this.isDrained) yield;
    return this.pending.length > 0;
  }

  /** Up to `count` of the bytes that have arrived, which stay unread. */
  peek(count: number): Uint8Array {
    return this.pending.subarray(0, count);
  }

  /** All that is left, as text. */
  *text(limit: number): Steps<string> {
    const decoder = new TextDecoder();
    let text = "";
    while (yield* this.hasMore()) {
      if (this.position > limit) badFile(`the file has over ${limit} bytes; check the address`);
      text += decoder.decode(this.take(Infinity), { stream: true });
    }
    return text + decoder.decode();
  }

  private take(count: number): Uint8Array {
    const part = this.pending.subarray(0, count);
    this.pending = this.pending.subarray(part.length);
    this.position += part.length;
    return part;
  }

  /** The next `count` bytes, valid until the next call. `onPart` hears of each piece that arrives. */
  *read(count: number, onPart?: () => void): Steps<Uint8Array> {
    if (this.pending.length >= count) return this.take(count);
    for (let filled = 0; filled < count; ) {
      if (!(yield* this.hasMore())) cutOff(this.position);
      const part = this.take(count - filled);
      // The window grows with what arrives, not with what a header claims.
      if (this.window.length < filled + part.length) {
        const larger = new Uint8Array(Math.min(count, Math.max(ByteReader.WINDOW_BYTES, 2 * (filled + part.length))));
        larger.set(this.window.subarray(0, filled));
        this.window = larger;
      }
      this.window.set(part, filled);
      filled += part.length;
      onPart?.();
    }
    return this.window.subarray(0, count);
  }

  close(): void {
    this.opening?.then((opened) => opened.close()).catch(() => {});
  }
}

export function cutOff(length: number, needed?: number): never {
  badFile(`the file is cut off: it ends after ${length} bytes${needed ? ` of ${needed}` : ""}; download it again`);
}
