// The worker pool: the same bits however work is split, and one thread where it cannot start.
import assert from "node:assert/strict";
import { availableParallelism } from "node:os";
import { test } from "node:test";
import { engineTest, runScenarios } from "./harness/cases.js";
import { withEngine } from "./harness/engine.js";
import { casesProject, execute } from "./harness/project.js";

const WORKLOAD = "scenarios/workload.js";
const TOO_MANY = Math.min(4 * availableParallelism(), 32);

let reference;
const deterministicHashes = () =>
  (reference ??= withEngine("node", async ({ call }) => (await call(WORKLOAD, "fingerprint", { deterministic: true, threads: 1 })).hashes));

for (const name of ["node", "chromium", "webkit", "firefox"]) {
  engineTest(name, "threads", async (t, engine) => {
    const fresh = async (...call) => (await engine.reset(), engine.call(WORKLOAD, ...call));
    const { hashes, threads } = await fresh("fingerprint", { threads: 1 });
    assert.equal(threads, 1);
    assert.ok(Object.keys(hashes).length > 50);

    for (const threads of [2, 3, TOO_MANY]) {
      await t.test(`${threads} threads give the bits of one`, async () => {
        assert.deepEqual(await fresh("fingerprint", { threads }), { threads, deterministic: false, hashes });
      });
    }
    await t.test("threads start from a worker", async () => {
      assert.deepEqual(await fresh("fingerprintInWorker"), { threads: 2, deterministic: false, hashes });
    });
    await t.test("deterministic gives the bits that Node gives, from the first init or a later one", async () => {
      const expected = { threads: 2, deterministic: true, hashes: await deterministicHashes() };
      assert.deepEqual(await fresh("fingerprint", { deterministic: true, threads: 2 }), expected);
      assert.deepEqual(await fresh("fingerprint", { threads: 2 }, { deterministic: true }), expected);
    });
    await t.test("many short jobs on more threads than cores", async () => {
      assert.deepEqual(await fresh("stress", { threads: TOO_MANY }, 400), { threads: TOO_MANY, wrong: 0 });
    });
    await runScenarios(t, engine, "scenarios/traps.js");
    if (name === "chromium" || name === "webkit") await runScenarios(t, engine, "scenarios/thread-faults.js");
  });
}

engineTest("chromium", "a page that is not isolated", (t, engine) => runScenarios(t, engine, "scenarios/one-thread.js", { isolated: false }), { headers: {} });
engineTest("webkit-unshared", "shared memory cannot be posted", (t, engine) => runScenarios(t, engine, "scenarios/one-thread.js", { isolated: true }));

test("Node exits by itself once the work is done, and not before", () => {
  const script = `import { stress } from "./tests/${WORKLOAD}"; console.log(JSON.stringify(await stress({ threads: 3 }, 20)));`;
  const output = execute(process.execPath, ["--input-type=module", "--eval", script], { cwd: casesProject(), timeout: 60_000 });
  assert.deepEqual(JSON.parse(output), { threads: 3, wrong: 0 });
});
