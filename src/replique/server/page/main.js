import { listModels } from "./chat.js";
import { $, shown } from "./common.js";
import { refresh } from "./teach.js";

function route() {
  const view = location.hash === "#teach" ? "#teach" : "#chat";
  for (const name of ["#chat", "#teach"]) {
    $(name).hidden = name !== view;
    $(`nav a[href="${name}"]`).ariaCurrent = name === view ? "page" : null;
  }
  if (view === "#chat") $("#message").focus();
}

addEventListener("hashchange", route);
route();
shown(async () => {
  await listModels();
  await refresh();
})();
