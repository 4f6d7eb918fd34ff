// The list of taught models.

import { followRenaming, listModels } from "./chat.js";
import { $, ask, faint, link, make, same, shown } from "./common.js";
import { call } from "./server.js";

let listed;

export async function listTaught() {
  const models = await call("GET", "/api/taught");
  $("#taught").hidden = !models.length;
  if (!same(models, listed)) $("#taught ul").replaceChildren(...models.map(draw));
  listed = models;
}

function draw({ name, created, sources }) {
  const path = `/api/taught/${encodeURIComponent(name)}`;
  const date = new Date(1000 * created).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const about = faint([date, sources.join(", ")].filter(Boolean).join(" · "));
  const talk = async () => (await listModels(name), (location.hash = "#chat"));
  const rename = () => ask({ title: `Rename “${name}”`, note: "Programs ask for it by this name.", text: name, button: "Rename" },
    async (text) => followRenaming(name, (await call("PATCH", path, { name: text })).name));
  const remove = () => ask({ title: `Delete “${name}”?`, note: "Its folder is deleted. That cannot be undone.", button: "Delete" },
    () => call("DELETE", path));
  const download = async () => {
    const href = URL.createObjectURL(await call("GET", `${path}/zip`));
    make("a", { href, download: `${name}.zip` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  const actions = Object.entries({ Chat: talk, Rename: rename, Download: download, Delete: remove })
    .map(([text, action]) => link(text, shown(() => action().finally(() => dispatchEvent(new Event("modelschange"))))));
  return make("li", {}, make("div", {}, make("h3", { dir: "auto" }, name), about), make("div", {}, ...actions));
}
