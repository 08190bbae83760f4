// Opens a checkpoint, checks it against what a model expects, and only then loads its weights.
import { type Device, HalfmatError, init, type LoadOptions, loadSafetensors, readSafetensors, type StoredType } from "halfmat";
import { type Check, checkOptions, isRecord, messageOf, ofType, oneOf, POSITIVE, refuse, SIGNAL, wholeFrom } from "./errors.js";
import { folderFiles, type ModelFiles, nodeFiles, type Parser, pickedFiles } from "./files.js";
import { remoteFiles } from "./hub/download.js";
import { hubFiles, type HubOptions, isHubId } from "./hub/index.js";
import { Settings } from "./settings.js";
import { type Join, Weights } from "./weights.js";

/** A Hub id, the `URL` of a folder, picked files, or in Node a folder's path. */
export type ModelSource = string | URL | Iterable<File> | ArrayLike<File>;

export interface ModelOptions extends HubOptions {
  /** What to store the weights as; by default as published. */
  dtype?: StoredType;
  /** By default the one that `init` chose. */
  device?: Device | "auto";
  /** The most tokens that the model reads; by default the checkpoint's own limit. */
  maxTokens?: number;
  /** For a gated or private model. */
  accessToken?: string;
  /** After this many milliseconds without a byte, a download fails. It is 30,000 by default. */
  timeout?: number;
  signal?: AbortSignal;
  /** Called with the bytes of weights read so far, and their total. */
  onProgress?(loaded: number, total: number): void;
}

const OPTIONS: Record<keyof ModelOptions, Check> = {
  dtype: oneOf("float16", "bfloat16", "float32", "q16", "q8"),
  device: oneOf("auto", "wasm", "webgpu"),
  maxTokens: wholeFrom(1),
  revision: ofType("string"),
  hub: [(value) => typeof value === "string" || value instanceof URL, "an address"],
  cache: ofType("boolean"),
  accessToken: ofType("string"),
  timeout: POSITIVE,
  signal: SIGNAL,
  onProgress: ofType("function"),
  onCacheError: ofType("function"),
};

/** The tensors that a model needs. */
export interface Expected {
  shapes: Map<string, number[]>;
  /** Those that a checkpoint may leave out. */
  optional?: string[];
  /** Those that it may have besides, and that change nothing. */
  harmless: RegExp;
  joins: Join[];
  /** A file's name for a tensor as the model's own. */
  rename?(name: string): string;
}

async function filesOf(call: string, source: ModelSource, options: ModelOptions): Promise<ModelFiles> {
  const [fs, network] = [nodeFiles(), { signal: options.signal, accessToken: options.accessToken, timeout: options.timeout ?? 30_000 }];
  if (typeof source === "string") {
    if (isHubId(source) && !fs?.existsSync(`${source}/config.json`)) return hubFiles(source, options, network);
    if (fs && !/^[a-z]{2,}:/i.test(source)) return folderFiles(fs, source);
    if (/^([a-z]+:|\.*\/)/i.test(source)) source = new URL(source, globalThis.location?.href);
  }
  if (source instanceof URL) return fs && source.protocol === "file:" ? folderFiles(fs, source) : remoteFiles(source.href, network);
  const picked = typeof source === "object" && source !== null ? Array.from(source) : [];
  if (picked.length === 0 || !picked.every((file) => typeof file?.stream === "function")) {
    refuse("invalid-argument", `${call}: the source is ${JSON.stringify(source)}; pass a Hub id such as "owner/name", a folder's URL, or files`);
  }
  return pickedFiles(picked);
}

const INDEX = "model.safetensors.index.json";
/** Servers put these in their error replies, and no checkpoint's file has them. */
const ERROR_KEYS = ["error", "errors", "message", "detail"];
const FLOAT_TAGS = ["F16", "BF16", "F32"];

export class Checkpoint {
  private constructor(private readonly files: ModelFiles, readonly options: ModelOptions) {}

  static async open(call: string, source: ModelSource, options: ModelOptions): Promise<Checkpoint> {
    checkOptions(call, options, OPTIONS);
    options.signal?.throwIfAborted();
    return new Checkpoint(await filesOf(call, source, options), options);
  }

  /** Nothing if there is no such file. A failure names it. */
  async read<T>(file: string, parse: Parser<T>): Promise<T | undefined> {
    if (file.split(/[/\\]/).includes("..")) refuse("invalid-file", "it lies outside the checkpoint", { file });
    try {
      return await this.files.read(file, parse);
    } catch (thrown) {
      this.options.signal?.throwIfAborted();
      if (!(thrown instanceof HalfmatError) || thrown.file) throw thrown;
      // The download's own words say more than those of the reader that it was feeding.
      const { code, message } = thrown.cause instanceof HalfmatError ? thrown.cause : thrown;
      refuse(code, message.replace(/^(load|read)Safetensors: /, ""), { file, cause: thrown });
    }
  }

