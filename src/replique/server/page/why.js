// Why a reply was given: in words, and then in numbers.

import { facts, faint, make, table } from "./common.js";

const figure = (digits) => (value) => value.toFixed(digits).replace("-", "−");
const COLUMNS = [
  ["confidence", "Makes sense", "the chance that a reader would say so", (value) => `${Math.round(100 * value)}%`],
  ["score", "Score", "what the replies are ranked by", figure(2)],
  ["log_prob", "log p", "how likely the network finds the reply; 0 is certain", figure(1)],
  ["reverse_log_prob", "Reverse", "the same for the message, given the reply", figure(1)],
];

export function why({ why: { origin, reason }, candidates, attention }) {
  const rows = [["Where from", origin], ["Why it won", reason]];
  const rivals = candidates.slice(1).map((one) => make("div", { dir: "auto" }, `“${one.reply}”`));
  if (rivals.length) rows.push(["Next best", make("div", {}, ...rivals)]);
  const words = make("dl", {}, ...facts(rows));
  if (!candidates.length) return [words];

  const numbers = make("details", {}, make("summary", {}, "Show the numbers"), ...scores(candidates));
  if (attention) numbers.append(make("h3", {}, "Where the network looks, for each piece of the reply"), heatMap(attention));
  numbers.ontoggle = () => numbers.open && numbers.scrollIntoView({ block: "nearest" });
  return [words, numbers];
}

function scores(candidates) {
  const columns = COLUMNS.filter(([field]) => candidates.every((one) => one[field] !== null));
  const row = (one) => [one.reply, ...columns.map(([field, , , format]) => format(one[field]))];
  const figures = Object.assign(table(["Reply", ...columns.map(([, title]) => title)], candidates.map(row)), { className: "scores" });
  return [figures, faint(columns.map(([, title, meaning]) => `${title}: ${meaning}.`).join(" "))];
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
