import { MAX_RANK, NONE, optionalChoice, readOptions, saturation } from "../arguments.js";
import { bytesOf } from "../arrays.js";
import { type Cell, release, withTemporary } from "../cells.js";
import { wantsGpu } from "../create.js";
import { FLOAT32, isQuantized, Q8, sizeOf, STORED_TYPES } from "../dtypes.js";
import { explain, guard, refuse, show } from "../errors.js";
import { read } from "../read.js";
import { core, passShape } from "../runtime.js";
import { Tensor } from "../tensor.js";
import type { Device, Saturate, StoredType } from "../types.js";
import { beginUpload, write, writeQ8 } from "../upload.js";
import { failureOf, type RawArray, readArray, type ReadOptions } from "./entries.js";
import { callBack, checkCallback, checkProgressOptions, FileWalk } from "./file.js";
import { badFile, countOf, type Entry, TAGS } from "./format.js";
import { checkScales, MARK, readMark } from "./quantized.js";
import { ByteReader, type Steps } from "./reader.js";
import { isIndex, readIndex } from "./shards.js";
import type { FileSource } from "./source.js";

export interface LoadOptions extends ReadOptions {
  /** What to store F16, BF16 and F32 entries as; by default their own type. A quantised type applies to matrices only. */
  dtype?: StoredType | ((name: string, shape: readonly number[]) => StoredType | undefined);
  device?: Device;
  saturate?: Saturate;
  /** Gets each tensor as soon as it is whole. If it disposes of one, later entries reuse the memory. */
  onTensor?(name: string, tensor: Tensor): void;
}

export interface Safetensors {
  tensors: Record<string, Tensor>;
  /** The entries that are no float type. */
  arrays: Record<string, RawArray>;
  metadata: Record<string, string>;
}

/** Puts an entry's name before the message of a failure in storing it. */
function storing<T>({ name }: Entry, action: () => T): T {
  try {
    return action();
  } catch (thrown) {
    throw explain(`loadSafetensors: in ${show(name)}`, thrown);
  }
}

class Load {
  readonly cells = new Map<string, Cell>();
  readonly arrays = new Map<string, RawArray>();
  metadata: Record<string, string> = {};
  /** The names in all files so far, wanted or not. */
  readonly names = new Set<string>();
  readonly onGpu: boolean;
  private readonly saturate: number;

  constructor(private readonly options: LoadOptions) {
    checkProgressOptions(options);
    checkCallback("filter", options.filter);
    checkCallback("onTensor", options.onTensor);
    if (typeof options.dtype !== "function") optionalChoice("dtype", options.dtype, STORED_TYPES);
    this.onGpu = wantsGpu(options.device);
    this.saturate = saturation(options.saturate);
    core().max_tensor_bytes(this.onGpu);
  }

  wants(name: string): boolean {
    const { filter } = this.options;
    return !filter || Boolean(callBack(() => filter(name)));
  }

  private begin({ name, shape }: Entry, dtype: number): Cell {
    if (shape.length > MAX_RANK) refuse("unsupported", `it has ${shape.length} axes; save it with at most ${MAX_RANK}`);
    const cell = beginUpload(countOf(shape), shape, dtype, this.onGpu);
    // Bytes in memory load at once, and so perhaps within a `tidy`.
    cell.isKept = true;
    this.cells.set(name, cell);
    return cell;
  }

  private *readFloats(walk: FileWalk, entry: Entry, from: number): Steps<void> {
    const [{ dtype: choice }, { name, shape }, size] = [this.options, entry, sizeOf(from)];
    const asked = optionalChoice("dtype", typeof choice === "function" ? callBack(() => choice(name, [...shape])) : choice, STORED_TYPES);
    const dtype = asked === NONE || (isQuantized(asked) && shape.length !== 2) ? from : asked;
    let cell: Cell | undefined;
    // Allocated only once bytes arrive, so that a short file that claims a large entry costs nothing.
    const store = (data: Uint8Array, offset: number) =>
      storing(entry, () => write((cell ??= this.begin(entry, dtype)), offset / size, { data, dtype: from, count: data.length / size }, this.saturate));
    yield* walk.entry(entry, store, isQuantized(dtype) ? Math.max(1, shape[1] * size) : 1);
  }

