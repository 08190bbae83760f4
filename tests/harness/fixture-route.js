// The test server's one dynamic route, which serves a file well or badly as the query asks.

/** `/fixture?hex=…` sends those bytes. With `cut=n` or `stall=n` it sends n of them, then hangs up or waits. */
export function fixtureRoute(request, response) {
  const { pathname, searchParams: query } = new URL(request.url, "http://localhost");
  if (pathname !== "/fixture") return false;
  const bytes = Buffer.from(query.get("hex"), "hex");
  response.writeHead(200, { "Content-Length": bytes.length, "Content-Type": "application/octet-stream", "Cache-Control": "no-store" });
  if (query.has("cut")) response.write(bytes.subarray(0, Number(query.get("cut"))), () => response.socket.end());
  else if (query.has("stall")) response.write(bytes.subarray(0, Number(query.get("stall"))));
  else response.end(bytes);
  return true;
}
