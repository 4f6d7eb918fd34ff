// The Teach view. The server holds the job, so a reload loses nothing.

import { listModels } from "./chat.js";
import { choices, drawChoices } from "./choices.js";
import { $, bubble, facts, link, make, same, shown, tell } from "./common.js";
import { drawCurve } from "./curve.js";
import { call } from "./server.js";

const JOB = "/api/lesson";
let job = {};
let queue = Promise.resolve(); // one call at a time, so that each quotes the revision on show
let timer;
let hasFailed = false;

const isBehind = () => ["reading", "found"].includes(job.stage) && !same(choices, job.choices);
const change = (method, path, body, query) =>
  call(method, `${path}?${new URLSearchParams({ ...query, revision: job.revision })}`, body);

function inTurn(action) {
  const done = queue.then(action);
  queue = done.catch(() => {});
  return done;
}

// Sends the choices if they have changed, and shows the job as it now is. Says whether it could.
export const refresh = () => inTurn(async () => {
  clearTimeout(timer);
  try {
    if (isBehind()) render(await change("PUT", JOB, choices), true);
    else render(await call("GET", JOB));
    if (hasFailed) tell("");
    hasFailed = false;
    return true;
  } catch (error) {
    if (error.code === "teaching_is_off") return render({ stage: "off", error: error.message });
    if (error.code === "job_changed") return render(await call("GET", JOB)), true;
    hasFailed = true;
    tell(($("#verdict").textContent = error.message));
    if (error.isAbsent) timer = setTimeout(refresh, 2000);
  }
});

// Whether it works or not, the view then shows what is so.
const act = (action) => shown((...values) => inTurn(() => action(...values)).finally(refresh));

function render(next, isOwnChoice) {
  const last = job;
  job = next;
  for (const part of document.querySelectorAll("[data-stages]")) part.hidden = !part.dataset.stages.split(" ").includes(job.stage);
  $("#failure").textContent = job.error ?? "";
  if (job.stage === "done" && last.stage === "training") dispatchEvent(new Event("modelschange"));
  if (job.stage === "training" && last.stage === "found") $("#status").focus();
  if (["training", "done"].includes(job.stage)) renderTraining();
  else if (job.stage !== "off") renderUploads(last, isOwnChoice);
  clearTimeout(timer);
  if (["reading", "training"].includes(job.stage) || isBehind()) timer = setTimeout(refresh, 300);
  sessionStorage.stage = job.stage;
}

function renderUploads(last, isOwnChoice) {
  const remove = (name) => link("Remove", act(() => change("DELETE", "/api/uploads", null, { name })));
  if (!same(job.files, last.files)) $("#files").replaceChildren(...job.files.map((name) => make("li", {}, make("bdi", {}, name), remove(name))));
  drawChoices(job, !last.files?.length || !(isOwnChoice || same(job.choices, last.choices)));
  if (job.stage !== "reading") $("#summary").replaceChildren(...facts(job.summary.map((line) => line.split(/: (.*)/s, 2))));
  $("#name").placeholder = job.name;
  renderVerdict();
}

function renderVerdict() {
  const isReading = job.stage === "reading" || isBehind();
  $("#verdict").textContent = isReading ? "Reading your exports…" : job.verdict || "Remove the file that cannot be read.";
  $("#verdict").parentElement.ariaBusy = isReading;
  $("#start").disabled = isReading || !job.ready;
}

function renderTraining() {
  const doing = job.stopping || job.progress >= 1 ? "Saving…" : job.progress ? "Learning…" : "Getting ready…";
  const status = job.stage === "done" ? `“${job.name}” is ready` : doing;
  if ($("#status").textContent !== status) $("#status").textContent = status;
  $("#progress").value = job.progress;
  $("#stop").disabled = job.stopping;
  $("#samples").replaceChildren(...job.samples.flatMap(([prompt, reply]) => [bubble("mine", prompt), bubble("theirs", reply)]));
  drawCurve(job.curve);
}

$("#choices").oninput = () => {
  renderVerdict();
  clearTimeout(timer);
  timer = setTimeout(refresh, 300); // once the typing pauses
};
$("#plan").onsubmit = (event) => {
  event.preventDefault();
  $("#start").disabled = true;
  const { revision } = job; // as it was on show, whatever is on its way
  const plan = { name: $("#name").value.trim() || null, minutes: Number(event.target.minutes.value) };
  act(async () => {
    render(await call("POST", `${JOB}?revision=${revision}`, plan));
    $("#name").value = "";
  })();
};
for (const button of document.querySelectorAll("[data-cancel]")) button.onclick = act(() => change("DELETE", JOB));
$("#try").onclick = shown(async () => {
  await listModels(job.name);
  location.hash = "#chat";
});
