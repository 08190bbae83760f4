// The property tests with fixed seeds. tests/fuzz.js runs them with fresh ones.
import { checkProperty } from "./properties/run.js";

export default {
  "random programs agree with a float64 model": async ({ thorough }) => checkProperty("programs", 1, thorough ? 300 : 8),
  "random and damaged safetensors files": async ({ thorough }) => checkProperty("reader", 1, thorough ? 500 : 20),
  "random and hostile shapes": async ({ thorough }) => checkProperty("shapes", 1, thorough ? 2000 : 100),
};
