// Shows the view that the address names, with what the server now holds.

import { listModels } from "./chat.js";
import { $, shown, tell } from "./common.js";
import { takeKey } from "./server.js";
import { listTaught } from "./taught.js";
import { refresh } from "./teach.js";
import "./upload.js";

async function load() {
  if ($("#teach").hidden) return listModels();
  if (await refresh()) await listTaught();
}

const route = shown(async () => {
  takeKey();
  const view = location.hash === "#teach" ? "#teach" : "#chat";
  for (const name of ["#chat", "#teach"]) {
    $(name).hidden = name !== view;
    $(`nav a[href="${name}"]`).ariaCurrent = name === view ? "page" : null;
  }
  if (view === "#chat") $("#message").focus();
  await load();
});

addEventListener("hashchange", route);
// Another tab, or a file manager, may have changed something meanwhile.
for (const name of ["focus", "modelschange"]) addEventListener(name, () => load().catch((error) => tell(error.message)));
route();
if (sessionStorage.stage === "training") refresh(); // to hear when its model is ready
