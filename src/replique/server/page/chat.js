import { $, bubble, call, make, shown, table } from "./common.js";

const KEPT_TURNS = 200; // it reads the last few, and needs the rest so as not to repeat itself
let turns = [];
let pending = Promise.resolve(); // messages are answered in the order they were sent

const fill = (select, options) => select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
const voice = () => ({ model: $("#model").value, speaker: $("#speaker").value || null });

export async function listModels(chosen = sessionStorage.model) {
  const names = await call("GET", "/api/models");
  fill($("#model"), names.map((name) => [name, name]));
  if (names.includes(chosen)) $("#model").value = chosen;
  await chooseModel();
}

async function chooseModel() {
  sessionStorage.model = $("#model").value;
  const about = await call("GET", `/api/models/${encodeURIComponent($("#model").value)}`);
  fill($("#strategy"), about.strategies.map((name) => [name, about.titles[name]]));
  fill($("#speaker"), [["", "Its own voice"], ...about.speakers.map((name) => [name, name])]);
  $("#speaker").parentElement.hidden = !about.speakers.length;
  await clear();
}

async function clear() {
  turns = [];
  const hint = make("p", { className: "faint" }, "Write a message, or tap a suggestion. A small model learns a way of talking, not facts.");
  $("#log").replaceChildren(make("div", { className: "welcome" }, make("h2", {}, `Talk with ${$("#model").value}`), hint));
  await suggest("Hey! How are you?", []);
}

async function suggest(text, history) {
  const { suggestions } = await call("POST", "/api/suggest", { ...voice(), text, history });
  const chip = (reply) => make("button", { onclick: () => send(reply), dir: "auto" }, reply);
  $("#suggestions").replaceChildren(...suggestions.map(chip));
}

function show(...elements) {
  $(".welcome")?.remove();
  $("#log").append(...elements);
  $("#log").scrollTop = $("#log").scrollHeight;
}

function send(text) {
  $("#message").focus();
  pending = pending.then(shown(() => exchange(text)));
}

async function exchange(text) {
  const chat = turns;
  const [strategy, history] = [$("#strategy").value, chat.slice(-KEPT_TURNS)];
  const n = strategy === "sample" ? 1 : 4; // the best of four would no longer be a random one
  show(bubble("mine", text));
  const answer = await call("POST", "/api/reply", { ...voice(), text, history, strategy, n, attention: true });
  if (chat !== turns) return; // a new chat was begun meanwhile
  chat.push(text, answer.reply);
  show(bubble("theirs", answer.reply), why(answer));
  await suggest(answer.reply, [...history, text]);
}

function why({ candidates, attention }) {
  const figure = (value) => value?.toFixed(1).replace("-", "−") ?? "";
  const rated = (one) => [one.reply, one.source, one.confidence === null ? "" : `${Math.round(100 * one.confidence)}%`, one.score.toFixed(2)];
  const scored = (one) => [one.reply, ...[one.score, one.log_prob, one.reverse_log_prob].map(figure)];
  const scores =
    candidates.every((one) => one.source === "generated" && one.confidence === null)
      ? table(["Candidate", "Score", "log p", "Reverse"], candidates.map(scored))
      : table(["Candidate", "Source", "Makes sense", "Score"], candidates.map(rated));
  scores.className = "scores";
  const card = make("div", { className: "card" }, make("h3", {}, "What it chose from"), scores);
  if (attention) card.append(make("h3", {}, "Where it looked, for each piece of its reply"), heatMap(attention));
  const details = make("details", {}, make("summary", {}, "Why this reply?"), card);
  details.ontoggle = () => details.open && details.scrollIntoView({ block: "nearest" });
  return details;
}

function heatMap({ prompt_tokens, reply_tokens, weights }) {
  const label = (token) => (token === "<end>" ? "⏎" : token);
  const map = table(["", ...prompt_tokens.map(label)], weights.map((row, i) => [label(reply_tokens[i]), ...row.map(() => "")]));
  weights.forEach((row, i) =>
    row.forEach((weight, j) => {
      const cell = map.tBodies[0].rows[i].cells[j + 1];
      cell.style.setProperty("--weight", `${Math.round(100 * weight)}%`);
      cell.title = weight.toFixed(2);
    }),
  );
  return make("div", { className: "heat", tabIndex: 0, role: "img", ariaLabel: "Attention heat map" }, map);
}

$("#composer").onsubmit = (event) => {
  event.preventDefault();
  const text = $("#message").value.trim();
  $("#message").value = "";
  if (text) send(text);
};
$("#model").onchange = shown(chooseModel);
$("#clear").onclick = shown(clear);
