// The "One number" section.
import { byId, element, facts, onButtonClick, showFailure, type Content } from "../lib/dom.ts";
import { formatHex, formatNumber, formatPercent } from "../lib/format.ts";
import { encode, type Encoding, type Format } from "./encoding.ts";
import { readNumber } from "./typed-number.ts";

const FORMATS: Format[] = ["float16", "bfloat16", "float32", "float8_e4m3fn", "float8_e5m2"];
const input = byId<HTMLInputElement>("number");
const alert = byId("number-error");

const formatInFull = (value: number) => (Object.is(value, -0) ? "-0" : String(value));

const formatError = (error: number) => (error !== 0 && Math.abs(error) < 1e-290 ? "under 1e-290" : formatNumber(error));

function bitRow({ fields }: Encoding): HTMLElement {
  const label = Object.entries(fields).map(([field, digits]) => `${field} ${[...digits].join(" ")}`).join(", ");
  const cells = Object.entries(fields).flatMap(([field, digits]) =>
    [...digits].map((digit) => element("span", { class: digit === "1" ? `${field} set` : field }, digit)),
  );
  return element("div", { class: "bits", role: "img", "aria-label": label }, ...cells);
}

function formatCard(encoding: Encoding): HTMLElement {
  const { format, bits, width, stored, outcome, error, relativeError, below, above } = encoding;
  const orNone = (neighbour: number | undefined) => (neighbour === undefined ? "none" : formatInFull(neighbour));
  const entries: Record<string, Content> = {
    Bits: formatHex(bits, width),
    Error: error === undefined ? "–" : formatError(error),
    "Relative error": relativeError === undefined ? "–" : formatPercent(relativeError),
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
  const value = readNumber(input.value);
  input.setAttribute("aria-invalid", String(value === undefined));
  byId("formats").classList.toggle("stale", value === undefined);
  // An empty field, "-" and "1e" are on their way to being numbers.
  const unfinished = readNumber(`${input.value}1`) !== undefined;
  byId("number-reading").textContent = value?.reading ? `Read as ${value.reading}.` : "";
  alert.textContent = value === undefined && !unfinished ? "Enter a number such as 0.1, -3e5, 1/3, 2^-14, Infinity or NaN." : "";
  if (value === undefined) return;

  const encodings = FORMATS.map((format) => encode(value, format));
  byId("formats").replaceChildren(...encodings.map(formatCard));
  byId("number-summary").textContent = encodings.map(({ format, stored }) => `${format}: ${formatInFull(stored)}`).join("; ");
}

export function mountNumberView(): void {
  input.addEventListener("input", show);
  onButtonClick(byId("examples"), (button) => {
    input.value = button.textContent;
    show();
  });
  try {
    show();
  } catch (error) {
    showFailure(alert, error);
  }
}
