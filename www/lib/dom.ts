// Every string here becomes a text node, so visitors' text, file contents and model output are never parsed as HTML.
import { describeFailure } from "./failure.ts";

export type Content = Node | string;

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no element #${id}.`);
  return found as T;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Content[]
): HTMLElementTagNameMap[Tag] {
  const created = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) created.setAttribute(name, value);
  created.append(...children);
  return created;
}

/** The children of a `<dl>`. */
export function facts(entries: Record<string, Content>): HTMLElement[] {
  return Object.entries(entries).map(([term, value]) => element("div", {}, element("dt", {}, term), element("dd", {}, value)));
}

/** A bar that fills `share`, from 0 to 1, of its track. */
export function bar(share: number): HTMLElement {
  const track = element("span", { class: "bar", "aria-hidden": "true" });
  track.style.setProperty("--share", String(Math.max(share, 0)));
  return track;
}

export function onButtonClick(group: HTMLElement, listener: (button: HTMLButtonElement) => void): void {
  for (const button of group.querySelectorAll("button")) button.addEventListener("click", () => listener(button));
}

/** Calls `listener` for each choice, also when it is the same as the last. */
export function onFilesPicked(input: HTMLInputElement, listener: (files: File[]) => void): void {
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])];
    input.value = "";
    if (files.length > 0) listener(files);
  });
}

/** Puts one control in another's place. Focus follows, or a keyboard user would be sent back to the top of the page. */
export function swapControls(hide: HTMLElement, show: HTMLElement): void {
  show.hidden = false;
  if (document.activeElement === hide) show.focus();
  hide.hidden = true;
}

export async function copyText(text: string, status: HTMLElement): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    status.textContent = "Copied.";
  } catch {
    status.textContent = "The browser would not copy. Select the text instead.";
  }
}

/** On a phone, what changed is often out of view. */
export function reveal(target: Element): void {
  target.scrollIntoView({ block: "nearest" });
}

export function showFailure(alert: HTMLElement, error: unknown): void {
  const { summary, detail } = describeFailure(error);
  alert.replaceChildren(summary, ...(detail ? [element("details", {}, element("summary", {}, "Details"), detail)] : []));
  reveal(alert);
}
