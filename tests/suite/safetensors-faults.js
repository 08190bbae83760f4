// Files that are not what they claim to be.
import { casesFor } from "./kit/assert.js";
import { expectRefused, hexOf, randomEntry, rawFile, streamOf, writeFile } from "./kit/files.js";
import { seeded } from "./kit/random.js";
import { expectWorking } from "./kit/tensors.js";

const entry = (shape, offsets, dtype = "F32") => ({ dtype, shape, data_offsets: offsets });
const withBody = (header, length = 8) => rawFile(header, new Uint8Array(length));
const text = (string) => new TextEncoder().encode(string);
const twoEntries = () => writeFile(["a", "b"].map((name) => randomEntry(seeded(100), name, "F16", [600])));

const LIES = {
  "an empty file": new Uint8Array(0),
  "a header longer than the file": rawFile({}, [], 1000),
  "a header of no length": rawFile(""),
  "a header length of 2⁶⁴ − 1": rawFile({}, [], 2n ** 64n - 1n),
  "a header length that wraps at 32 bits": rawFile({}, [], 2 ** 32 + 2),
  "a header that is not JSON": rawFile("{ not json"),
  "a header that is not UTF-8": withBody({ a: entry([2], [0, 8]) }).fill(0xff, 10, 11),
  "a header that is an array": rawFile("[]"),
  "a header that is null": rawFile("null"),
  "a deeply nested header": rawFile(`{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`),
  "an entry that is null": withBody({ a: null }),
  "an entry without offsets": withBody({ a: { dtype: "F32", shape: [2] } }),
  "offsets past the end": withBody({ a: entry([4], [0, 16]) }),
  "offsets that run backwards": withBody({ a: entry([2], [8, 0]) }),
  "a negative offset": withBody({ a: entry([2], [-8, 0]) }),
  "three offsets": withBody({ a: entry([2], [0, 8, 8]) }),
  "offsets that are strings": withBody({ a: entry([2], ["0", "8"]) }),
  "entries that overlap": withBody({ a: entry([2], [0, 8]), b: entry([1], [4, 8]) }),
  "entries with the same offsets": withBody({ a: entry([2], [0, 8]), b: entry([2], [0, 8]) }),
  "a hole between entries": withBody({ a: entry([1], [0, 4]), b: entry([1], [8, 12]) }, 12),
  "bytes after the last entry": withBody({ a: entry([1], [0, 4]) }),
  "a shape that disagrees with the offsets": withBody({ a: entry([3], [0, 8]) }),
  "negative sizes": withBody({ a: entry([-1, -2], [0, 8]) }),
  "fractional sizes": withBody({ a: entry([0.5, 4], [0, 8]) }),
  "a size that wraps at 32 bits": withBody({ a: entry([2 ** 32 + 2], [0, 8]) }),
  "sizes whose product wraps at 64 bits": withBody({ a: entry([2 ** 32, 2 ** 32], [0, 0]) }, 0),
  "a dtype that is a property of every object": withBody({ a: entry([2], [0, 8], "constructor") }),
  "metadata that is not text": rawFile({ __metadata__: { step: 1 } }),
};

export default {
  ...casesFor(Object.entries(LIES), ([name]) => name, ([, file]) => async () => {
    for (const source of [file, streamOf(file, () => 4096)]) await expectRefused(source, undefined, "invalid-file", "loadSafetensors");
    expectWorking();
  }),

  async "a header over 100 MB is refused before it is read"() {
    const stalls = streamOf(rawFile(`{${" ".repeat(1000)}`, [], 100_000_001), () => 64, () => new Promise(() => {}));
    await expectRefused(stalls, undefined, "invalid-file", "100");
  },

  async "an entry with more than eight axes is the file's fault, not the caller's"() {
    await expectRefused(withBody({ deep: entry(Array(9).fill(1), [0, 4]) }, 4), undefined, ["unsupported", "invalid-file"], "deep");
  },

  async "a Git LFS pointer is named as one"() {
    const pointer = text(`version https://git-lfs.github.com/spec/v1\noid sha256:${"0".repeat(64)}\nsize 269060552\n`);
    for (const source of [pointer, streamOf(pointer, () => 1)]) await expectRefused(source, undefined, "invalid-file", "LFS");
  },

  async "an HTML page is named as one"() {
    for (const page of ["<!DOCTYPE html><title>404</title>", "<html><body>Sign in</body></html>", "\n  <!doctype html>\n<html></html>"]) {
      await expectRefused(new Response(page), undefined, "invalid-file", "HTML");
    }
  },

  async "a file that is cut off is named as one"() {
    const file = twoEntries();
    for (const length of [5, 30, file.length - 1300, file.length - 1200, file.length - 1]) {
      for (const source of [file.slice(0, length), streamOf(file.slice(0, length), () => 500)]) await expectRefused(source, undefined, "invalid-file", /cut|truncat/i);
    }
  },

  async "a download that fails or breaks off"({ origin }) {
    const file = twoEntries();
    await expectRefused(`${origin}/missing.safetensors`, undefined, "load-failed", "404");
    await expectRefused(new Response("busy", { status: 503 }), undefined, "load-failed", "503");
    await expectRefused(`${origin}/fixture?cut=2000&hex=${hexOf(file)}`, undefined, ["load-failed", "invalid-file"], "loadSafetensors");
    await expectRefused(streamOf(file.subarray(0, 2000), () => 500, (controller) => controller.error(new Error("link down"))), undefined, "load-failed", "link down");
  },

  async "a source that was read before, or does not hold bytes"() {
    const used = new Response(twoEntries());
    await used.arrayBuffer();
    const locked = streamOf(twoEntries(), () => 500);
    locked.getReader();
    const strings = new ReadableStream({ pull: (controller) => controller.enqueue("text") });
    for (const source of [used, locked, strings]) await expectRefused(source, undefined, ["invalid-argument", "load-failed"], "loadSafetensors");
  },
};
