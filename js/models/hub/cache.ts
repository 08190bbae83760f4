// What is saved of each model, and under which names.
import { openStore, type Store } from "./store.js";

/** One revision of a model, as far as it has been downloaded. */
export interface CachedModel {
  id: string;
  hub: string;
  /** The commit, unless the hub did not say. */
  revision: string;
  bytes: number;
  /** Whether it loads offline. */
  complete: boolean;
}

type Revision = Pick<CachedModel, "hub" | "id" | "revision">;

export const groupOf = ({ hub, id, revision }: Revision): string => `${hub} ${id} ${revision}`;

/** Written once a whole model has loaded under this branch or tag. It holds the time. */
export const loadedKey = (asked: string): string => `loaded ${asked}`;

export async function revisionsIn(store: Store): Promise<Revision[]> {
  return (await store.groups()).map((group) => group.split(" ")).filter(({ length }) => length === 3).map(([hub, id, revision]) => ({ hub, id, revision }));
}

/** Every saved model, partial downloads included. */
export async function listCachedModels(): Promise<CachedModel[]> {
  const store = openStore();
  const revisions = store ? await revisionsIn(store).catch(() => []) : [];
  return Promise.all(revisions.map(async (revision) => {
    const entries = [...(await (store as Store).entries(groupOf(revision)))];
    return { ...revision, bytes: entries.reduce((total, [, bytes]) => total + bytes, 0), complete: entries.some(([key]) => key.startsWith(loadedKey(""))) };
  }));
}

/** Deletes all that is saved of the model with this id, or of one revision from `listCachedModels`. */
export async function deleteCachedModel(model: string | Revision): Promise<void> {
  const store = openStore();
  if (!store) return;
  const doomed = typeof model === "string" ? (await revisionsIn(store)).filter(({ id }) => id === model) : [model];
  await Promise.all(doomed.map((revision) => store.delete(groupOf(revision))));
}
