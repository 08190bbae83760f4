// Reports the cases of a module that runs inside an engine as subtests.
// HALFMAT_ENGINES (names, with commas between) and HALFMAT_FILTER (a regular expression over "topic: case") pick a slice.
import { basename } from "node:path";
import { test } from "node:test";
import { withEngine } from "./engine.js";

const RUNNER = "suite/kit/runner.js";
const engines = process.env.HALFMAT_ENGINES?.split(",");
const filter = new RegExp(process.env.HALFMAT_FILTER ?? "");
export const THOROUGH = process.env.HALFMAT_THOROUGH === "1";

/** A test that has an engine to itself, shown as skipped if HALFMAT_ENGINES leaves the engine out. */
export function engineTest(name, title, body, options) {
  const skip = engines && !engines.includes(name) && "not in HALFMAT_ENGINES";
  return test(`${name}: ${title}`, { skip }, (t) => withEngine(name, (engine) => body(t, engine), options));
}

async function report(t, engine, module, run) {
  for (const name of await engine.call(RUNNER, "list", module)) {
    const title = `${basename(module, ".js")}: ${name}`;
    if (!filter.test(title)) continue;
    await t.test(title, async (subtest) => {
      const note = await run(name);
      if (note) subtest.diagnostic(note);
    });
  }
}

/** Runs cases one after another on a started library. After a failure, `restart` keeps it from spoiling the rest. */
export function runCases(t, engine, module, context, restart) {
  return report(t, engine, module, (name) =>
    engine.call(RUNNER, "runCase", module, name, { ...context, origin: engine.origin }).catch(async (error) => {
      await restart();
      throw error;
    }),
  );
}

/** Runs each case in a new page or process, where it calls `init` itself. */
export function runScenarios(t, engine, module, context = {}) {
  return report(t, engine, module, async (name) => {
    await engine.reset();
    return engine.call(RUNNER, "runScenario", module, name, { ...context, origin: engine.origin });
  });
}
