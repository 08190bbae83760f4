// A stand-in for the Hugging Face Hub. Like the real one, it names the commit in a header, sends weights on to another
// origin that serves ranges, and answers a gated repository with 401. Its downloads can be made to fail.
import { createReadStream, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { serve } from "../../scripts/lib/server.js";

/** More than two of the pieces in which a file is saved. */
const PARTIAL_BYTES = 20_000_000;
const CORS = { "Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "authorization, range", "Access-Control-Expose-Headers": "X-Repo-Commit, Content-Range" };

const WEIGHT_FAULTS = {
  unavailable: (response) => response.writeHead(503).end("try later"),
  unreachable: (response) => response.destroy(),
  "sign-in page": (response) => response.writeHead(200).end("<!doctype html><html><body>Sign in to use this network</body></html>"),
};

const ERROR_REPLIES = {
  "error reply": ["tokenizer.json", '{"error":"Too many requests"}'],
  "message as settings": ["generation_config.json", '{"message":"Too many requests"}'],
  "error reply as a template": ["chat_template.jinja", '{"error":"Too many requests"}'],
};

function sendFile(request, response, path, fault) {
  const [{ size }, start] = [statSync(path), Number(/\d+/.exec(request.headers.range) ?? 0)];
  response.writeHead(start ? 206 : 200, { "Content-Length": size - start, ...(start && { "Content-Range": `bytes ${start}-${size - 1}/${size}` }) });
  const isShort = ["cut off", "stalled", "page in place of the rest"].includes(fault) && start + PARTIAL_BYTES < size;
  const bytes = createReadStream(path, { start, end: isShort ? start + PARTIAL_BYTES - 1 : undefined, highWaterMark: 1 << 20 });
  bytes.pipe(response, { end: !isShort });
  if (isShort && fault !== "stalled") bytes.on("end", () => response.socket.end());
  response.on("close", () => bytes.destroy());
}

/** `folders` maps each model's id to its files. */
export async function startHub(folders) {
  const hub = { fault: undefined, token: undefined, etag: undefined, commit: "a".repeat(40), log: [] };

  function answer(request, response, isStorage) {
    const { url, headers, method } = request;
    hub.log.push({ url, headers, isStorage });
    const [, id, name] = /^\/(.+?)\/resolve\/[^/]+\/(.+)$/.exec(url) ?? [];
    const path = id in folders && join(folders[id], name);
    if (hub.fault === "offline") return response.destroy();
    if (method === "OPTIONS") return response.end();
    if (hub.fault === "page in place of the rest" && headers.range) return response.write("<html>".padEnd(2 * PARTIAL_BYTES), () => response.end());
    if (isStorage) return hub.fault in WEIGHT_FAULTS ? WEIGHT_FAULTS[hub.fault](response) : sendFile(request, response, path, hub.fault);
    if (!path || (hub.token && headers.authorization !== `Bearer ${hub.token}`)) return response.writeHead(401).end();
    for (const [header, value] of Object.entries({ "X-Repo-Commit": hub.commit, ETag: hub.etag })) if (value) response.setHeader(header, value);
    if (!existsSync(path)) return response.writeHead(hub.fault === "403 for missing files" ? 403 : 404).end();
    const [file, reply] = ERROR_REPLIES[hub.fault] ?? [];
    if (name === file) return response.end(reply);
    return name.endsWith(".safetensors") ? response.writeHead(302, { Location: storage.url + url }).end() : sendFile(request, response, path);
  }

  const [server, storage] = await Promise.all([false, true].map((isStorage) => serve({}, { headers: CORS, intercept: (...pair) => (answer(...pair, isStorage), true) })));
  return Object.assign(hub, { url: server.url, close: () => Promise.all([server.close(), storage.close()]) });
}
