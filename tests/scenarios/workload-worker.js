// Runs the workload in a browser's worker or in Node's.
import { fingerprint } from "./workload.js";

const port = globalThis.postMessage ? globalThis : (await import("node:worker_threads")).parentPort;
fingerprint({ threads: 2 }).then(
  (result) => port.postMessage({ result }),
  (error) => port.postMessage({ failure: `${error}\n${error.stack}` }),
);
