import type { Info } from "halfmat";

export const formatCount = (count: number) => count.toLocaleString("en");

export const plural = (count: number, noun: string) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Three significant digits. */
export function formatNumber(value: number): string {
  const magnitude = Math.abs(value);
  const extreme = magnitude !== 0 && (magnitude < 1e-3 || magnitude >= 1e6);
  return extreme ? value.toExponential(2) : String(Number(value.toPrecision(3)));
}

/** Only all of something is 100%. */
export const formatPercent = (share: number) => `${share < 1 && share > 0.999 ? Math.floor(share * 1e4) / 100 : formatNumber(share * 100)}%`;

export function formatBytes(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${formatCount(Math.round(bytes / 1e6))} MB`;
}

export const formatHex = (bits: number, width = 16) => `0x${bits.toString(16).padStart(width / 4, "0")}`;

export function describeDevice(info: Info): string {
  if (info.device === "wasm") return `wasm, ${plural(info.threads, "thread")}`;
  return `WebGPU, ${info.shaderF16 ? "f16 shaders" : "packed halves"}`;
}
