// HTTP downloads that go on where they broke off, and that end when the server falls silent.
import { HalfmatError } from "halfmat";
import { messageOf, refuse } from "../errors.js";
import { type ModelFiles, streamOf } from "../files.js";

export interface Network {
  signal?: AbortSignal;
  accessToken?: string;
  /** The longest silence, in milliseconds. */
  timeout: number;
  /** The HTTP statuses that mean "no such file", besides 404. */
  absentStatuses?: number[];
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class Download {
  readonly #controller = new AbortController();
  response!: Response;

  private constructor(readonly url: string, private readonly network: Network) {}

  /** Resolves with nothing if the server has no such file. */
  static async open(url: string, network: Network, from = 0): Promise<Download | undefined> {
    const download = new Download(url, network);
    const headers = { ...(from > 0 && { Range: `bytes=${from}-` }), ...(network.accessToken && { Authorization: `Bearer ${network.accessToken}` }) };
    // Without "no-store", the HTTP cache would keep a second copy on disk.
    const { ok, status } = (download.response = await download.#wait(fetch(url, { headers, signal: download.#controller.signal, cache: "no-store" })));
    if (ok) return download;
    download.close();
    if (status === 404 || network.absentStatuses?.includes(status)) return undefined;
    const remedy = status === 401 || status === 403 ? "the model is gated, private or misspelt, so check its name and pass an accessToken" : "try again later";
    refuse("load-failed", `${url} has HTTP status ${status}; ${remedy}`);
  }

  async #wait<T>(step: Promise<T>): Promise<T> {
    const { signal, timeout } = this.network;
    const stop = () => this.close();
    const timer = setTimeout(stop, Math.min(timeout, LONGEST_TIMER_MS));
    signal?.addEventListener("abort", stop);
    if (signal?.aborted) stop();
    try {
      return await step;
    } catch (cause) {
      signal?.throwIfAborted();
      const problem = this.isClosed ? `stalled: nothing arrived for ${timeout / 1000} s` : `${this.response ? "broke off" : "could not be reached"} (${messageOf(cause)})`;
      return refuse("load-failed", `${this.url} ${problem}; check the connection, and try again`, { cause });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
    }
  }

  get isClosed(): boolean {
    return this.#controller.signal.aborted;
  }

  close(): void {
    this.#controller.abort();
  }

  /** Other files are parsed, which shows any damage. */
  get #isWeights(): boolean {
    return this.url.endsWith(".safetensors");
  }

  /** The file's size, for a download of all of it. Other files may be compressed on the way, which CORS can hide. */
  get size(): number | undefined {
    const { headers } = this.response;
    return (this.#isWeights && !headers.has("content-encoding") && Number(headers.get("content-length"))) || undefined;
  }

  /** The bytes from `from` on, which `open` was asked for, of a file whose size may be known. */
  async *parts(from = 0, size = this.size): AsyncGenerator<Uint8Array, void> {
    const { body, status } = this.response;
    // A server may ignore a range. Anything else in its place, such as a sign-in page, must not join the earlier bytes.
    let position = status === 206 ? from : 0;
    let reached = from;
    try {
      const fits = this.size === undefined ? status === 206 || !this.#isWeights : position + this.size === size;
      if (from > 0 && !fits) refuse("load-failed", `${this.url} is not the file that it was; try again`);
      const reader = body?.getReader();
      for (let part; reader && (part = (await this.#wait(reader.read())).value); position += part.length) {
        const fresh = part.subarray(Math.max(0, reached - position));
        reached += fresh.length;
        yield fresh;
      }
      if (size !== undefined && reached < size) refuse("load-failed", `${this.url} broke off after ${reached} of ${size} bytes; check the connection, and try again`);
    } catch (thrown) {
      // Only after real progress, so that this ends.
      const isWorthResuming = thrown instanceof HalfmatError && !this.isClosed && size !== undefined && reached - from >= size / 100;
      const rest = isWorthResuming ? await Download.open(this.url, this.network, reached) : undefined;
      if (!rest) throw thrown;
      yield* rest.parts(reached, size);
    } finally {
      this.close();
    }
  }
}

export const urlIn = (folder: string, name: string): string => `${folder.replace(/\/$/, "")}/${name.split("/").map(encodeURIComponent).join("/")}`;

/** The files under an address, with nothing saved. */
export function remoteFiles(folder: string, network: Network): ModelFiles {
  return {
    async read(name, parse) {
      // Storage buckets answer 403 for a file that they lack. Every model has a config.json, so that one tells of access.
      const download = await Download.open(urlIn(folder, name), { ...network, absentStatuses: name === "config.json" ? [] : [403] });
      // Many development servers answer any unknown address with their home page.
      if (name !== "config.json" && download?.response.headers.get("content-type")?.startsWith("text/html")) return void download.close();
      return download && parse(streamOf(download.parts())).finally(() => download.close());
    },
  };
}
