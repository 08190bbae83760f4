// Keeps downloads in the Cache API, one cache for each file. A file is stored in pieces, because a browser may hold
// a whole entry in memory while it writes or reads it. Saving is a convenience: no failure here stops a load.

const PIECE_BYTES = 8 * 2 ** 20;

const cacheName = (url: string) => `halfmat ${url}`;
const pieceKey = (url: string, index: number) => `${url}?piece=${index}`;

/** The entry under the file's own address is written last and holds the number of pieces. A copy that lacks any is no copy. */
async function countPieces(url: string): Promise<number | undefined> {
  try {
    const pieces = await (await caches.match(url, { cacheName: cacheName(url) }))?.json();
    if (pieces === undefined) return undefined;
    const keys = await (await caches.open(cacheName(url))).keys();
    return keys.length > pieces ? pieces : undefined;
  } catch {
    return undefined;
  }
}

export const isSaved = async (url: string) => (await countPieces(url)) !== undefined;

export async function deleteSaved(url: string): Promise<void> {
  await globalThis.caches?.delete(cacheName(url)).catch(() => {});
}

export async function readSaved(url: string): Promise<ReadableStream<Uint8Array> | undefined> {
  const pieces = await countPieces(url);
  if (pieces === undefined) return undefined;
  let index = 0;
  return new ReadableStream({
    async pull(controller) {
      if (index === pieces) return controller.close();
      const piece = await caches.match(pieceKey(url, index++), { cacheName: cacheName(url) });
      if (!piece) throw new Error("The saved copy was deleted while it was being read.");
      controller.enqueue(new Uint8Array(await piece.arrayBuffer()));
    },
  });
}

/** Saves a file as it passes by. Nothing can be read back until `commit`. */
export class FileSaver {
  readonly #url: string;
  readonly #piece = new Uint8Array(PIECE_BYTES);
  #filled = 0;
  #pieces = 0;
  /** The writes so far, in order. Resolves to nothing once one has failed or the file has been discarded. */
  #cache: Promise<Cache | undefined>;

  constructor(url: string) {
    this.#url = url;
    this.#cache = Promise.resolve(globalThis.caches?.open(cacheName(url))).catch(() => undefined);
  }

  async write(chunk: Uint8Array): Promise<void> {
    for (let start = 0; start < chunk.length; ) {
      const part = chunk.subarray(start, start + PIECE_BYTES - this.#filled);
      this.#piece.set(part, this.#filled);
      this.#filled += part.length;
      start += part.length;
      if (this.#filled === PIECE_BYTES) this.#flush();
    }
    await this.#cache;
  }

  async commit(): Promise<void> {
    if (this.#filled > 0) this.#flush();
    this.#put(this.#url, new Response(String(this.#pieces)));
    await this.#cache;
  }

  async discard(): Promise<void> {
    this.#cache = this.#cache.then(() => this.#giveUp());
    await this.#cache;
  }

  #flush(): void {
    this.#put(pieceKey(this.#url, this.#pieces++), new Response(this.#piece.subarray(0, this.#filled)));
    this.#filled = 0;
  }

  #put(key: string, response: Response): void {
    this.#cache = this.#cache.then((cache) => cache?.put(key, response).then(() => cache)).catch(() => this.#giveUp());
  }

  async #giveUp(): Promise<undefined> {
    await deleteSaved(this.#url);
  }
}
