// What every view needs. Text reaches the page only through `append`, so markup in it stays text.

export const $ = (selector) => document.querySelector(selector);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const bubble = (who, text) => make("p", { className: `bubble ${who}`, dir: "auto" }, text);

export function table(titles, rows) {
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  return make("table", {}, make("thead", {}, row("th", titles)), make("tbody", {}, ...rows.map((r) => row("td", r))));
}

// Calls the server with JSON or a file, and asks for the key if it wants one.
export async function call(method, path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.secret ?? ""}` };
  const isJson = body && !(body instanceof Blob);
  if (isJson) headers["Content-Type"] = "application/json";
  const response = await fetch(path, { method, headers, body: isJson ? JSON.stringify(body) : body }).catch(() => {
    throw new Error("The server does not answer. Is “replique serve” still running?");
  });
  if (response.status === 401) {
    if (!$("#lock").open) $("#lock").showModal();
    await new Promise((resolve) => $("#lock").addEventListener("close", resolve, { once: true }));
    sessionStorage.secret = $("#key").value;
    return call(method, path, body);
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

// Wraps an action, so that its failure is shown and the last one is cleared.
export const shown = (action) => async (...values) => {
  try {
    await action(...values);
    $("#problem").hidden = true;
  } catch (error) {
    Object.assign($("#problem"), { textContent: error.message, hidden: false });
  }
};
