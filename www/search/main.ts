import { bar, byId, element, reveal, showFailure, swapControls } from "../lib/dom.ts";
import { formatCount, plural } from "../lib/format.ts";
import { startPage } from "../lib/page.ts";
import { connect } from "../lib/worker-calls.ts";
import { SEARCH_MODELS } from "../loader/catalog.ts";
import { mountModelPanel } from "../loader/model-panel.ts";
import type { Coverage, LineProgress, Match } from "./ranker.ts";
import type { SearchMethods } from "./search.worker.ts";

const MAX_SHOWN = 100;
/** Longer lines are shown cut, with a button for the rest. */
const PREVIEW_CHARACTERS = 200;
const LINE_NOTES: Partial<Record<Coverage, string>> = {
  start: "A long line: only its start was read.",
  some: "This model cannot read some of this line.",
  none: "This model cannot read this line. For other languages, choose the multilingual one.",
};
const QUERY_NOTES: Partial<Record<Coverage, string>> = {
  start: "Only the start of the query was read.",
  some: "This model cannot read some of the query.",
};

const call = connect<SearchMethods>(() => new Worker(new URL("./search.worker.ts", import.meta.url), { type: "module" }));
const searchButton = byId<HTMLButtonElement>("search");
const stopButton = byId("stop");
const progress = byId<HTMLProgressElement>("progress");
const results = byId("results");
const status = byId("status");
const alert = byId("error");

let searching: AbortController | undefined;

function matchRow({ line, score, coverage }: Match): HTMLElement {
  const [label, note] = [element("span", { class: "label", dir: "auto" }, line), LINE_NOTES[coverage]];
  const row = element("li", {}, label, bar(score ?? 0), element("span", { class: "value" }, score?.toFixed(3) ?? "–"));
  if (note) row.append(element("span", { class: "hint note" }, note));
  if (line.length > PREVIEW_CHARACTERS) {
    const toggle = element("button", { type: "button", class: "quiet more" }, "Show all");
    label.classList.add("cut");
    toggle.addEventListener("click", () => (toggle.textContent = label.classList.toggle("cut") ? "Show all" : "Show less"));
    row.append(toggle);
  }
  return row;
}

function showProgress({ read, total }: LineProgress): void {
  progress.value = read / total;
  status.textContent = `Read ${formatCount(read)} of ${plural(total, "line")}…`;
}

/** Ends any search. Unless it is `current`, the ranking on show no longer answers what is typed. */
function finish(message: string, current = false): void {
  searching?.abort();
  searching = undefined;
  progress.hidden = true;
  swapControls(stopButton, searchButton);
  results.classList.toggle("stale", !current);
  alert.textContent = "";
  status.textContent = message;
}

async function search(): Promise<void> {
  const query = byId<HTMLInputElement>("query").value.trim();
  const lines = byId<HTMLTextAreaElement>("lines").value.split("\n").map((line) => line.trim()).filter(Boolean);
  if (!query || lines.length === 0) {
    finish("Enter some lines, and something to look for.");
    return results.replaceChildren();
  }

  finish("Searching…");
  const { signal } = (searching = new AbortController());
  swapControls(searchButton, stopButton);
  Object.assign(progress, { hidden: false, value: 0 });
  reveal(status);
  try {
    const { matches, queryCoverage } = await call("rank", { query, lines }, { signal, onUpdate: (update) => signal.aborted || showProgress(update) });
    if (signal.aborted) return;
    results.replaceChildren(...matches.slice(0, MAX_SHOWN).map(matchRow));
    const shown = matches.length > MAX_SHOWN && `These are the best ${formatCount(MAX_SHOWN)}.`;
    finish([`Ranked ${plural(matches.length, "line")} by cosine similarity.`, shown, QUERY_NOTES[queryCoverage]].filter(Boolean).join(" "), true);
    reveal(results.children[Math.min(2, results.children.length - 1)]!);
  } catch (error) {
    if (signal.aborted) return;
    finish("");
    results.replaceChildren();
    showFailure(alert, error);
  }
}

startPage();
byId("search-form").addEventListener("submit", (event) => {
  event.preventDefault();
  void search();
});
byId("search-form").addEventListener("input", () => searchButton.disabled || finish("The text has changed. Search again to rank it."));
stopButton.addEventListener("click", () => finish("Stopped. The next search goes on from here."));

mountModelPanel(SEARCH_MODELS, { float16: ["float16", 2], q16: ["q16, faster", 2.03], q8: ["q8, smaller", 1.125] }, call, (ready) => {
  searchButton.disabled = !ready;
  if (ready) void search();
  else finish("Load the model to start.");
});
