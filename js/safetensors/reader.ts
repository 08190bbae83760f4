import { refuse, show } from "../errors.js";
import { badFile } from "./format.js";
import { type FileSource, open, type Opened } from "./source.js";

/** Hands out a source's bytes in parts of any length, through one small window. */
export class ByteReader {
  static readonly WINDOW_BYTES = 1 << 20;

  /** Bytes handed out so far. */
  position = 0;
  private opened?: Opened;
  private pending: Uint8Array = new Uint8Array();
  private window = new Uint8Array();
  private readonly opening: Promise<Opened>;

  constructor(private readonly source: FileSource, private readonly signal?: AbortSignal) {
    this.opening = open(source, signal);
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

  /** The source's length, where it is known. */
  async length(): Promise<number | undefined> {
    return (this.opened ??= await this.wait(this.opening)).length;
  }

  async hasMore(): Promise<boolean> {
    this.opened ??= await this.wait(this.opening);
    while (this.pending.length === 0) {
      const part = await this.wait(this.opened.next());
      if (!part) return false;
      this.pending = part;
    }
    return true;
  }

  private take(count: number): Uint8Array {
    const part = this.pending.subarray(0, count);
    this.pending = this.pending.subarray(part.length);
    this.position += part.length;
    return part;
  }

  /** The next `count` bytes, valid until the next call. `onPart` hears of each piece that arrives. */
  async read(count: number, onPart?: () => void): Promise<Uint8Array> {
    if (this.pending.length >= count) return this.take(count);
    for (let filled = 0; filled < count; ) {
      if (!(await this.hasMore())) cutOff(this.position);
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
    this.opening.then((opened) => opened.close()).catch(() => {});
  }
}

export function cutOff(length: number, needed?: number): never {
  badFile(`the file is cut off: it ends after ${length} bytes${needed ? ` of ${needed}` : ""}; download it again`);
}
