// A model on the Hugging Face Hub, or on a mirror of it.
import { refuse } from "../errors.js";
import type { ModelFiles } from "../files.js";
import { groupOf, loadedKey, revisionsIn } from "./cache.js";
import { Download, type Network, remoteFiles } from "./download.js";
import { readNumber, SavedFiles } from "./saved-files.js";
import { openStore, type Store } from "./store.js";

export interface HubOptions {
  /** A branch, a tag or a commit; "main" by default. All files come from the one commit that it names. */
  revision?: string;
  /** A mirror's address. */
  hub?: string | URL;
  /** Saves downloads, for the next load and for working offline. It is on by default. */
  cache?: boolean;
  /** Hears why the files cannot be saved, such as a full disk. The load goes on. */
  onCacheError?(error: unknown): void;
}

const COMMIT = /^[\da-f]{40}$/;
/** With a saved copy to fall back on, a silent network gets no longer than this. */
const OFFLINE_MS = 4000;

export const isHubId = (text: string): boolean => /^\w[\w.-]*(\/\w[\w.-]*)?$/.test(text);

/** The commit that a branch or tag names now. For a mirror that does not tell, the name and its config.json's version. */
async function askForCommit(hub: string, id: string, asked: string, network: Network): Promise<string> {
  const config = await Download.open(`${hub}/${id}/resolve/${encodeURIComponent(asked)}/config.json`, network);
  if (!config) refuse("load-failed", `${hub} has no model "${id}" with this file at revision "${asked}"; check both names`, { file: "config.json" });
  config.close();
  const { headers, url } = config.response;
  const commit = [headers.get("x-repo-commit") ?? "", ...url.split("/")].find((text) => COMMIT.test(text));
  return commit ?? [asked, headers.get("etag") ?? headers.get("last-modified") ?? []].flat().map(encodeURIComponent).join("@");
}

/** The commit that the branch or tag named when it last loaded. */
async function lastLoaded(store: Store, hub: string, id: string, asked: string): Promise<string | undefined> {
  const own = (await revisionsIn(store)).filter((saved) => saved.hub === hub && saved.id === id);
  const times = await Promise.all(own.map(async (saved) => (await readNumber(store, groupOf(saved), loadedKey(asked))) ?? 0));
  return own[times.indexOf(Math.max(1, ...times))]?.revision;
}

export async function hubFiles(id: string, options: HubOptions, network: Network): Promise<ModelFiles> {
  const { revision: asked = "main", cache = true, onCacheError } = options;
  const hub = new URL(options.hub ?? "https://huggingface.co", globalThis.location?.href).href.replace(/\/$/, "");
  const store = cache ? openStore() : undefined;
  if (cache && !store) onCacheError?.(new Error("This page has no cache storage, which needs HTTPS."));

  const known = await (store && lastLoaded(store, hub, id, asked).catch(() => undefined));
  const timeout = known ? Math.min(network.timeout, OFFLINE_MS) : network.timeout;
  const revision = COMMIT.test(asked) ? asked : await askForCommit(hub, id, asked, { ...network, timeout }).catch((thrown) => known ?? Promise.reject(thrown));
  const folder = `${hub}/${id}/resolve/${revision.split("@")[0]}`;
  return store ? new SavedFiles({ store, group: groupOf({ hub, id, revision }), asked, folder, network, onCacheError }) : remoteFiles(folder, network);
}