  text<T>(file: string, use: (text: string) => T): Promise<T | undefined> {
    return this.read(file, async (bytes) => {
      const [reader, parts] = [bytes.getReader(), [] as Uint8Array[]];
      for (let part; (part = (await reader.read()).value); ) parts.push(part);
      const text = await new Blob(parts as BlobPart[]).text();
      try {
        return use(text);
      } catch (cause) {
        refuse("invalid-file", `it is not what its name says (${messageOf(cause)}); download it again`, { file, cause });
      }
    });
  }

  json<T>(file: string, use: (value: unknown) => T): Promise<T | undefined> {
    return this.text(file, (text) => {
      const value: unknown = JSON.parse(text);
      if (isRecord(value) && ERROR_KEYS.some((key) => key in value)) throw new Error(`it is an error reply: ${text.slice(0, 200)}`);
      return use(value);
    });
  }

  optionalSettings(file: string): Promise<Settings | undefined> {
    return this.json(file, (values) => {
      if (!isRecord(values)) throw new Error("it is no JSON object");
      return new Settings(file, values);
    });
  }

  async settings(file: string): Promise<Settings> {
    return (await this.optionalSettings(file)) ?? this.missing(file);
  }

  missing(file: string): never {
    refuse("load-failed", "the checkpoint has no such file, and the model needs it", { file });
  }

  /** Reads only a file's header. */
  #describe(file: string) {
    return this.read(file, async (bytes) => {
      let size = 0;
      const entries = readSafetensors(bytes, { signal: this.options.signal, onProgress: (_, total) => (size = total) });
      return { file, ...(await entries.header().finally(entries.close)), size };
    });
  }

  async #shards() {
    const single = await this.#describe("model.safetensors");
    if (single) return [single];
    const index = (await this.optionalSettings(INDEX)) ?? this.missing("model.safetensors");
    const files = [...new Set(Object.values(index.section("weight_map").values).map(String))].sort();
    return Promise.all(files.map(async (file) => (await this.#describe(file)) ?? this.missing(file)));
  }

  /** Refuses weights that the config does not describe, before any of them is downloaded. */
  async #checkedShards({ shapes, optional = [], harmless, rename = String }: Expected) {
    const [shards, unseen] = [await this.#shards(), new Set(shapes.keys())];
    for (const { file, entries, metadata } of shards) {
      const isQ8 = "halfmat.quantized" in metadata;
      for (const { name, dtype, shape } of entries.filter(({ name }) => !harmless.test(rename(name)) && !(isQ8 && name.endsWith(".weight.scales")))) {
        const wanted = shapes.get(rename(name));
        if (!unseen.delete(rename(name))) refuse("unsupported", `the model that config.json describes has no use for the tensor "${name}"`, { file });
        if (!FLOAT_TAGS.includes(dtype) && !(isQ8 && dtype === "I8")) refuse("unsupported", `the tensor "${name}" is ${dtype}; halfmat needs F16, BF16 or F32`, { file });
        if (`${shape}` !== `${wanted}`) refuse("unsupported", `it does not belong to these weights: it gives "${name}" the shape [${wanted}], not [${shape}]`, { file: "config.json" });
      }
    }
    const missing = [...unseen].find((name) => !optional.includes(name));
    if (missing) refuse("unsupported", `it does not belong to these weights, which lack "${missing}"`, { file: "config.json" });
    return shards;
  }

  /** Opens a GPU if one is asked for, but leaves the default device as it is once anybody has chosen one. */
  async #device(): Promise<Device> {
    const { device: asked = "auto" } = this.options;
    const { device, gpuDevice } = await init();
    if (asked === "webgpu" && !gpuDevice) await init({ device: asked }).then(() => init({ device }));
    return asked === "auto" ? device : asked;
  }

  /** Loads the weights and hands them to `build`, which takes them over. If anything fails, none is left. */
  async load<Model>(expected: Expected, build: (weights: Weights, isCached: boolean) => Promise<Model> | Model): Promise<Model> {
    const [{ dtype, signal, onProgress }, { joins, shapes, rename = String }] = [this.options, expected];
    const [shards, device] = await Promise.all([this.#checkedShards(expected), this.#device()]);
    const [weights, total] = [new Weights(joins, dtype), shards.reduce((total, { size }) => total + size, 0)];
    try {
      let done = 0;
      for (const { file, size } of shards) {
        const options: LoadOptions = {
          device, signal,
          dtype: (name) => weights.dtypeOf(rename(name)),
          filter: (name) => shapes.has(rename(name)),
          onTensor: (name, tensor) => weights.add(rename(name), tensor),
          onProgress: (loaded) => onProgress?.(done + loaded, total),
        };
        if (!(await this.read(file, (bytes) => loadSafetensors(bytes, options)))) this.missing(file);
        done += size;
      }
      const isCached = (await this.files.finish?.()) ?? false;
      signal?.throwIfAborted();
      return await build(weights, isCached);
    } catch (thrown) {
      weights.dispose();
      throw thrown;
    }
  }
}
