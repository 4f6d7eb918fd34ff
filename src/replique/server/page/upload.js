// Files on their way to the server, whether they were chosen or dropped.

import { $, shown, tell } from "./common.js";
import { call } from "./server.js";
import { refresh } from "./teach.js";

const LARGEST = 4096 * 2 ** 20;
let queue = Promise.resolve(); // files that are dropped during an upload wait for it

function upload([...files]) {
  queue = queue.then(shown(async () => {
    if (files.length > 100) throw new Error("That is over 100 files. Zip them first.");
    if (files.some((file) => file.size > LARGEST)) throw new Error("A file is over 4 GB. Export the chats without media.");
    const cancel = new AbortController();
    $("#sending button").onclick = () => cancel.abort();
    try {
      for (const file of files) await send(file, cancel.signal);
    } catch (error) {
      if (!cancel.signal.aborted) throw error;
    } finally {
      $("#sending").hidden = true;
      refresh();
    }
  }));
}

async function send(file, signal) {
  const onProgress = (share) => ($("#sending progress").value = share || 0);
  onProgress(0);
  $("#sending span").textContent = `Uploading ${file.name}`;
  $("#sending").hidden = false;
  await call("PUT", `/api/uploads?${new URLSearchParams({ name: file.name })}`, file, { onProgress, signal }).catch((error) => {
    throw new Error(`${file.name} did not arrive. ${error.message}`);
  });
}

$("#file").onchange = ({ target }) => {
  upload(target.files);
  target.value = "";
};
// Anywhere on the page, or a near miss would make the browser open the file.
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  history.replaceState(null, "", "#teach");
  dispatchEvent(new Event("hashchange"));
  const hasFolder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
  if (hasFolder) tell("That is a folder. Drop the files in it, or zip it first.");
  else upload(event.dataTransfer.files);
};
