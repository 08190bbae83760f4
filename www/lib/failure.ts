// Failures in words for visitors. The library's own message is meant for programmers, and stays behind a disclosure.

/** A failure whose message is already meant for visitors. */
export class Notice extends Error {}

export interface Failure {
  summary: string;
  detail?: string;
}

/** The first that matches "code file: message". `$file` stands for the file at fault. */
const SUMMARIES: [RegExp, string][] = [
  [/^out-of-memory/, "There is not enough memory for this. Close other tabs, or choose something smaller."],
  [/^device-lost/, "The GPU stopped responding. Try again, or choose the CPU."],
  [/^load-failed .*init:/, "A part of this page did not download. Check your connection, and try again."],
  [/^unsupported .*init: .*webgpu/, "This browser has no GPU that the page can use. Choose Auto or CPU."],
  [/^unsupported .*init:/, "This browser is too old for this page, or has WebAssembly turned off."],
  [/^load-failed .*(status 40[13]|has no model)/, "That model does not exist, or is not public. Check its name."],
  [/^load-failed .*no such file/, "$file is missing. The model needs all of its files together."],
  [/^load-failed .*stalled/, "The download of $file stalled. Try again to go on from where it stopped."],
  [/^load-failed/, "$file could not be fetched. Check your connection, and try again."],
  [/^invalid-file .*LFS/, "$file is only a Git LFS pointer to the real file. Download the file itself."],
  [/^invalid-file/, "$file is damaged, or is another kind of file."],
  [/^unsupported .*does not belong/, "$file belongs to another model."],
  [/^unsupported .*chat template/, "This model was not made for chat. Try its instruction-tuned version."],
  [/^unsupported/, "$file describes something that this page cannot run."],
  [/^overflow/, "$file has values that are too large for the chosen type."],
];

export function describeFailure(error: unknown): Failure {
  if (error instanceof Notice) return { summary: error.message, detail: error.cause as string | undefined };
  const { code, message = String(error), file = "The model" } = Object(error) as { code?: string; message?: string; file?: string };
  const summary = SUMMARIES.find(([pattern]) => pattern.test(`${code} ${message}`))?.[1] ?? "Something went wrong. Try again.";
  return { summary: summary.replace("$file", () => file), detail: message };
}
