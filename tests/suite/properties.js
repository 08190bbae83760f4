// The property tests with fixed seeds. tests/fuzz.js runs them with fresh ones.
import { checkProperty } from "./properties/run.js";

export default {
  "random programs agree with a float64 model": async ({ device }) => checkProperty("programs", 1, device === "wasm" ? 300 : 30),
  "random and damaged safetensors files": async ({ device }) => checkProperty("reader", 1, device === "wasm" ? 500 : 40),
  "random and hostile shapes": async ({ device }) => checkProperty("shapes", 1, device === "wasm" ? 2000 : 200),
};
