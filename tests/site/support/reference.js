// What PyTorch computes with the two models.
import { readFileSync } from "node:fs";

const casesOf = (name) => JSON.parse(readFileSync(new URL(`../../reference/${name}.json`, import.meta.url), "utf8")).cases;

export const SMOLLM2_CASES = casesOf("smollm2");
export const MINILM_CASES = casesOf("minilm");
