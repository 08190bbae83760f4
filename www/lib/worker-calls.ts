// Typed calls from a page to its worker, with progress updates and cancellation.
import { describeFailure, Notice, type Failure } from "./failure.ts";

export interface Task<Update = never> {
  signal: AbortSignal;
  report(update: Update): void;
}

type Methods = Record<string, (input: never, task: never) => unknown>;
type UpdateOf<Method> = Method extends (input: never, task: Task<infer Update>) => unknown ? Update : never;
type Request = { id: number; method: string; input: unknown } | { id: number; cancel: true };
type Reply = { id: number } & ({ update: unknown } | { result: unknown } | { failure: Failure });

export type Call<Api extends Methods> = <Name extends keyof Api & string>(
  method: Name,
  input: Parameters<Api[Name]>[0],
  options?: { signal?: AbortSignal; onUpdate?(update: UpdateOf<Api[Name]>): void },
) => Promise<Awaited<ReturnType<Api[Name]>>>;

/** The worker's end. Calls run one at a time, so that a model is never unloaded while it is in use. */
export function answerCalls(methods: Methods): void {
  const controllers = new Map<number, AbortController>();
  const send = (reply: Reply) => postMessage(reply);
  let queue = Promise.resolve();

  addEventListener("message", ({ data: request }: MessageEvent<Request>) => {
    const { id } = request;
    if ("cancel" in request) return controllers.get(id)?.abort();
    const controller = new AbortController();
    const task: Task<unknown> = { signal: controller.signal, report: (update) => send({ id, update }) };
    controllers.set(id, controller);
    queue = queue
      .then(async () => send({ id, result: await methods[request.method]!(request.input as never, task as never) }))
      .catch((error) => send({ id, failure: describeFailure(error) }))
      .finally(() => controllers.delete(id));
  });
}

/** The page's end. A worker that failed, perhaps to download, is replaced at the next call. */
export function connect<Api extends Methods>(createWorker: () => Worker): Call<Api> {
  const listeners = new Map<number, (reply: Reply) => void>();
  let [worker, nextId] = [start() as Worker | undefined, 0];

  function start(): Worker {
    const started = createWorker();
    started.addEventListener("message", ({ data: reply }: MessageEvent<Reply>) => listeners.get(reply.id)?.(reply));
    started.addEventListener("error", ({ message: detail }) => {
      started.terminate();
      worker = undefined;
      const failure = { summary: "A part of this page did not download, or did not start. Check your connection, and try again.", detail };
      for (const [id, listener] of listeners) listener({ id, failure });
    });
    return started;
  }

  return (method, input, { signal, onUpdate } = {}) => {
    const id = nextId++;
    const answered = new Promise<never>((resolve, reject) => {
      listeners.set(id, (reply) => {
        if ("update" in reply) onUpdate?.(reply.update as never);
        else if ("result" in reply) resolve(reply.result as never);
        else reject(new Notice(reply.failure.summary, { cause: reply.failure.detail }));
      });
    });
    (worker ??= start()).postMessage({ id, method, input } satisfies Request);
    const cancel = () => worker?.postMessage({ id, cancel: true } satisfies Request);
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    return answered.finally(() => listeners.delete(id));
  };
}

/** Work on wasm never waits for anything, so a long loop calls this to let a cancellation in. Timers would add 4 ms. */
export function yieldToMessages(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}
