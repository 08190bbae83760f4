// Whatever a file comes from, as bytes that are read once, in order.
import { bytesOf, className } from "../arrays.js";
import { invalid, refuse } from "../errors.js";
import { builtin } from "../node.js";

export type FileSource = string | URL | Response | Blob | ArrayBufferLike | ArrayBufferView | ReadableStream<Uint8Array>;

/** @internal */
export interface Opened {
  /** Known where the source says so reliably. */
  length?: number;
  /** The next part, or undefined at the end. It is valid until the next call. */
  next(): Promise<Uint8Array | undefined>;
  close(): Promise<unknown>;
}

const PART_BYTES = 1 << 20;

function fromStream(stream: ReadableStream<Uint8Array>, length?: number): Opened {
  if (stream.locked) invalid("source", stream, "it is already being read; pass a fresh one");
  const reader = stream.getReader();
  const next = async () => {
    const { done, value } = await reader.read();
    return done ? undefined : ArrayBuffer.isView(value) ? bytesOf(value) : invalid("a chunk of the stream", value, "pass a stream of bytes");
  };
  return { length, next, close: () => reader.cancel() };
}

/** In slices, since a stream may hand over a whole part at once, and jsdom's Blob has none. */
function fromBlob(blob: Blob): Opened {
  let position = 0;
  const readPart = () => (position < blob.size ? blob.slice(position, (position += 4 * PART_BYTES)).arrayBuffer() : undefined);
  const next = async () => {
    const part = await readPart();
    return part && new Uint8Array(part);
  };
  return { length: blob.size, next, close: async () => {} };
}

function fromResponse(response: Response): Opened {
  if (!response.ok) {
    response.body?.cancel().catch(() => {});
    refuse("load-failed", `${response.url || "the response"} has HTTP status ${response.status}; check the address and your access to it`);
  }
  if (response.bodyUsed) invalid("source", response, "its body has been read; pass a fresh Response");
  // A compressed body has another length, and a response from another origin may hide that it is one.
  const isPlain = !response.headers.has("content-encoding") && response.type !== "cors";
  const length = isPlain && response.headers.get("content-length");
  return response.body ? fromStream(response.body, length ? Number(length) : undefined) : fromBlob(new Blob());
}

async function fromFile(files: typeof import("node:fs"), path: string | URL): Promise<Opened> {
  const file = await files.promises.open(path);
  const part = new Uint8Array(PART_BYTES);
  const stats = await file.stat();
  const next = async () => {
    const { bytesRead } = await file.read(part, 0, part.length, null);
    return bytesRead > 0 ? part.subarray(0, bytesRead) : undefined;
  };
  return { length: stats.isFile() ? stats.size : undefined, next, close: () => file.close() };
}

/** The bytes of a source that is in memory. @internal */
export function bytesIn(source: FileSource): Uint8Array | undefined {
  if (ArrayBuffer.isView(source)) return bytesOf(source);
  const kind = className(source);
  return kind === "ArrayBuffer" || kind === "SharedArrayBuffer" ? new Uint8Array(source as ArrayBuffer) : undefined;
}

/** Opens any other source. @internal */
export async function open(source: FileSource, signal?: AbortSignal): Promise<Opened> {
  const kind = className(source);
  if (typeof source === "string" || source instanceof URL) {
    const [address, files] = [String(source), builtin("fs")];
    // One letter before a colon is a Windows drive.
    const scheme = /^([a-z][a-z\d+.-]+):/i.exec(address)?.[1];
    if (files && (scheme ?? "file") === "file") return fromFile(files, scheme ? new URL(address) : address);
    return fromResponse(await fetch(source, { signal }));
  }
  // First, since Jest's jsdom has neither of the other two classes.
  if (kind === "File" || kind === "Blob" || source instanceof Blob) return fromBlob(source as Blob);
  if (kind === "Response" || source instanceof Response) return fromResponse(source as Response);
  if (kind === "ReadableStream" || source instanceof ReadableStream) return fromStream(source as ReadableStream);
  invalid("source", source, "pass an address, a Response, a Blob, bytes or a ReadableStream");
}
