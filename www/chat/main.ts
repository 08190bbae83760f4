import { byId, onButtonClick, reveal, showFailure, swapControls } from "../lib/dom.ts";
import { formatNumber, plural } from "../lib/format.ts";
import { startPage, stored } from "../lib/page.ts";
import { connect } from "../lib/worker-calls.ts";
import { CHAT_MODELS } from "../loader/catalog.ts";
import { mountModelPanel } from "../loader/model-panel.ts";
import type { ChatMethods } from "./chat.worker.ts";
import type { Message, ReplyEnd, ReplyProgress } from "./conversation.ts";
import { addBubble, clearTranscript, setStreaming } from "./transcript.ts";

const call = connect<ChatMethods>(() => new Worker(new URL("./chat.worker.ts", import.meta.url), { type: "module" }));
const input = byId<HTMLTextAreaElement>("message");
const sendButton = byId<HTMLButtonElement>("send");
const stopButton = byId("stop");
const status = byId("status");
const speed = byId("speed");
const alert = byId("error");
const temperature = byId<HTMLInputElement>("temperature");

const savedHistory = stored<Message[]>("history");
let history = savedHistory.get() ?? [];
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

function notesOn({ cause, isShortened }: ReplyEnd): string[] {
  return [
    ...(cause === "stopped" ? ["Stopped."] : []),
    ...(cause === "length" ? ["The reply ran out of room."] : []),
    ...(isShortened ? ["To make room, the model no longer sees the start of the conversation."] : []),
  ];
}

async function send(): Promise<void> {
  const question: Message = { role: "user", content: input.value.trim() };
  if (sendButton.disabled) return reveal(byId("model-buttons"));
  if (!question.content || replying) return;
  const answer: Message = { role: "assistant", content: "" };
  const request = { messages: [...history, question], temperature: temperature.valueAsNumber };
  const controller = new AbortController();
  setReplying(controller);
  const conversation = history;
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
    showFailure(alert, error);
  }
  // An exchange without an answer is taken back, so that the visitor can edit the message and send it again.
  if (!answer.content && conversation === history) {
    history.splice(-2);
    questionBubble.remove();
    answerBubble.remove();
    input.value ||= question.content;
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

const showTemperature = () => (byId("temperature-value").textContent = temperature.valueAsNumber.toFixed(1));
temperature.addEventListener("input", showTemperature);
addEventListener("pagehide", () => {
  const isUnanswered = history.at(-1)?.content === "";
  if (isUnanswered) input.value ||= history.at(-2)!.content;
  savedHistory.set(isUnanswered ? history.slice(0, -2) : history);
});

startPage();
showTemperature();
history.forEach(addBubble);
mountModelPanel(CHAT_MODELS, { "": ["As published", 2], q16: ["q16, faster", 2.03], q8: ["q8, smaller", 1.125] }, call, (ready) => {
  if (!ready) replying?.abort();
  sendButton.disabled = !ready;
  status.textContent = ready ? "" : "Load the model to start.";
  speed.textContent = "";
  if (ready) reveal(byId("composer"));
});
