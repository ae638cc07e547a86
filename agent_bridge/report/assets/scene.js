// One cycle of a spell, drawn on the pitch.
const SCENARIO_COLOURS = { keep: "#1d63c4", pass: "#d9480f", shot: "#a21caf" };
const ADVICE_COLOUR = "#0f766e", SIGHT_COLOUR = "#be185d", VIEW = [45, 33];
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

// The view rests on the middle of the spell, and moves only to keep the ball well inside.
function viewOf(steps, step) {
  const corner = [56, 39].map((edge, axis) => {
    const places = steps.map((other) => other.ball[axis]), half = VIEW[axis] / 2;
    const middle = (Math.min(...places) + Math.max(...places)) / 2;
    return clamp(clamp(middle, step.ball[axis] - half / 3, step.ball[axis] + half / 3), half - edge, edge - half) - half;
  });
  return [...corner, ...VIEW];
}

const football = ([x, y], size) => disc(x, y, size, "white", COLOURS.ink, size / 3);

// The other players are known only in cycles in which somebody acts on the ball. In between they
// are pale, and move evenly.
function others(steps, at, size) {
  const before = steps.slice(0, at + 1).findLast((step) => step.ours), after = steps.slice(at).find((step) => step.ours) ?? before;
  const part = (steps[at].cycle - before.cycle) / Math.max(1, after.cycle - before.cycle);
  const side = (name, colour, ink) => before[name].map(([x, y, unum]) => {
    const [toX, toY] = after[name].find((later) => unum > 0 && later[2] === unum) ?? [x, y];
    return shirt(x + part * (toX - x), y + part * (toY - y), unum, size, colour, ink);
  });
  return shape("g", { opacity: before === steps[at] ? 1 : 0.5 }, ...side("theirs", "#fde68a", COLOURS.ink), ...side("ours", COLOURS.ours, "white"));
}

function forecastShapes({ scenarios = [], advice, defender }, ball) {
  const paths = [...scenarios].reverse().map(({ p, kind, ball: places }) => hinted(
    shape("g", { class: "scenario", opacity: 0.35 + 0.65 * Math.sqrt(p) },
      path([ball, ...places], SCENARIO_COLOURS[kind], 0.08 + 0.5 * p), disc(...places.at(-1), 0.2 + 0.4 * p, SCENARIO_COLOURS[kind])),
    `${kind}, ${percent(p)}`));
  if (!advice || !defender) return paths;
  const [x, y, body] = defender, way = body + advice.angle;
  return [...paths, shape("g", { class: "advice" }, disc(x, y, 1.15, "none", ADVICE_COLOUR, 0.2),
    arrow(...polar(1.15, way, [x, y]), ...polar(3.6, way, [x, y]), ADVICE_COLOUR, 0.25, 1, advice.command === "turn" ? { "stroke-dasharray": 0.3 } : {}))];
}

function sightShapes({ state: [px, py, bx, by], seen }) {
  const ghost = ([x, y], size) => disc(x, y, size, "none", SIGHT_COLOUR, 0.1, { "stroke-dasharray": 0.25 });
  return shape("g", { class: "sight" }, ...[[px, py], ...seen].map((place) => ghost(place, 0.9)), ghost([bx, by], 0.4));
}

// `said` is the forecast to draw: the report's own, or what one of our sidecars saw and answered.
function drawScene({ steps, unum, reach }, at, said) {
  const step = steps[at], box = viewOf(steps, step), [left, top, width, height] = box;
  const grass = () => shape("rect", { x: -99, y: -99, width: 198, height: 198, fill: "#d5ead2" });
  const real = steps.map((other) => other.ball);
  draw(byId("scene"), box, [grass(), markings("white", 0.18),
    path(real.slice(0, at + 1), COLOURS.grey, 0.1), path(real.slice(at), COLOURS.ink, 0.14, { class: "real", "stroke-dasharray": "0.1 0.4" }),
    ...steps.slice(0, at).filter((other) => other.did).map((other) => disc(...other.player, 0.14, COLOURS[other.did])),
    others(steps, at, 0.75), ...said ? forecastShapes(said, said.state?.slice(2, 4) ?? step.ball) : [],
    disc(...step.player, reach, "#facc1540", COLOURS.ink, 0.04),
    ...step.body === undefined ? [] : [line(...step.player, ...polar(reach + 0.3, step.body, step.player), COLOURS.ink, 0.12)],
    shirt(...step.player, unum, 0.62, COLOURS.theirs, COLOURS.ink), football(step.ball, 0.27), ...said?.seen ? [sightShapes(said)] : [],
    ...bearings(box, 5)]);
  draw(byId("overview"), [-56, -39, 112, 78], [grass(), markings("white", 0.4), others(steps, at, 1.9),
    shirt(...step.player, unum, 2.3, COLOURS.theirs, COLOURS.ink), football(step.ball, 0.9),
    shape("rect", { x: left, y: top, width, height, fill: "none", stroke: COLOURS.ink, "stroke-width": 0.3 })]);
  put("scene-legend", ...legendOf([
    [disc(0, 0, 0.8, COLOURS.theirs), "the dribbler and his team"], [disc(0, 0, 0.8, COLOURS.ours), "their opponents"],
    [stroke(COLOURS.ink, { "stroke-dasharray": "0.35 0.45" }), "the ball’s real path"],
    ...Object.entries(SCENARIO_COLOURS).map(([kind, colour]) => [stroke(colour), `forecast: ${kind}`]),
    [disc(0, 0, 0.7, "none", ADVICE_COLOUR, 0.3), "the advised defender"],
    ...said?.seen ? [[disc(0, 0, 0.7, "none", SIGHT_COLOUR, 0.25, { "stroke-dasharray": 0.4 }), "what our player saw"]] : []]));
}
