// A stand-in for the model hub, on its own origin, whose downloads of weights can be made to fail.
import { createReadStream, statSync } from "node:fs";
import { join } from "node:path";
import { MINILM, SMOLLM2, ensureModels } from "../../../scripts/lib/models.js";
import { serve } from "../../../scripts/lib/server.js";

/** More than two of the pieces in which the site saves a file. */
const PARTIAL_BYTES = 20_000_000;

function sendStart(response, path) {
  response.writeHead(200, { "Content-Length": statSync(path).size });
  const start = createReadStream(path, { end: PARTIAL_BYTES - 1 });
  start.pipe(response, { end: false });
  return start;
}

const FAULTS = {
  unavailable: (response) => response.writeHead(503).end("try later"),
  unreachable: (response) => response.destroy(),
  "sign-in page": (response) => response.writeHead(200).end("<!doctype html><html><body>Sign in to use this network</body></html>"),
  "cut off": (response, path) => sendStart(response, path).on("end", () => response.socket.end()),
  stalled: sendStart,
};

export async function startHub() {
  const folder = await ensureModels(SMOLLM2, MINILM);
  const mounts = [SMOLLM2, MINILM].map(({ repository }) => [`/${repository}/resolve/main/`, join(folder, repository)]);
  const hub = {
    /** @type {keyof typeof FAULTS | undefined} */
    fault: undefined,
    requests: 0,
    pathsOf: ({ repository, files }) => files.map((file) => join(folder, repository, file)),
  };
  const server = await serve(Object.fromEntries(mounts), {
    headers: { "Access-Control-Allow-Origin": "*" },
    intercept(request, response) {
      hub.requests++;
      if (!hub.fault || !request.url.endsWith(".safetensors")) return false;
      FAULTS[hub.fault](response, join(folder, request.url.replace("/resolve/main", "")));
      return true;
    },
  });
  return Object.assign(hub, server);
}