  *readFile(walk: FileWalk): Steps<void> {
    const { entries, metadata } = yield* walk.header();
    const scalesOf = readMark(metadata, entries);
    const ownerOf = new Map([...scalesOf].map(([name, scales]) => [scales, name]));
    // A q8 tensor's first entry waits here for its second.
    const halves = new Map<string, RawArray>();
    for (const entry of entries) {
      const [name, from] = [ownerOf.get(entry.name) ?? entry.name, TAGS.indexOf(entry.dtype)];
      if (this.names.has(entry.name)) badFile(`two shards hold ${show(entry.name)}; download them again`);
      this.names.add(entry.name);
      if (!this.wants(name)) {
        yield* walk.entry(entry, () => {});
      } else if (scalesOf.has(name)) {
        const [array, other] = [yield* readArray(walk, entry), halves.get(name)];
        if (!halves.delete(name)) halves.set(name, array);
        if (other) this.restoreQ8({ ...entry, name }, ...(entry.name === name ? ([array, other] as const) : ([other, array] as const)));
      } else if (from >= 0 && from <= FLOAT32) {
        yield* this.readFloats(walk, entry, from);
      } else {
        this.arrays.set(name, yield* readArray(walk, entry));
      }
      const cell = this.cells.get(name);
      if (cell) callBack(() => this.options.onTensor?.(name, Tensor.of(cell)));
    }
    yield* walk.end();
    this.metadata = { ...this.metadata, ...metadata };
    delete this.metadata[MARK];
  }

  private restoreQ8(entry: Entry, { data: integers, shape }: RawArray, { data: scales }: RawArray): void {
    storing(entry, () => {
      checkScales(scales as Float32Array);
      writeQ8(this.begin({ ...entry, shape }, Q8), bytesOf(integers), bytesOf(scales));
    });
  }

  /** A GPU reports a failed upload only later. It answers in order, so one read waits for word on all of them. */
  async confirm(): Promise<void> {
    await withTemporary(core().begin_upload(0, passShape([0]), FLOAT32, true, NONE), (nothing) => read("loadSafetensors", nothing, true));
    for (const { handle } of this.cells.values()) if (handle !== NONE) core().check_intact(handle);
  }
}

async function loadFile(load: Load, source: FileSource, options: ReadOptions): Promise<void> {
  const reader = new ByteReader(source, options.signal);
  await reader.run(load.readFile(new FileWalk(reader, options))).finally(() => reader.close());
}

async function loadShards(load: Load, source: string | URL, { signal, onProgress }: ReadOptions): Promise<void> {
  const { shards, dataBytes } = await readIndex(source, signal);
  const wanted = shards.filter(([, names]) => names.some((name) => load.wants(name)));
  // The index counts no headers, so the total grows a little with each shard, and is exact from the last one on.
  // If it counts nothing, the later shards are taken to be as large as this one.
  let [done, unopened] = [0, dataBytes];
  for (const [index, [shard, names]] of wanted.entries()) {
    let size = 0;
    const report = (loaded: number, total: number) => {
      const later = wanted.length - 1 - index;
      if (size === 0) unopened = later && Math.max(1, dataBytes ? unopened - (total - loaded) : later * total);
      size = total;
      onProgress?.(done + loaded, done + total + unopened);
    };
    await loadFile(load, shard, { signal, onProgress: report });
    const missing = names.find((name) => !load.names.has(name));
    if (missing !== undefined) badFile(`${show(shard)} lacks ${show(missing)}, which the index puts there; download both again`);
    done += size;
  }
}

/**
 * Streams a safetensors file into tensors, or all the shards of a `.safetensors.index.json`.
 * In Node a string without a scheme is a path. A failed or aborted load leaves no tensors.
 */
export async function loadSafetensors(source: FileSource, options?: LoadOptions): Promise<Safetensors> {
  const given = guard("loadSafetensors", () => readOptions(options, ["dtype", "device", "saturate", "filter", "signal", "onProgress", "onTensor"]));
  const load = guard("loadSafetensors", () => new Load(given));
  try {
    given.signal?.throwIfAborted();
    await (isIndex(source) ? loadShards(load, source, given) : loadFile(load, source, given));
    if (load.onGpu) await load.confirm();
    given.signal?.throwIfAborted();
    const tensors = Object.fromEntries([...load.cells].map(([name, cell]) => [name, Tensor.of(cell)]));
    return { tensors, arrays: Object.fromEntries(load.arrays), metadata: load.metadata };
  } catch (thrown) {
    load.cells.forEach(release);
    throw failureOf("loadSafetensors", thrown, given.signal);
  }
}
