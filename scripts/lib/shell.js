// Running programs from the project's scripts.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** Outside the checkout, so that a second clone or an install from git reuses what is in it. */
export const cache =
  process.env.HALFMAT_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "halfmat");

/** While `npm pack` or `npm install` builds the package, stdout is theirs. */
const STDOUT = process.env.npm_lifecycle_event === "prepare" ? 2 : 1;

/** @typedef {{ cwd?: string, env?: Record<string, string> }} RunOptions */

/**
 * Runs a program to its end and throws if it fails.
 * @param {string} program @param {string[]} args @param {RunOptions} [options]
 */
export function run(program, args, { cwd = root, env } = {}) {
  const { status, error } = spawnSync(program, args, { cwd, env: { ...process.env, ...env }, stdio: ["ignore", STDOUT, 2] });
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} failed`, { cause: error });
}

/**
 * What a program prints, or undefined if it is missing or fails.
 * @param {string} program @param {string[]} args @param {RunOptions} [options]
 */
export function output(program, args, { cwd = root, env } = {}) {
  const { status, stdout } = spawnSync(program, args, { cwd, env: { ...process.env, ...env }, encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}

/** The full path of the first of these programs that is on PATH. @param {...string} names */
export function which(...names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
}

/** @param {string} folder */
export function prependToPath(folder) {
  process.env.PATH = `${folder}${delimiter}${process.env.PATH}`;
}
