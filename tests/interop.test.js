// Files travel both ways between halfmat and the Python safetensors package, with the same bits.
import assert from "node:assert/strict";
import { join } from "node:path";
import { cache, output, root } from "../scripts/lib/shell.js";
import { engineTest } from "./harness/cases.js";
import { execute, temporaryFolder } from "./harness/project.js";

function ensurePython() {
  const venv = join(cache, "python");
  const python = join(venv, "bin/python");
  if (output(python, ["-c", "import safetensors, numpy, ml_dtypes"]) === undefined) {
    execute("python3", ["-m", "venv", venv]);
    execute(python, ["-m", "pip", "install", "--quiet", "safetensors", "numpy", "ml_dtypes"]);
  }
  return (...args) => execute(python, [join(root, "tests/interop.py"), ...args]);
}

engineTest("node", "safetensors files and Python", async (t, { call }) => {
  const python = ensurePython();
  const [ours, theirs] = ["ours", "theirs"].map((name) => join(temporaryFolder(name), "model.safetensors"));

  await t.test("our files open there", async () => {
    const expected = await call("scenarios/interop.js", "write", ours);
    assert.deepEqual(JSON.parse(python("describe", ours)), expected);
  });

  await t.test("its files open here", async () => {
    python("write", theirs);
    const expected = JSON.parse(python("describe", theirs));
    assert.equal(Object.keys(expected.entries).length, 15);
    assert.deepEqual(await call("scenarios/interop.js", "describe", theirs), expected);
  });
});
