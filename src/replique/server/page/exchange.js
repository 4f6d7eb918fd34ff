// One message with its reply, and what can be done about the reply.

import { ask, bubble, link, make, shown } from "./common.js";
import { call } from "./server.js";
import { why } from "./why.js";

const remark = (className, ...parts) => make("div", { className: `remark ${className}` }, ...parts);

export function draw(exchange, actions) {
  const { text, isCut, state, answer, speaker, error } = exchange;
  const node = make("div", { className: `exchange ${state}` }, bubble("mine", isCut ? `…${text}` : text));
  if (isCut) node.append(remark("right", "Only the end was sent, which is the part that a model reads."));
  if (state === "waiting") node.append(Object.assign(bubble("theirs", "• • •"), { role: "img", ariaLabel: "Waiting for the reply" }));
  if (state === "failed") node.append(remark("right", `Not delivered. ${error}`, link("Send again", actions.again)));
  if (state !== "answered") return node;

  const reasons = make("div", { className: "card why", hidden: true });
  const toggle = Object.assign(link("Why this reply?", () => {
    if (!reasons.children.length) reasons.append(...why(answer));
    toggle.ariaExpanded = !(reasons.hidden = !reasons.hidden);
    reasons.scrollIntoView({ block: "nearest" });
  }), { ariaExpanded: false });
  const changing = (change) => shown(async () => {
    const { changeable } = await call("GET", `/api/models/${encodeURIComponent(actions.model())}`);
    (changeable ? change : refuse)(exchange, actions);
  });
  const name = make("bdi", { className: "author" }, speaker ? `${answer.model}, as ${speaker}` : answer.model);
  const tools = remark("", name, toggle, link("Correct", changing(correct)), link("Block", changing(block)));
  node.append(bubble("theirs", answer.reply), tools, reasons);
  return node;
}

function correct({ text, answer }, actions) {
  const note = "It will give this reply to that message, and to others that mean the same.";
  ask({ title: "What should it have said?", note, text: answer.reply.replaceAll("\n", " "), button: "Teach it" }, async (reply) => {
    await call("POST", "/api/teach", { model: actions.model(), text, reply });
    const why = { origin: "You corrected it.", reason: `It had said “${answer.reply}”.` };
    actions.replace({ model: answer.model, reply, why, candidates: [] });
  });
}

function block({ answer }, actions) {
  const note = "It will drop every reply that holds these words, for good. Shorten them to block a word or a name. "
    + "Its files may still give them away: to be rid of them, teach a new model and keep them out.";
  ask({ title: "What must it never say?", note, text: answer.reply.replaceAll("\n", " "), button: "Block it" }, async (text) => {
    await call("POST", "/api/forget", { model: actions.model(), text });
    actions.again();
  });
}

function refuse({ answer }) {
  const note = "Only a model of your own can be corrected, on a server that allows teaching.";
  ask({ title: `“${answer.model}” cannot be changed`, note, button: "Teach my own" }, async () => (location.hash = "#teach"));
}
