// Words, numbers and elements. Children that are strings become text nodes, so nothing from a log
// is ever parsed as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const ACTIONS = ["kick", "dash", "turn"];
const COLOURS = {
  kick: "#c2410c", dash: "#1d63c4", turn: "#7c3aad", ink: "#1c2530", grey: "#7b8794",
  good: "#1d63c4", bad: "#d9480f", heat: "#15803d", theirs: "#facc15", ours: "#334e68",
};

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const fixed = (number, digits = 0) => number.toLocaleString("en", {
  minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative",
});
const percent = (share, digits = 0) => `${fixed(100 * share, digits)}%`;
const several = (number, one, many = `${one}s`) => `${fixed(number)} ${number === 1 ? one : many}`;
const nameOf = (unum) => unum === null ? "Whole team" : `Number ${unum}`;

// A share is { hits, of, low, high }. It is divided and rounded only here.
const ratio = (share) => share.of ? share.hits / share.of : null;
const bounds = (share, digits = 0) => `${fixed(100 * share.low, digits)}–${percent(share.high, digits)}`;
const withBounds = (share, digits = 0) => `${percent(ratio(share), digits)} (${bounds(share, digits)})`;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const tag = (name, attributes = {}, ...children) => fill(document.createElement(name), attributes, children);
const put = (id, ...children) => byId(id).replaceChildren(...children);
const actionWord = (action) => tag("b", { class: action }, action);

function shareCell(share, digits = 0) {
  if (!share.of) return "–";
  return tag("span", share.of < data.limits.thin ? { class: "thin" } : {},
    percent(ratio(share), digits), " ", tag("small", {}, bounds(share, digits)));
}

// Returns the rows of the body. A table without any is hidden.
function table(id, header, rows) {
  const body = rows.map((cells) => tag("tr", {}, ...cells.map((cell) => tag("td", {}, cell))));
  put(id, tag("thead", {}, tag("tr", {}, ...header.map((cell) => tag("th", { scope: "col" }, cell)))), tag("tbody", {}, ...body));
  byId(id).hidden = rows.length === 0;
  return body;
}

const shape = (name, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
const hinted = (element, hint) => fill(element, {}, [shape("title", {}, hint)]);
const line = (x1, y1, x2, y2, stroke, width, more = {}) =>
  shape("line", { x1, y1, x2, y2, stroke, "stroke-width": width, ...more });
const path = (points, stroke, width, more = {}) => shape("polyline", {
  points: points.join(" "), fill: "none", stroke, "stroke-width": width, "stroke-linejoin": "round", "stroke-linecap": "round", ...more,
});
const disc = (cx, cy, r, colour, stroke = "none", width = 0, more = {}) =>
  shape("circle", { cx, cy, r, fill: colour, stroke, "stroke-width": width, ...more });
const polar = (size, degrees, [x, y] = [0, 0]) =>
  [x + size * Math.cos(degrees * Math.PI / 180), y + size * Math.sin(degrees * Math.PI / 180)];

// Scaled, because browsers enlarge fonts that are set as small as a picture in metres needs.
const label = (x, y, words, size, colour = COLOURS.ink, anchor = "middle") => shape("text", {
  transform: `translate(${x} ${y}) scale(${size / 12})`, style: `fill: ${colour}`, "text-anchor": anchor, dy: "0.35em",
}, words);

function arrow(x1, y1, x2, y2, colour, width, head, more = {}) {
  const back = Math.atan2(y1 - y2, x1 - x2) * 180 / Math.PI, tip = [x2, y2];
  return shape("g", more, line(x1, y1, ...polar(head / 2, back, tip), colour, width),
    shape("polygon", { points: [tip, polar(head, back - 24, tip), polar(head, back + 24, tip)].join(" "), fill: colour }));
}

function wedge(inner, outer, from, to, attributes) {
  const d = `M${polar(inner, from)} L${polar(outer, from)} A${outer},${outer} 0 0 1 ${polar(outer, to)} ` +
    `L${polar(inner, to)} A${inner},${inner} 0 0 0 ${polar(inner, from)}Z`;
  return shape("path", { d, ...attributes });
}

function draw(svg, box, shapes) {
  svg.setAttribute("viewBox", box.join(" "));
  svg.replaceChildren(...shapes);
  return svg;
}

// Each entry is a shape that fits a square from -1 to 1, and its meaning.
const legendOf = (entries) => entries.map(([sign, words]) =>
  tag("span", {}, draw(shape("svg", { "aria-hidden": true }), [-1, -1, 2, 2], [sign]), words));
const swatch = (colour, opacity = 1) => shape("rect", { x: -1, y: -1, width: 2, height: 2, fill: colour, "fill-opacity": opacity });
const stroke = (colour, more = {}) => line(-1, 0, 1, 0, colour, 0.35, more);
