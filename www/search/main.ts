import { bar, byId, element } from "../lib/dom.ts";
import { formatCount, messageOf, plural } from "../lib/format.ts";
import { connect } from "../lib/worker-calls.ts";
import { MINILM } from "../loader/catalog.ts";
import { mountModelPanel } from "../loader/model-panel.ts";
import type { Match } from "./ranker.ts";
import type { SearchMethods } from "./search.worker.ts";

const MAX_SHOWN = 100;

const call = connect<SearchMethods>(new Worker(new URL("./search.worker.ts", import.meta.url), { type: "module" }));
const progress = byId<HTMLProgressElement>("progress");
const status = byId("status");
const alert = byId("error");

let searching: AbortController | undefined;

function matchRow({ line, score, truncated }: Match): HTMLElement {
  const row = element("li", {}, element("span", { class: "label" }, line), bar(score));
  row.append(element("span", { class: "value" }, score.toFixed(3)));
  if (truncated) row.append(element("span", { class: "hint note" }, "A long line: only its start was read."));
  return row;
}

function showProgress(share: number): void {
  progress.hidden = false;
  progress.value = share;
}

function cancel(): void {
  searching?.abort();
  progress.hidden = true;
  alert.textContent = "";
}

async function search(): Promise<void> {
  cancel();
  const query = byId<HTMLInputElement>("query").value.trim();
  const lines = byId<HTMLTextAreaElement>("lines").value.split("\n").map((line) => line.trim()).filter(Boolean);
  if (!query || lines.length === 0) {
    status.textContent = "Enter some lines, and something to look for.";
    return byId("results").replaceChildren();
  }

  const { signal } = (searching = new AbortController());
  const onUpdate = (share: number) => signal.aborted || showProgress(share);
  status.textContent = "Searching…";
  try {
    const { matches, queryTruncated } = await call("rank", { query, lines }, { signal, onUpdate });
    if (signal.aborted) return;
    byId("results").replaceChildren(...matches.slice(0, MAX_SHOWN).map(matchRow));
    status.textContent = [
      `Ranked ${plural(matches.length, "line")} by cosine similarity.`,
      ...(matches.length > MAX_SHOWN ? [`These are the best ${formatCount(MAX_SHOWN)}.`] : []),
      ...(queryTruncated ? ["Only the start of the query was read."] : []),
    ].join(" ");
  } catch (error) {
    if (signal.aborted) return;
    status.textContent = "";
    alert.textContent = messageOf(error);
  }
  progress.hidden = true;
}

byId("search-form").addEventListener("submit", (event) => {
  event.preventDefault();
  void search();
});

mountModelPanel(MINILM, call, (ready) => {
  byId<HTMLButtonElement>("search").disabled = !ready;
  if (ready) return void search();
  cancel();
  status.textContent = "Load the model to start.";
});
