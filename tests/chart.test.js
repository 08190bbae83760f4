// The chart that the README shows.
import assert from "node:assert/strict";
import { test } from "node:test";
import { chart } from "../scripts/lib/chart.js";

test("a bar is for a contender that has a peer, and names it", () => {
  const exact = { name: "bfloat16", role: "ours", ms: 4 };
  const eightBit = [{ name: "q8", role: "ours", league: "8-bit", ms: 2 }, { name: "other", role: "peer", league: "8-bit", ms: 6 }];
  const svg = chart("speed", [{ group: "reply", name: "short", times: [exact, ...eightBit] }, { group: "search", name: "alone", times: [exact] }]);
  assert.match(svg, />reply, q8<[^]*>3\.0×</);
  assert.doesNotMatch(svg, /NaN|search/);
});
