// The server holds the whole state of a lesson, so a reload loses nothing.

import { listModels } from "./chat.js";
import { $, bubble, call, make, shown } from "./common.js";

const LARGEST_UPLOAD = 4096 * 2 ** 20;
let lesson = {};
let timer;

export const refresh = async () => render(await call("GET", "/api/lesson"));

function render(next) {
  const moved = next.stage !== lesson.stage;
  const isFirst = !lesson.stage;
  lesson = next;
  for (const part of document.querySelectorAll("[data-stages]")) {
    part.hidden = !part.dataset.stages.split(" ").includes(lesson.stage);
  }
  Object.assign($("#failure"), { textContent: lesson.error ?? "", hidden: !lesson.error });
  if (moved && lesson.stage === "found") renderFound();
  if (["training", "done"].includes(lesson.stage)) renderTraining();
  if (moved && !isFirst) $("#teach section:not([hidden]) h2").focus();
  clearTimeout(timer);
  if (["reading", "training"].includes(lesson.stage)) timer = setTimeout(poll, 400);
}

function poll() {
  timer = setTimeout(poll, 3000); // in case this call fails
  shown(refresh)();
}

function renderFound() {
  const fact = (line) => line.split(/: (.*)/s, 2).map((text, i) => make(i ? "dd" : "dt", {}, text));
  $("#summary").replaceChildren(...lesson.summary.flatMap(fact));
  const people = Object.entries(lesson.people).map(([name, count]) => {
    const radio = make("input", { type: "radio", name: "me", value: name, required: true, checked: name === lesson.owner });
    return make("label", {}, radio, make("bdi", {}, name), make("span", { className: "faint" }, count.toLocaleString()));
  });
  $("#people .options").replaceChildren(...people);
  $("#people").hidden = !people.length;
}

function renderTraining() {
  const doing = lesson.stopping || lesson.progress >= 1 ? "Saving…" : lesson.progress ? "Learning…" : "Getting ready…";
  const status = lesson.stage === "done" ? `“${lesson.model}” is ready` : doing;
  if ($("#status").textContent !== status) $("#status").textContent = status;
  $("#progress").value = lesson.progress;
  $("#stop").disabled = lesson.stopping;
  $("#samples").replaceChildren(...lesson.samples.flatMap(([prompt, reply]) => [bubble("mine", prompt), bubble("theirs", reply)]));
  drawCurve(lesson.curve);
}

function drawCurve(points) {
  $("#curve").parentElement.hidden = !points.length;
  if (!points.length) return;
  const draw = (tag, attributes, text = "") => {
    const shape = document.createElementNS($("#curve").namespaceURI, tag);
    for (const name in attributes) shape.setAttribute(name, attributes[name]);
    shape.append(text);
    return shape;
  };
  const losses = points.flatMap(([, ...both]) => both);
  const [low, high, last] = [Math.min(...losses) - 0.05, Math.max(...losses) + 0.05, points.at(-1)[0]];
  const x = (epoch) => 40 + (430 * epoch) / last;
  const y = (loss) => 10 + (150 * (high - loss)) / (high - low);
  const grid = [low, (low + high) / 2, high].flatMap((loss) => [
    draw("line", { x1: 40, x2: 470, y1: y(loss), y2: y(loss) }),
    draw("text", { x: 32, y: y(loss) + 4 }, loss.toFixed(1)),
  ]);
  const curves = ["training", "validation"].flatMap((name, i) => [
    draw("polyline", { class: name, points: points.map((p) => [x(p[0]), y(p[i + 1])]).join(" ") }),
    ...points.map((p) => draw("circle", { class: name, cx: x(p[0]), cy: y(p[i + 1]), r: 3 })),
  ]);
  $("#curve").replaceChildren(...grid, ...curves, draw("text", { x: 470, y: 182 }, `${last.toFixed(1)} passes over your chats`));
}

const upload = shown(async ([...files]) => {
  if (files.length > 100) throw new Error("That is over 100 files. Zip them first.");
  if (files.some((file) => file.size > LARGEST_UPLOAD)) throw new Error("A file is over 4 GB. Export the chats without media.");
  render({ stage: "reading" });
  clearTimeout(timer); // the server may not know of it yet
  try {
    for (const [i, file] of files.entries()) {
      await call("PUT", `/api/lesson/export?${new URLSearchParams({ name: file.name, part: i + 1, parts: files.length })}`, file);
    }
  } finally {
    $("#file").value = "";
    await refresh();
  }
});

$("#file").onchange = (event) => event.target.files.length && upload(event.target.files);
// Anywhere on the page, or a near miss would make the browser open the file.
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  location.hash = "#teach";
  const hasFolder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
  if (hasFolder) shown(() => Promise.reject(new Error("That is a folder. Drop the files in it, or zip it first.")))();
  else upload(event.dataTransfer.files);
};
$("#plan").onsubmit = shown(async (event) => {
  event.preventDefault();
  const plan = new FormData(event.target);
  render(await call("POST", "/api/lesson", { me: plan.get("me"), minutes: Number(plan.get("minutes")) }));
});
for (const button of document.querySelectorAll("[data-cancel]")) {
  button.onclick = shown(async () => render(await call("DELETE", "/api/lesson")));
}
$("#try").onclick = shown(async () => {
  await listModels(lesson.model);
  location.hash = "#chat";
});
