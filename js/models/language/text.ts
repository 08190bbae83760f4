// Between text and tokens: chat templates, and decoding a token at a time.
import { Template } from "@huggingface/jinja";
import type { Checkpoint } from "../checkpoint.js";
import { isRecord, messageOf, refuse } from "../errors.js";
import type { Settings } from "../settings.js";
import type { Tokenizer } from "../tokenizer.js";

export interface ChatMessage {
  role: string;
  content: string;
}

export type ChatTemplate = (messages: readonly ChatMessage[], continuesLast: boolean) => string;

/** Shows where a message ends in a template's output, before the tokens that would close it. */
const END_MARK = "END_OF_THE_LAST_MESSAGE";

/** Any text is valid Jinja, an error page too. */
function checkTemplate(text: string): string {
  if (!/\{[{%][^}]*\bmessages\b/.test(text) || /^\s*<(!doctype|html)/i.test(text)) throw new Error(`it starts with ${JSON.stringify(text.slice(0, 40))}, and is no chat template`);
  return text;
}

/** Nothing for a model that is not made for chat. */
export async function loadChatTemplate(checkpoint: Checkpoint, { values }: Settings): Promise<ChatTemplate | undefined> {
  const listed = Array.isArray(values.chat_template) ? values.chat_template.find(({ name }) => name === "default")?.template : values.chat_template;
  const text: unknown = (await checkpoint.text("chat_template.jinja", checkTemplate)) ?? listed;
  if (typeof text !== "string") return undefined;
  const special = Object.entries(values).filter(([key]) => key.endsWith("_token")).map(([key, token]) => [key, isRecord(token) ? token.content : token]);
  let template: Template | undefined;
  const render = (messages: readonly ChatMessage[], opensReply: boolean) =>
    (template ??= new Template(text)).render({ ...Object.fromEntries(special), messages, add_generation_prompt: opensReply });
  return (messages, continuesLast) => {
    try {
      if (!continuesLast) return render(messages, true);
      const last = messages[messages.length - 1];
      const whole = render([...messages.slice(0, -1), { ...last, content: `${last.content}${END_MARK} ` }], false);
      const end = whole.lastIndexOf(END_MARK);
      if (end < 0) throw new Error("it leaves the last one out");
      // A template that trims the space after the mark would have trimmed the message too.
      return whole[end + END_MARK.length] === " " ? whole.slice(0, end) : whole.slice(0, end).trimEnd();
    } catch (cause) {
      refuse("invalid-argument", `the model's chat template refuses these messages (${messageOf(cause)}); correct them, or pass text`, { cause });
    }
  };
}

/**
 * Returns a function from each new token to the text that it completes. A token may end within a character, and its
 * spacing depends on those before it, so each is decoded together with the ones last shown, at first with `context`.
 */
export function createDetokenizer(tokenizer: Tokenizer, context: readonly number[]): (id: number) => string {
  const decode = (ids: number[]) => (ids.length === 0 ? "" : tokenizer.decode(ids, { skip_special_tokens: true, clean_up_tokenization_spaces: false }));
  let [shown, held] = [[...context], [] as number[]];
  return (id) => {
    // The rows that pad an embedding table have no text.
    if (tokenizer.id_to_token(id) !== undefined) held.push(id);
    const [before, after] = [decode(shown), decode([...shown, ...held])];
    if (after.length <= before.length || after.endsWith("\uFFFD")) return "";
    [shown, held] = [held, []];
    return after.slice(before.length);
  };
}
