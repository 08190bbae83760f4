// The "One number" section.
import { init, type FloatType } from "halfmat";
import { byId, element, facts, onButtonClick, type Content } from "../lib/dom.ts";
import { formatHex, formatNumber, formatPercent, messageOf } from "../lib/format.ts";
import { encode, type Encoding } from "./encoding.ts";

const FORMATS: FloatType[] = ["float16", "bfloat16", "float32"];
const input = byId<HTMLInputElement>("number");
const alert = byId("number-error");

const formatInFull = (value: number) => (Object.is(value, -0) ? "-0" : String(value));

function parseNumber(text: string): number | undefined {
  const plain = text.trim().replaceAll("−", "-").replace(/inf(inity)?|∞/i, "Infinity");
  if (/^nan$/i.test(plain)) return NaN;
  return plain === "" || Number.isNaN(Number(plain)) ? undefined : Number(plain);
}

function bitRow({ fields }: Encoding): HTMLElement {
  const label = Object.entries(fields).map(([field, digits]) => `${field} ${[...digits].join(" ")}`).join(", ");
  const cells = Object.entries(fields).flatMap(([field, digits]) =>
    [...digits].map((digit) => element("span", { class: digit === "1" ? `${field} set` : field }, digit)),
  );
  return element("div", { class: "bits", role: "img", "aria-label": label }, ...cells);
}

function formatCard(value: number, encoding: Encoding): HTMLElement {
  const { format, bits, width, stored, outcome, error, below, above } = encoding;
  const orNone = (neighbour: number | undefined) => (neighbour === undefined ? "none" : formatInFull(neighbour));
  const entries: Record<string, Content> = {
    Bits: formatHex(bits, width),
    Error: formatNumber(error),
    "Relative error": formatPercent(error === 0 ? 0 : Math.abs(error / value)),
    "Next below": orNone(below),
    "Next above": orNone(above),
  };
  return element(
    "article",
    { id: format, class: "card stack" },
    element("header", { class: "format-heading" }, element("h3", {}, format), element("span", { class: "tag" }, outcome)),
    element("p", { class: "stored mono" }, formatInFull(stored)),
    bitRow(encoding),
    element("dl", { class: "facts mono" }, ...facts(entries)),
  );
}

function show(): void {
  const value = parseNumber(input.value);
  input.setAttribute("aria-invalid", String(value === undefined));
  byId("formats").classList.toggle("stale", value === undefined);
  // An empty field, "-" and "1e" are on their way to being numbers.
  const unfinished = /^[-+]?[\d.]*(e[-+]?)?$/i.test(input.value.trim());
  alert.textContent = value === undefined && !unfinished ? "Enter a number such as 0.1, -3e5, Infinity or NaN." : "";
  if (value === undefined) return;

  const encodings = FORMATS.map((format) => encode(value, format));
  byId("formats").replaceChildren(...encodings.map((encoding) => formatCard(value, encoding)));
  byId("number-summary").textContent = encodings.map(({ format, stored }) => `${format}: ${formatInFull(stored)}`).join("; ");
}

export async function mountNumberView(): Promise<void> {
  try {
    await init({ device: "wasm", threads: 1 });
  } catch (error) {
    alert.textContent = messageOf(error);
    return;
  }
  input.addEventListener("input", show);
  onButtonClick(byId("examples"), (button) => {
    input.value = button.textContent;
    show();
  });
  show();
}
