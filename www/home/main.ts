import { init, type Info } from "halfmat";
import { chosenDevice, deviceSwitch, showChosenDevice, type DeviceChoice } from "../lib/device-switch.ts";
import { byId, copyText, element, facts, showFailure } from "../lib/dom.ts";
import { describeDevice, formatHex, formatNumber } from "../lib/format.ts";
import { startPage } from "../lib/page.ts";
import { checkCast, checkProduct } from "./checks.ts";

let runningOn: DeviceChoice = "auto";

function showDevice(info: Info): void {
  byId("device").textContent = describeDevice(info);
  byId("reason").textContent = info.reason;
  const entries = { "Faster half type": info.halfType, "Relaxed SIMD": info.relaxedSimd ? "yes" : "no" };
  byId("device-facts").replaceChildren(...facts(entries));
}

function showVerdict(id: string, passed: boolean, praise: string): void {
  const verdict = element("span", { class: passed ? "passed" : "failed" }, passed ? praise : "Wrong answer");
  byId(id).replaceChildren(verdict);
}

async function showCast(): Promise<void> {
  const { rows, passed } = await checkCast();
  const cell = (text: string) => element("td", {}, text);
  showVerdict("cast-verdict", passed, "Every bit right");
  byId("cast-rows").replaceChildren(
    ...rows.map(({ label, bits }) => element("tr", {}, cell(label), ...bits.map((pattern) => cell(formatHex(pattern))))),
  );
}

async function showProduct(): Promise<void> {
  const { shape, largestError, allowedError, passed } = await checkProduct();
  showVerdict("product-verdict", passed, "Within the bound");
  byId("product-facts").replaceChildren(
    ...facts({
      Shape: shape.join(" × "),
      Types: "float32 × bfloat16",
      "Largest error": formatNumber(largestError),
      "float32 bound": formatNumber(allowedError),
    }),
  );
}

async function run(): Promise<void> {
  const device = chosenDevice();
  byId("error").textContent = "";
  byId("retry").hidden = true;
  try {
    showDevice(await init({ device }));
    runningOn = device;
    for (const id of ["cast-verdict", "product-verdict"]) byId(id).textContent = "Checking…";
    await Promise.all([showCast(), showProduct()]);
  } catch (error) {
    showFailure(byId("error"), error);
    byId("retry").hidden = false;
    for (const headline of document.querySelectorAll("[aria-live] .headline")) if (headline.textContent.endsWith("…")) headline.textContent = "Did not start";
    showChosenDevice(runningOn);
  }
}

startPage();
byId("retry").addEventListener("click", run);
deviceSwitch.addEventListener("change", run);
byId("copy-install").addEventListener("click", () => copyText(byId("install").textContent, byId("copy-status")));
void run();
