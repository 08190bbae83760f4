// Where downloads are kept: the Cache API in a browser, and a folder in Node. Each revision of a model is one group.
import { nodeFiles } from "../files.js";

type Bytes = Uint8Array<ArrayBuffer>;

export interface Store {
  groups(): Promise<string[]>;
  /** Each entry's size. */
  entries(group: string): Promise<Map<string, number>>;
  get(group: string, key: string): Promise<Bytes | undefined>;
  /** Nobody ever sees a part of an entry. */
  put(group: string, key: string, bytes: Bytes): Promise<void>;
  /** One entry, or the whole group. */
  delete(group: string, key?: string): Promise<unknown>;
}

function browserStore(caches: CacheStorage): Store {
  const PREFIX = "halfmat model ";
  const urlOf = (key: string) => `https://halfmat.invalid/${encodeURIComponent(key)}`;
  const match = (group: string, key: string) => caches.match(urlOf(key), { cacheName: PREFIX + group });
  return {
    groups: async () => (await caches.keys()).filter((name) => name.startsWith(PREFIX)).map((name) => name.slice(PREFIX.length)),
    async entries(group) {
      const requests = (await caches.has(PREFIX + group)) ? await (await caches.open(PREFIX + group)).keys() : [];
      const keys = requests.map(({ url }) => decodeURIComponent(new URL(url).pathname.slice(1)));
      return new Map(await Promise.all(keys.map(async (key) => [key, Number((await match(group, key))?.headers.get("content-length"))] as const)));
    },
    async get(group, key) {
      const response = await match(group, key);
      return response && new Uint8Array(await response.arrayBuffer());
    },
    put: async (group, key, bytes) => (await caches.open(PREFIX + group)).put(urlOf(key), new Response(bytes, { headers: { "content-length": `${bytes.length}` } })),
    delete: async (group, key) => (key === undefined ? caches.delete(PREFIX + group) : (await caches.open(PREFIX + group)).delete(urlOf(key))),
  };
}

function folderStore({ promises: fs }: typeof import("node:fs")): Store {
  const { HALFMAT_CACHE, XDG_CACHE_HOME } = process.env;
  const root = `${HALFMAT_CACHE ?? `${XDG_CACHE_HOME ?? `${process.getBuiltinModule("os").homedir()}/.cache`}/halfmat`}/hub`;
  const pathOf = (...names: string[]) => [root, ...names.map(encodeURIComponent)].join("/");
  const list = async (...names: string[]) => (await fs.readdir(pathOf(...names)).catch(() => [])).map(decodeURIComponent);
  return {
    groups: list,
    async entries(group) {
      const sizeOf = (key: string) => fs.stat(pathOf(group, key)).then(({ size }) => size, () => 0);
      return new Map(await Promise.all((await list(group)).map(async (key) => [key, await sizeOf(key)] as const)));
    },
    get: (group, key) => fs.readFile(pathOf(group, key)).catch(() => undefined),
    async put(group, key, bytes) {
      const unfinished = pathOf(group, `${crypto.randomUUID()}.part`);
      await fs.mkdir(pathOf(group), { recursive: true });
      await fs.writeFile(unfinished, bytes).then(() => fs.rename(unfinished, pathOf(group, key))).finally(() => fs.rm(unfinished, { force: true }));
    },
    delete: (group, key) => fs.rm(key === undefined ? pathOf(group) : pathOf(group, key), { recursive: true, force: true, maxRetries: 3 }),
  };
}

/** Nothing on a page that is not served over HTTPS. */
export function openStore(): Store | undefined {
  const fs = nodeFiles();
  return fs ? folderStore(fs) : globalThis.caches && browserStore(globalThis.caches);
}
