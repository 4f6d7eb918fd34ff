// Who the user is in each app, which chats to learn from, and which words to keep out.

import { $, faint, fill, link, make, same } from "./common.js";

export let choices;
let drawn;

// The fields are left alone while they are in use, unless the choices were made elsewhere or the chats differ.
export function drawChoices(job, isNew) {
  if (isNew) {
    choices = structuredClone(job.choices);
    $("#words").value = choices.keep_out.join(", ");
  }
  const apps = job.apps.map(({ me, ...rest }) => rest);
  if (isNew || !same(apps, drawn)) $("#apps").replaceChildren(...job.apps.map(drawApp));
  drawn = apps;
}

function drawApp(app) {
  const me = make("select");
  fill(me, [["", "Choose…"], ...app.people.map(({ id, name, messages }) => [id, `${name} (${messages.toLocaleString()} messages)`])]);
  me.options[0].disabled = true;
  me.value = choices.me.find((one) => one.app === app.name)?.person ?? app.me ?? "";
  me.oninput = () => (choices.me = [...choices.me.filter((one) => one.app !== app.name), { app: app.name, person: me.value }]);

  const boxes = app.chats.map(({ id }) => make("input", { type: "checkbox", value: id, checked: !choices.skipped.includes(id) }));
  const rows = app.chats.map(({ name, messages }, i) =>
    make("label", {}, boxes[i], make("bdi", {}, name || "Untitled"), faint(`${messages.toLocaleString()} messages`)));
  const chats = make("div", { className: "chats", role: "group", ariaLabel: `Chats of ${app.name}` }, ...rows);
  chats.oninput = () => {
    const skipped = new Set(choices.skipped);
    for (const box of boxes) skipped[box.checked ? "delete" : "add"](box.value);
    choices.skipped = [...skipped];
  };
  const all = (checked) => () => {
    for (const box of boxes) box.checked = checked;
    chats.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const heading = make("div", { className: "row" }, faint("Chats to learn from"), link("All", all(true)), link("None", all(false)));
  return make("div", { className: "card" }, make("label", { className: "field" }, `Who are you in ${app.name}?`, me), heading, chats);
}

$("#words").oninput = () => (choices.keep_out = $("#words").value.split(/[,;\n，、،]/).map((word) => word.trim()).filter(Boolean));
