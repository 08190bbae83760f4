// One revision's files, saved as they download. A file is kept in pieces, because a browser may hold a whole entry in
// memory. A revision's bytes never change, so any number of tabs may write the same pieces, and none undoes another's.
import { HalfmatError } from "halfmat";
import { refuse } from "../errors.js";
import { type ModelFiles, type Parser, streamOf } from "../files.js";
import { loadedKey } from "./cache.js";
import { Download, type Network, urlIn } from "./download.js";
import type { Store } from "./store.js";

const PIECE_BYTES = 8 * 2 ** 20;
/** The size that is saved for a file which the revision lacks. */
const ABSENT = -1;

const pieceKey = (name: string, index: number) => `piece ${index} ${name}`;
const sizeKey = (name: string) => `size ${name}`;

export async function readNumber(store: Store, group: string, key: string): Promise<number | undefined> {
  const bytes = await store.get(group, key).catch(() => undefined);
  return bytes && Number(new TextDecoder().decode(bytes));
}

export interface SavedRevision {
  store: Store;
  group: string;
  /** The branch or tag that was asked for. */
  asked: string;
  folder: string;
  network: Network;
  onCacheError?(error: unknown): void;
}

export class SavedFiles implements ModelFiles {
  #isSaving = true;
  readonly #written = new Set<string>();

  constructor(private readonly saved: SavedRevision) {}

  /** Saving is a convenience: its failure is reported once, and the load goes on. */
  async #put(key: string, value: Uint8Array<ArrayBuffer> | number): Promise<void> {
    const { store, group, onCacheError } = this.saved;
    try {
      if (this.#isSaving) await store.put(group, key, typeof value === "number" ? new TextEncoder().encode(`${value}`) : value);
      this.#written.add(key);
    } catch (error) {
      this.#isSaving = false;
      onCacheError?.(error);
    }
  }

  /** Passes on a download that starts at the piece `index`, and saves it. */
  async *#saving(name: string, parts: AsyncGenerator<Uint8Array, void>, index: number): AsyncGenerator<Uint8Array, void> {
    const piece = new Uint8Array(PIECE_BYTES);
    let filled = 0;
    for await (const part of parts) {
      for (let start = 0; start < part.length; ) {
        const some = part.subarray(start, (start += PIECE_BYTES - filled));
        piece.set(some, filled);
        filled = (filled + some.length) % PIECE_BYTES;
        if (filled === 0) await this.#put(pieceKey(name, index++), piece);
      }
      yield part;
    }
    if (filled > 0) await this.#put(pieceKey(name, index), piece.subarray(0, filled));
    await this.#put(sizeKey(name), index * PIECE_BYTES + filled);
  }

  /** The saved pieces, and from the first that is missing on, the rest of the download. */
  async *#resuming(name: string, size: number): AsyncGenerator<Uint8Array, void> {
    const { store, group, folder, network } = this.saved;
    for (let index = 0; index * PIECE_BYTES < size; index++) {
      const [piece, start] = [await store.get(group, pieceKey(name, index)).catch(() => undefined), index * PIECE_BYTES];
      if (piece?.length === Math.min(PIECE_BYTES, size - start)) {
        yield piece;
        continue;
      }
      const rest = (await Download.open(urlIn(folder, name), network, start)) ?? refuse("load-failed", "the hub no longer has it", { file: name });
      return yield* this.#saving(name, rest.parts(start, size), index);
    }
  }

  async #forget(name: string): Promise<void> {
    const { store, group } = this.saved;
    const keys = [...(await store.entries(group)).keys()];
    await Promise.all(keys.filter((key) => key.endsWith(` ${name}`) || key.startsWith(loadedKey(""))).map((key) => {
      this.#written.delete(key);
      return store.delete(group, key);
    }));
  }

  async #fetch<T>(name: string, parse: Parser<T>): Promise<T | undefined> {
    const download = await Download.open(urlIn(this.saved.folder, name), this.saved.network);
    if (!download) return undefined;
    if (download.size !== undefined) await this.#put(sizeKey(name), download.size);
    return parse(streamOf(this.#saving(name, download.parts(), 0))).finally(() => download.close());
  }

  /** The files that were not found. That counts as known only once the whole model has loaded. */
  readonly #absent: string[] = [];

  async read<T>(name: string, parse: Parser<T>, mayUseSaved = true): Promise<T | undefined> {
    const size = mayUseSaved ? await readNumber(this.saved.store, this.saved.group, sizeKey(name)) : undefined;
    if (size === ABSENT) return undefined;
    try {
      const parsed = await (size === undefined ? this.#fetch(name, parse) : parse(streamOf(this.#resuming(name, size))));
      if (parsed === undefined) this.#absent.push(name);
      return parsed;
    } catch (thrown) {
      // An error page must not stay in the file's place. A broken or cancelled download stays, to be resumed.
      if (!(thrown instanceof HalfmatError && thrown.code === "invalid-file")) throw thrown;
      await this.#forget(name).catch(() => {});
      if (size === undefined) throw thrown;
      return this.read(name, parse, false);
    }
  }

  async finish(): Promise<boolean> {
    for (const name of this.#absent) await this.#put(sizeKey(name), ABSENT);
    // Somebody may have deleted the model meanwhile.
    const present = await this.saved.store.entries(this.saved.group).catch(() => new Map());
    if (![...this.#written].every((key) => present.has(key))) return false;
    await this.#put(loadedKey(this.saved.asked), Date.now());
    return this.#isSaving;
  }
}
