// Calls to copy, with this server's address, its default model and the key.

import { $, link, make, shown } from "./common.js";
import { call } from "./server.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function card([title, code]) {
  const text = make("pre", {}, code);
  const copy = link("Copy", shown(async () => {
    getSelection().selectAllChildren(text);
    await (navigator.clipboard?.writeText(code) ?? document.execCommand("copy")); // plain HTTP has no clipboard
    copy.textContent = "Copied";
  }));
  return make("section", { className: "card" }, make("div", { className: "row" }, make("h3", {}, title), copy), text);
}

shown(async () => {
  const model = JSON.stringify((await call("GET", "/api/models"))[0]);
  const key = localStorage.secret ?? "unused";
  const curl = `curl ${quoted(`${location.origin}/api/reply`)} \\
  -H ${quoted(`Authorization: Bearer ${key}`)} \\
  -H 'Content-Type: application/json' \\
  -d ${quoted(`{"model": ${model}, "text": "Dinner tonight?"}`)}`;
  const python = `from openai import OpenAI

client = OpenAI(
    base_url="${location.origin}/v1",
    api_key=${JSON.stringify(key)},
)
response = client.responses.create(model=${model}, input="Dinner tonight?")
print(response.output_text)`;
  $("#snippets").append(...Object.entries({ curl, "OpenAI’s Python library": python }).map(card));
})();
