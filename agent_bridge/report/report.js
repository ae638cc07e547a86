"use strict";
const data = JSON.parse(document.getElementById("findings").textContent);
const ACTIONS = ["kick", "dash", "turn"];
const COLOURS = { kick: "#c2410c", dash: "#1d63c4", turn: "#7c3aad" };
const byId = (id) => document.getElementById(id);
const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
const count = (number) => number.toLocaleString("en");

// Children that are strings become text nodes, so nothing from a log is ever parsed as markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const tag = (name, attributes = {}, ...children) => fill(document.createElement(name), attributes, children);
const shape = (name, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
const line = (x1, y1, x2, y2, stroke, width, more = {}) =>
  shape("line", { x1, y1, x2, y2, stroke, "stroke-width": width, ...more });
const disc = (cx, cy, r, colour, stroke = "none", width = 0) =>
  shape("circle", { cx, cy, r, fill: colour, stroke, "stroke-width": width });

function draw(svg, box, ...shapes) {
  svg.setAttribute("viewBox", box.join(" "));
  svg.replaceChildren(...shapes);
  return svg;
}

function table(element, header, rows) {
  const row = (cells, kind) => tag("tr", {}, ...cells.map((cell) => tag(kind, {}, cell)));
  const body = rows.map((cells) => row(cells, "td"));
  element.replaceChildren(tag("thead", {}, row(header, "th")), tag("tbody", {}, ...body));
  return body;
}

function markings(stroke, width) {
  const box = (x, half, depth) => shape("rect", { x, y: -half, width: depth, height: 2 * half });
  return shape("g", { fill: "none", stroke, "stroke-width": width },
    box(-52.5, 34, 52.5), box(0, 34, 52.5), shape("circle", { r: 9.15 }),
    box(-52.5, 20.16, 16.5), box(36, 20.16, 16.5), box(-54.5, 7.01, 2), box(52.5, 7.01, 2));
}

function heat(counts, [xs, ys], colour, power) {
  const most = Math.max(1, ...counts.flat());
  return counts.flatMap((column, i) => column.flatMap((cycles, k) => cycles === 0 ? [] : [
    shape("rect", {
      x: xs[i], y: ys[k], width: xs[i + 1] - xs[i], height: ys[k + 1] - ys[k],
      fill: colour, "fill-opacity": (cycles / most) ** power, "shape-rendering": "crispEdges",
    }, shape("title", {}, `${count(cycles)} cycles`))]));
}

function figure(x, y, degrees, colour, width) {
  const angle = degrees * Math.PI / 180;
  return [disc(x, y, data.reach, "none", "#1c2530", width / 2), disc(x, y, 0.3, colour, "#1c2530", width),
    line(x, y, x + data.reach * Math.cos(angle), y + data.reach * Math.sin(angle), "#1c2530", width)];
}

function showPlayer(player) {
  const who = player.unum === null ? "All players" : `Number ${player.unum}`;
  byId("pitch-title").textContent = `${who}, attacking to the left`;
  draw(byId("pitch"), [-55, -35, 110, 70], ...heat(player.pitch, data.bins.pitch, "#15803d", 0.7), markings("#7b8794", 0.25));
  byId("body-maps").replaceChildren(...ACTIONS.map((action, k) => tag("div", {},
    tag("h3", { class: action }, `${who}: ${action}, ${percent(player.shares[k], 0)} of cycles`),
    draw(shape("svg", { role: "img", "aria-label": `Ball places at a ${action}` }), [-1.5, -2, 5, 4],
      shape("rect", { x: -1.5, y: -2, width: 5, height: 4, fill: "#f6f8fa" }),
      ...heat(player.body[k], data.bins.body, COLOURS[action], 0.5), ...figure(0, 0, 0, "white", 0.025),
      line(2.3, 1.8, 3.3, 1.8, "#1c2530", 0.025), shape("text", { x: 2.62, y: 1.7, style: "font-size: 0.19px" }, "1 m")))));
}

function showPlayers() {
  const rows = table(byId("players"),
    ["Player", "Cycles", "Runs", "Metres gained a run", "Kick", "Dash", "Turn", "Error", "Simple rule"],
    data.players.map((p) => [p.unum === null ? "All" : `${p.unum}`, count(p.rows), count(p.runs), p.advance.toFixed(1),
      ...p.shares.map((share) => percent(share, 0)), tag("b", {}, percent(p.error)), percent(p.rule)]));
  rows.forEach((row, k) => {
    row.tabIndex = 0;
    row.onclick = () => {
      rows.forEach((other) => other.setAttribute("aria-selected", other === row));
      showPlayer(data.players[k]);
    };
    row.onkeydown = (event) => event.key === "Enter" && row.click();
  });
  rows[0].click();
}

// Each axis is { title, ticks, place, label }, where place maps a value into 0..1.
function chart(svg, across, up, points, reference, referenceName) {
  const x = (value) => 48 + 254 * across.place(value), y = (value) => 180 - 170 * up.place(value);
  const text = (tx, ty, words, anchor, more = {}) => shape("text", { x: tx, y: ty, "text-anchor": anchor, ...more }, words);
  const [[x1, y1], [x2, y2]] = reference;
  draw(svg, [-8, 0, 338, 222],
    ...up.ticks.flatMap((v) => [line(48, y(v), 302, y(v), "#e4e8ec", 1), text(42, y(v) + 4, up.label(v), "end")]),
    ...across.ticks.map((v) => text(x(v), 197, across.label(v), "middle")),
    text(175, 216, across.title, "middle"), text(-95, 4, up.title, "middle", { transform: "rotate(-90)" }),
    line(x(x1), y(y1), x(x2), y(y2), "#7b8794", 1, { "stroke-dasharray": 4 }), text(x(x2) - 14, y(y2) + (y1 === y2 ? -5 : 4), referenceName, "end"),
    shape("polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" "), fill: "none", stroke: COLOURS.dash, "stroke-width": 2 }),
    ...points.map(([a, b, hint]) => fill(disc(x(a), y(b), 3.5, COLOURS.dash), {}, [shape("title", {}, hint)])));
}

function showTrust() {
  const scores = data.scores, several = data.games.length > 1;
  byId("summary").textContent = `${count(scores.rows)} cycles on the ball in ${data.games.length} game${several ? "s" : ""}. ` +
    `The next action is predicted wrongly in ${percent(scores.error)} of them, against ` +
    `${percent(scores.baselines.kick_if_in_reach)} for the simple rule and ${percent(scores.baselines.always_dash)} for “always dash”.`;
  byId("method").textContent = (several
    ? "Each cycle is predicted from the log’s exact state by a quickly trained model that never saw its game. "
    : "There is only one game, so each third of it is predicted by a model trained on the other two. That flatters the model; give more games for a fair figure. ") +
    `Expected calibration error: ${scores.calibration_error.toFixed(3)}. Games: ${data.games.join(", ")}.`;
  table(byId("confusion"), ["Did \\ predicted", ...ACTIONS, "Recall"], ACTIONS.map((did) => [
    tag("span", { class: did }, did), ...ACTIONS.map((said) => tag(said === did ? "b" : "span", {}, count(scores.confusion[did][said]))),
    scores.recall[did] === null ? "" : percent(scores.recall[did], 0)]));

  const share = (title, top) => ({ title, ticks: [0, 1, 2, 3, 4].map((k) => k * top / 4), place: (v) => v / top, label: (v) => percent(v, 0) });
  chart(byId("calibration"), share("confidence", 1), share("right", 1),
    scores.calibration.map((bin) => [bin.confidence, bin.accuracy, `${count(bin.rows)} cycles`]), [[0, 0], [1, 1]], "ideal");
  const { points, rule } = data.curve, sizes = points.map((point) => point.rows), last = sizes.at(-1);
  const low = sizes.length > 1 ? sizes[0] : last / 2, top = Math.ceil(1.15 * Math.max(0.01, rule, ...points.map((p) => p.error)) * 25) / 25;
  const rows = { title: "training rows", ticks: sizes.filter((n) => n === last || n < last / 2), place: (n) => Math.log(n / low) / Math.log(last / low), label: count };
  chart(byId("curve"), rows, share("error", top), points.map((p) => [p.rows, p.error, percent(p.error)]), [[low, rule], [last, rule]], "simple rule");
}

function thumbnail([px, py, bx, by, , , bvx, bvy, body], ...caption) {
  const ball = shape("g", { transform: `rotate(${-body})` },
    line(bx - px, by - py, bx - px + bvx, by - py + bvy, "#c2410c", 0.06), disc(bx - px, by - py, 0.14, "white", "#1c2530", 0.05));
  const half = Math.max(2, Math.hypot(bx - px, by - py) + 0.8);
  return tag("div", {}, draw(shape("svg"), [-half, -half, 2 * half, 2 * half], ...figure(0, 0, 0, "#facc15", 0.05), ball), ...caption);
}

function showStep() {
  const { steps } = data.episodes[byId("episode").value];
  byId("step").max = steps.length - 1;
  const step = steps[byId("step").value], [px, py, bx, by, , , , , body] = step.state;
  const span = (axis) => [Math.min, Math.max].map((pick) => pick(...steps.map((other) => other.state[axis])));
  const [[left, right], [top, bottom]] = [span(0), span(1)];
  const width = Math.max(right - left + 12, 1.6 * (bottom - top + 10)), box = [(left + right - width) / 2, (top + bottom - width / 1.6) / 2, width, width / 1.6];
  draw(byId("scene"), box, shape("rect", { x: -99, y: -99, width: 198, height: 198, fill: "#cfe6cf" }), markings("white", 0.15),
    ...steps.map((other) => disc(other.state[0], other.state[1], 0.13, COLOURS[other.did])),
    ...step.defenders.map(([x, y]) => disc(x, y, 0.45, "#6b7683")),
    ...figure(px, py, body, "#facc15", 0.08), disc(bx, by, 0.22, "white", "#1c2530", 0.07));
  byId("verdict").replaceChildren(`Cycle ${step.cycle}: predicted `, tag("b", { class: step.predicted }, step.predicted),
    ", did ", tag("b", { class: step.did }, step.did), step.did === step.predicted ? " (right)" : " (wrong)");
  table(byId("probs"), ["Action", "", "Probability"], ACTIONS.map((action, k) =>
    [tag("span", { class: action }, action), tag("meter", { value: step.probs[k] }), percent(step.probs[k])]));
  byId("cases").replaceChildren(thumbnail(step.state, "now"), ...step.cases.map((stored) =>
    thumbnail(stored.state, tag("span", { class: stored.action }, stored.action), ` at ${stored.distance.toFixed(2)}`)));
}

function showEpisodes() {
  let timer = null;
  const slider = byId("step");
  const setPlaying = (playing) => {
    clearInterval(timer);
    timer = playing ? setInterval(() => move(1) || setPlaying(false), 300) : null;
    byId("play").textContent = playing ? "Pause" : "Play";
  };
  const move = (by) => {
    slider.value = Number(slider.value) + by;
    showStep();
    return slider.value !== slider.max;
  };
  byId("episode").append(...data.episodes.map((episode, k) => tag("option", { value: k },
    `Number ${episode.unum}, ${episode.game}, cycle ${episode.steps[0].cycle} (${episode.steps.length} cycles)`)));
  byId("episode").onchange = () => move(-slider.value);
  byId("back").onclick = () => move(-1);
  byId("next").onclick = () => move(1);
  byId("play").onclick = () => {
    if (slider.value === slider.max) move(-slider.value);
    setPlaying(timer === null);
  };
  slider.oninput = showStep;
  showStep();
}

showPlayers();
showTrust();
showEpisodes();
