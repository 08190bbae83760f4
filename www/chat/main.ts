import { byId, onButtonClick, swapControls } from "../lib/dom.ts";
import { formatNumber, messageOf, plural } from "../lib/format.ts";
import { connect } from "../lib/worker-calls.ts";
import { SMOLLM2 } from "../loader/catalog.ts";
import { mountModelPanel } from "../loader/model-panel.ts";
import type { ChatMethods } from "./chat.worker.ts";
import type { Message, ReplyEnd, ReplyProgress } from "./conversation.ts";
import { addBubble, clearTranscript, setStreaming } from "./transcript.ts";

const call = connect<ChatMethods>(new Worker(new URL("./chat.worker.ts", import.meta.url), { type: "module" }));
const input = byId<HTMLTextAreaElement>("message");
const sendButton = byId<HTMLButtonElement>("send");
const stopButton = byId("stop");
const status = byId("status");
const speed = byId("speed");
const alert = byId("error");

let history: Message[] = [];
let replying: AbortController | undefined;

function setReplying(controller: AbortController | undefined): void {
  replying = controller;
  setStreaming(Boolean(replying));
  if (replying) swapControls(sendButton, stopButton);
  else swapControls(stopButton, sendButton);
}

function showSpeed({ tokens, tokensPerSecond }: ReplyProgress): void {
  const rate = tokensPerSecond === undefined ? "" : ` at ${formatNumber(tokensPerSecond)} tokens per second`;
  speed.textContent = plural(tokens, "token") + rate;
}

function notesOn({ cause, forgotten }: ReplyEnd): string[] {
  return [
    ...(cause === "stopped" ? ["Stopped."] : []),
    ...(cause === "cache-full" ? ["The reply ran out of room."] : []),
    ...(forgotten > 0 ? [`To make room, the model no longer sees the first ${plural(forgotten, "message")}.`] : []),
  ];
}

async function send(): Promise<void> {
  const question: Message = { role: "user", content: input.value.trim() };
  if (!question.content || replying || sendButton.disabled) return;
  const answer: Message = { role: "assistant", content: "" };
  const request = { messages: [...history, question], temperature: byId<HTMLInputElement>("temperature").valueAsNumber };
  const controller = new AbortController();
  setReplying(controller);
  const questionBubble = addBubble(question);
  const answerBubble = addBubble(answer);
  history.push(question, answer);
  input.value = alert.textContent = speed.textContent = "";
  status.textContent = "Replying…";

  function onUpdate(progress: ReplyProgress): void {
    answer.content = progress.text;
    answerBubble.setText(progress.text);
    showSpeed(progress);
  }

  try {
    notesOn(await call("reply", request, { signal: controller.signal, onUpdate })).forEach(answerBubble.addNote);
  } catch (error) {
    // Take the exchange back, so that the visitor can edit the message and send it again.
    history.splice(-2);
    questionBubble.remove();
    answerBubble.remove();
    input.value ||= question.content;
    alert.textContent = messageOf(error);
  }
  if (!sendButton.disabled) status.textContent = "";
  setReplying(undefined);
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  void send();
});
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  void send();
});
onButtonClick(byId("suggestions"), (button) => {
  input.value = button.textContent;
  input.focus();
  void send();
});
stopButton.addEventListener("click", () => replying?.abort());
byId("clear").addEventListener("click", () => {
  replying?.abort();
  history = [];
  clearTranscript();
  alert.textContent = speed.textContent = "";
  input.focus();
});

mountModelPanel(SMOLLM2, call, (ready) => {
  if (!ready) replying?.abort();
  sendButton.disabled = !ready;
  status.textContent = ready ? "" : "Load the model to start.";
  speed.textContent = "";
});
