import type { Device } from "halfmat";
import { byId, copyText, element, swapControls } from "../lib/dom.ts";
import { messageOf } from "../lib/format.ts";
import { connect } from "../lib/worker-calls.ts";
import type { BenchmarkMethods, Timing } from "./benchmark.worker.ts";
import { DEVICE_NAMES, toCharts, toMarkdown } from "./results.ts";

const call = connect<BenchmarkMethods>(new Worker(new URL("./benchmark.worker.ts", import.meta.url), { type: "module" }));
const runButton = byId("run");
const stopButton = byId("stop");
const status = byId("status");

let running: AbortController | undefined;
let devices: string[] = [];
let timings: Timing[] = [];

function show(): void {
  byId("charts").replaceChildren(...toCharts(timings));
  byId("report-text").textContent = toMarkdown(devices, timings);
  byId("report").hidden = byId<HTMLButtonElement>("copy").disabled = timings.length === 0;
}

function addDevice(device: Device, description: string): void {
  const line = `${DEVICE_NAMES[device]}: ${description}`;
  devices.push(line);
  byId("devices").append(element("li", { class: device }, line));
}

function addTiming(timing: Timing): void {
  timings.push(timing);
  show();
}

async function measure(device: Device, signal: AbortSignal): Promise<void> {
  status.textContent = `Timing the ${DEVICE_NAMES[device]}…`;
  try {
    addDevice(device, await call("describe", device));
  } catch (error) {
    return addDevice(device, `not available. ${messageOf(error)}`);
  }
  await call("measure", device, { signal, onUpdate: addTiming });
}

async function run(): Promise<void> {
  const { signal } = (running = new AbortController());
  devices = [];
  timings = [];
  byId("devices").textContent = byId("error").textContent = "";
  show();
  swapControls(runButton, stopButton);
  try {
    await measure("wasm", signal);
    await measure("webgpu", signal);
    status.textContent = "Finished.";
  } catch (error) {
    status.textContent = "Stopped.";
    if (!signal.aborted) byId("error").textContent = messageOf(error);
  }
  show();
  swapControls(stopButton, runButton);
}

runButton.addEventListener("click", run);
stopButton.addEventListener("click", () => running?.abort());
byId("copy").addEventListener("click", () => copyText(toMarkdown(devices, timings), status));
show();
