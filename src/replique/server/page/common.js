// What every view needs. Text reaches the page only through `append`, so markup in it stays text.

export const $ = (selector) => document.querySelector(selector);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const bubble = (who, text) => make("p", { className: `bubble ${who}`, dir: "auto" }, text);
export const faint = (...parts) => make("span", { className: "faint" }, ...parts);
export const link = (text, onclick) => make("button", { type: "button", className: "quiet", onclick }, text);
export const facts = (rows) => rows.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]);
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export function fill(select, options) {
  if (!same(select.filled, options)) select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  select.filled = options; // drawing it again would shut a menu that is open
}

export function table(titles, rows) {
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  return make("table", {}, make("thead", {}, row("th", titles)), make("tbody", {}, ...rows.map((r) => row("td", r))));
}

export const tell = (problem) => Object.assign($("#problem"), { textContent: problem, hidden: !problem });

// Wraps an action, so that its failure is shown and the last one is cleared.
export const shown = (action) => async (...values) => {
  tell("");
  try {
    await action(...values);
  } catch (error) {
    tell(error.message);
  }
};

// Asks before `action`, which gets the text if there is one to edit. If it fails, the dialog says why.
export function ask({ title, note, text, button, type = "text" }, action) {
  const field = make("input", { type, value: text ?? "", hidden: text === undefined, required: text !== undefined, ariaLabel: title, dir: "auto" });
  const [problem, confirm] = [make("p", { className: "problem", role: "alert" }), make("button", { className: "primary" }, button)];
  const actions = make("div", { className: "actions" }, confirm, link("Cancel", () => dialog.close()));
  const form = make("form", {}, make("h2", {}, title), faint(note), field, problem, actions);
  const dialog = document.body.appendChild(make("dialog", {}, form));
  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    await action(field.value.trim()).then(() => dialog.close(), (error) => problem.replaceChildren(error.message));
    confirm.disabled = false;
  };
  dialog.showModal();
  field.select();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.remove())));
}

// The second click of a double click would land on whatever the first has put there.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
