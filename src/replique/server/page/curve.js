// The loss, as training goes.

import { $ } from "./common.js";

export function drawCurve(points) {
  $("#curve").parentElement.hidden = !points.length;
  if (!points.length) return;
  const draw = (tag, attributes, text = "") => {
    const shape = document.createElementNS($("#curve").namespaceURI, tag);
    for (const name in attributes) shape.setAttribute(name, attributes[name]);
    shape.append(text);
    return shape;
  };
  const losses = points.flatMap(([, ...both]) => both);
  const [low, high, last] = [Math.min(...losses) - 0.05, Math.max(...losses) + 0.05, points.at(-1)[0]];
  const x = (epoch) => 40 + (430 * epoch) / last;
  const y = (loss) => 10 + (150 * (high - loss)) / (high - low);
  const grid = [low, (low + high) / 2, high].flatMap((loss) => [
    draw("line", { x1: 40, x2: 470, y1: y(loss), y2: y(loss) }),
    draw("text", { x: 32, y: y(loss) + 4 }, loss.toFixed(1)),
  ]);
  const curves = ["training", "validation"].flatMap((name, i) => [
    draw("polyline", { class: name, points: points.map((p) => [x(p[0]), y(p[i + 1])]).join(" ") }),
    ...points.map((p) => draw("circle", { class: name, cx: x(p[0]), cy: y(p[i + 1]), r: 3 })),
  ]);
  $("#curve").replaceChildren(...grid, ...curves, draw("text", { x: 470, y: 182 }, `${last.toFixed(1)} passes over your chats`));
}
