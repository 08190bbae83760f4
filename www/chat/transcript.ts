// The messages on screen.
import { byId, element } from "../lib/dom.ts";
import type { Message } from "./conversation.ts";

const SPEAKERS = { user: "You", assistant: "Model" };
/** A fence has a line to itself, with the name of its language. */
const CODE_FENCE = /\n*^ *```[^`\n]*$\n*/m;
const transcript = byId("transcript");

/** Follows the text as it grows, unless the visitor has scrolled up to read. */
function keepingAtEnd(change: () => void): void {
  const atEnd = transcript.scrollHeight - transcript.scrollTop - transcript.clientHeight < 40;
  change();
  if (atEnd) transcript.scrollTop = transcript.scrollHeight;
}

function paragraphsAndCode(text: string): HTMLElement[] {
  return text.split(CODE_FENCE).flatMap((part, index) => (part ? [element(index % 2 ? "pre" : "p", { dir: "auto" }, part)] : []));
}

export function addBubble({ role, content }: Message) {
  const body = element("div", { class: "body" }, ...(role === "user" ? [element("p", { dir: "auto" }, content)] : paragraphsAndCode(content)));
  const bubble = element("article", { class: `bubble ${role}` }, element("h2", { class: "eyebrow" }, SPEAKERS[role]), body);
  transcript.append(bubble);
  transcript.scrollTop = transcript.scrollHeight;
  return {
    setText: (text: string) => keepingAtEnd(() => body.replaceChildren(...paragraphsAndCode(text))),
    addNote: (note: string) => keepingAtEnd(() => bubble.append(element("p", { class: "hint note" }, note))),
    remove: () => bubble.remove(),
  };
}

/** A busy log is read out once, when it is complete, rather than at every token. */
export function setStreaming(streaming: boolean): void {
  transcript.setAttribute("aria-busy", String(streaming));
}

export function clearTranscript(): void {
  transcript.replaceChildren();
}
