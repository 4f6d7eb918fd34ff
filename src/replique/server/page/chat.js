// The conversation, which lasts as long as its tab.

import { $, faint, fill, make, shown, tell } from "./common.js";
import { draw } from "./exchange.js";
import { call } from "./server.js";

const KEPT = 100; // exchanges: it reads the last few, and needs the rest so as not to repeat itself
const LONGEST = 8000; // characters of a message, more than any model reads
let chat = JSON.parse(sessionStorage.chat ?? "null") ?? { exchanges: [] };
let queue = Promise.resolve(); // a chat's messages are answered in the order they were sent
let suggesting; // the last request for suggestions: only its answer is wanted
const nodes = new WeakMap();

const end = (text, length) => [...text.slice(-2 * length)].slice(-length).join("");
const voice = () => ({ model: chat.model, speaker: chat.speaker || null });
const scroll = () => ($("#log").scrollTop = $("#log").scrollHeight);

function save() {
  const older = chat.exchanges.slice(-KEPT, -5).map((one) => ({ ...one, answer: { ...one.answer, attention: null } })); // it is large
  sessionStorage.chat = JSON.stringify({ ...chat, exchanges: [...older, ...chat.exchanges.slice(-5)] });
}

function turns(exchanges) {
  const answered = exchanges.filter(({ state }) => state === "answered").slice(-KEPT);
  return answered.flatMap(({ text, answer }) => [end(text, 1000), answer.reply]);
}

export async function listModels(chosen) {
  const names = await call("GET", "/api/models");
  chosen ??= chat.model; // as it is now: the user may have changed it meanwhile
  fill($("#model"), names.map((name) => [name, name]));
  if (chosen && !names.includes(chosen)) tell(`“${chosen}” is no longer there.`);
  await chooseModel(names.includes(chosen) ? chosen : names[0]);
}

export function followRenaming(was, name) {
  if (chat.model === was) (chat.model = name), save();
}

async function chooseModel(name) {
  $("#model").value = name;
  chat.model ??= name;
  if (name !== chat.model) begin({ model: name });
  welcome();
  const about = await call("GET", `/api/models/${encodeURIComponent(name)}`);
  if (name !== chat.model) return;
  fill($("#strategy"), about.strategies.map((one) => [one, about.titles[one]]));
  fill($("#speaker"), [["", "Its own voice"], ...about.speakers.map((one) => [one, one])]);
  chat.strategy = $("#strategy").value = about.strategies.includes(chat.strategy) ? chat.strategy : about.strategies[0];
  chat.speaker = $("#speaker").value = about.speakers.includes(chat.speaker) ? chat.speaker : "";
  $("#speaker").parentElement.hidden = !about.speakers.length;
  save();
  if (!$("#suggestions").children.length) suggest();
}

function begin(settings) {
  [chat, queue, suggesting] = [{ ...settings, exchanges: [] }, Promise.resolve(), null];
  save();
  welcome();
  $("#suggestions").replaceChildren();
}

function welcome() {
  const hint = faint("Write a message, or tap a suggestion. A small model learns a way of talking, not facts.");
  const title = make("h2", {}, `Talk with ${chat.model}`);
  if (!chat.exchanges.length) $("#log").replaceChildren(make("div", { className: "welcome" }, title, hint));
}

async function suggest() {
  if (chat.exchanges.some(({ state }) => state === "waiting")) return;
  const history = turns(chat.exchanges);
  const asked = (suggesting = call("POST", "/api/suggest", { ...voice(), text: history.pop() ?? "Hey! How are you?", history }));
  const { suggestions } = await asked.catch(() => ({ suggestions: [] })); // the chat works without
  const chip = (reply) => make("button", { onclick: () => send(reply), dir: "auto" }, reply);
  if (asked === suggesting) $("#suggestions").replaceChildren(...suggestions.map(chip));
}

function update(exchange, changes) {
  Object.assign(exchange, changes);
  if (!chat.exchanges.includes(exchange)) return; // a late answer, to a chat that has ended
  save();
  const replace = (answer) => (update(exchange, { answer }), suggest());
  const node = draw(exchange, { model: () => chat.model, again: () => answer(exchange), replace });
  if (nodes.has(exchange)) nodes.get(exchange).replaceWith(node);
  else $("#log").append(node);
  nodes.set(exchange, node);
  $(".welcome")?.remove();
  if (!node.nextSibling || exchange === chat.exchanges.findLast(({ state }) => state !== "waiting")) scroll();
}

function send(text) {
  const exchange = { text: end(text, LONGEST) };
  exchange.isCut = exchange.text !== text;
  chat.exchanges.push(exchange);
  $("#message").focus();
  answer(exchange);
}

function answer(exchange) {
  const { exchanges, strategy } = chat;
  const n = strategy === "sample" ? 1 : 4; // the best of four would no longer be a random one
  const asked = { ...voice(), text: exchange.text, strategy, n, attention: true };
  suggesting = null;
  $("#suggestions").replaceChildren();
  update(exchange, { state: "waiting", speaker: asked.speaker });
  queue = queue.then(async () => {
    try {
      const history = turns(exchanges.slice(0, exchanges.indexOf(exchange)));
      update(exchange, { answer: await call("POST", "/api/reply", { ...asked, history }), state: "answered" });
      if (exchanges === chat.exchanges) suggest();
    } catch (error) {
      update(exchange, { state: "failed", error: error.message });
    }
  });
}

$("#composer").onsubmit = (event) => {
  event.preventDefault();
  const text = $("#message").value.trim();
  $("#message").value = "";
  if (text) send(text);
};
$("#message").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("#composer").requestSubmit();
};
$("#model").onchange = shown(() => chooseModel($("#model").value));
$("#strategy").onchange = () => ((chat.strategy = $("#strategy").value), save());
$("#speaker").onchange = () => ((chat.speaker = $("#speaker").value), save(), suggest());
$("#clear").onclick = () => (begin(chat), suggest());
new ResizeObserver(scroll).observe($("#log")); // suggestions, or a keyboard, take its room

for (const exchange of chat.exchanges) exchange.state === "waiting" ? answer(exchange) : update(exchange);
