import type { Device } from "halfmat";
import { byId, copyText, element, showFailure, swapControls } from "../lib/dom.ts";
import { describeFailure } from "../lib/failure.ts";
import { plural } from "../lib/format.ts";
import { startPage } from "../lib/page.ts";
import { connect } from "../lib/worker-calls.ts";
import type { BenchmarkMethods, Timing } from "./benchmark.worker.ts";
import { DEVICE_NAMES, toCharts, toMarkdown } from "./results.ts";

const call = connect<BenchmarkMethods>(() => new Worker(new URL("./benchmark.worker.ts", import.meta.url), { type: "module" }));
const runButton = byId("run");
const stopButton = byId("stop");
const status = byId("status");

let running: AbortController | undefined;
let devices: string[] = [];
let timings: Timing[] = [];
let outcome = "";

const markdown = () => toMarkdown([...devices, outcome], timings);

function show(): void {
  byId("charts").replaceChildren(...toCharts(timings));
  byId("report-text").textContent = markdown();
  byId("report").hidden = byId<HTMLButtonElement>("copy").disabled = devices.length === 0;
}

function addDevice(device: Device, summary: string, detail = ""): void {
  const line = `${DEVICE_NAMES[device]}: ${summary}`;
  devices.push(`${line}. ${detail}`);
  byId("devices").append(element("li", { class: device }, line));
}

function addTiming(timing: Timing): void {
  timings.push(timing);
  show();
}

async function measure(device: Device, signal: AbortSignal): Promise<void> {
  status.textContent = `Timing the ${DEVICE_NAMES[device]}…`;
  try {
    const { summary, detail } = await call("describe", device);
    addDevice(device, summary, detail);
  } catch (error) {
    if (device === "wasm") throw error;
    return addDevice(device, "not available", describeFailure(error).detail);
  }
  await call("measure", device, { signal, onUpdate: addTiming });
}

async function run(): Promise<void> {
  const { signal } = (running = new AbortController());
  devices = [];
  timings = [];
  outcome = "A partial run: it was still going.";
  byId("devices").textContent = byId("error").textContent = "";
  show();
  swapControls(runButton, stopButton);
  try {
    await measure("wasm", signal);
    await measure("webgpu", signal);
    const failures = timings.filter(({ failure }) => failure).length;
    const verdict = timings.some(({ device }) => device === "webgpu") ? " The GPU's results match the CPU's." : "";
    outcome = failures > 0 ? `Finished, with ${plural(failures, "failure")}. The results as text say why.` : `Finished.${verdict}`;
  } catch (error) {
    outcome = `${signal.aborted ? "Stopped" : "Failed"}, so the run is partial.`;
    if (!signal.aborted) showFailure(byId("error"), error);
  }
  status.textContent = outcome;
  show();
  swapControls(stopButton, runButton);
}

startPage();
runButton.addEventListener("click", run);
stopButton.addEventListener("click", () => running?.abort());
byId("copy").addEventListener("click", () => copyText(markdown(), status));
show();
