// The OpenAPI description as a page.

import { $, make, table } from "./common.js";
import { call } from "./server.js";

const spec = await call("GET", "/openapi.json");
const BOUNDS = { minimum: "≥", exclusiveMinimum: ">", maximum: "≤", exclusiveMaximum: "<", maxItems: "up to", maxLength: "up to" };

function type(schema) {
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    return [make("a", { href: `#${name}` }, name)];
  }
  if (schema.anyOf) return schema.anyOf.flatMap((one) => [" or ", ...type(one)]).slice(1);
  const bounds = Object.keys(BOUNDS).flatMap((key) => (key in schema ? ` ${BOUNDS[key]} ${schema[key]}` : []));
  const named = schema.items ? ["list of ", ...type(schema.items)] : [schema.enum?.join(" | ") ?? schema.const ?? schema.type];
  return [...named, ...bounds];
}

const card = (title, about, ...rest) =>
  make("section", { className: "card", id: title }, make("h3", {}, title), make("p", { className: "faint" }, about ?? ""), ...rest);
const line = (label, part) => {
  const schema = part?.content?.["application/json"]?.schema;
  return schema ? make("p", {}, label, ...type(schema)) : "";
};

for (const [path, methods] of Object.entries(spec.paths)) {
  for (const [method, { description, requestBody, responses }] of Object.entries(methods)) {
    $("#docs").append(card(`${method.toUpperCase()} ${path}`, description, line("Takes ", requestBody), line("Returns ", responses[200])));
  }
}
$("#docs").append(make("h2", {}, "Objects"));
for (const [name, { description, properties, required = [] }] of Object.entries(spec.components.schemas)) {
  const row = ([field, schema]) => [field + (required.includes(field) ? " *" : ""), make("span", {}, ...type(schema)), schema.description ?? ""];
  $("#docs").append(card(name, description, table(["Field", "Type", ""], Object.entries(properties).map(row))));
}
