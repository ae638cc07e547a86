// How far the model can be trusted, and how our sidecars did.

// Each axis is { title, ticks, place, words }, where place maps a value into 0..1.
function chart(id, across, up, points, [[x1, y1], [x2, y2]], referenceName) {
  const x = (value) => 52 + 250 * across.place(value), y = (value) => 180 - 165 * up.place(value), soft = "#4d5967";
  draw(byId(id), [0, 0, 330, 222], [
    ...up.ticks.flatMap((v) => [line(52, y(v), 302, y(v), "#e4e8ec", 1), label(46, y(v), up.words(v), 11, soft, "end")]),
    ...across.ticks.map((v) => label(x(v), 193, across.words(v), 11, soft)),
    label(177, 212, across.title, 12, soft), shape("g", { transform: "rotate(-90)" }, label(-97, 7, up.title, 12, soft)),
    line(x(x1), y(y1), x(x2), y(y2), COLOURS.grey, 1, { "stroke-dasharray": 4 }),
    label(x(x2) - (y1 === y2 ? 0 : 22), y(y2) - (y1 === y2 ? 8 : -3), referenceName, 11, soft, "end"),
    path(points.map(([a, b]) => [x(a), y(b)]), COLOURS.dash, 2),
    ...points.map(([a, b, hint]) => hinted(disc(x(a), y(b), 3.5, COLOURS.dash), hint))]);
}

const shareAxis = (title, top) => ({ title, ticks: [0, 1, 2, 3, 4].map((k) => k * top / 4), place: (v) => v / top, words: percent });

function showCurve(curve, rule) {
  const sizes = curve.map((point) => point.rows), last = sizes.at(-1), first = sizes.length > 1 ? sizes[0] : last / 2;
  const top = Math.min(1, Math.ceil(1.15 * Math.max(0.01, rule, ...curve.map((point) => point.error)) * 25) / 25);
  const across = {
    title: "cycles trained on", ticks: sizes.filter((n) => n === last || n < last / 2), words: fixed,
    place: (n) => Math.log(n / first) / Math.log(last / first),
  };
  chart("curve", across, shareAxis("error", top), curve.map(({ rows, error }) => [rows, error, percent(error, 1)]),
    [[first, rule], [last, rule]], "simple rule");
}

function showSidecars() {
  byId("sidecars").hidden = data.sidecars.length === 0;
  table("sidecar-scores", ["Sidecar", "Asked", "Too late", "Scored", "Error"],
    data.sidecars.map(({ name, asked, missed, error }) => [name, fixed(asked), fixed(missed), fixed(error.of), shareCell(error, 1)]));
}

function showTrust() {
  const { scores, curve, afresh } = data.trust, [team] = data.players;
  put("trust-lead", `The next action is predicted wrongly in ${withBounds(team.error, 1)} of cycles, against ` +
    `${percent(ratio(team.rule), 1)} for the simple rule “kick if the ball is in reach, else dash” and ` +
    `${percent(scores.baselines.always_dash, 1)} for “always dash”.`);
  put("method", data.games.length > 1
    ? "Each cycle is predicted from the log’s exact state by a quickly trained model that never saw its game. "
    : "There is only one game, so each third of it is predicted by a model trained on the other two. That flatters the model; give more games for a fair figure. ",
  afresh ? "The models start from nothing, because the shipped one was trained on some of this play. " : "The models build on the shipped one, which saw none of this play. ",
  `A player’s own view is noisier, and gives more errors. Games: ${data.games.join(", ")}.`);
  table("confusion", ["Did \\ predicted", ...ACTIONS, "Recall"], ACTIONS.map((did) => [
    actionWord(did), ...ACTIONS.map((said) => tag(said === did ? "b" : "span", {}, fixed(scores.confusion[did][said]))),
    scores.recall[did] === null ? "–" : percent(scores.recall[did])]));
  chart("calibration", shareAxis("how sure it was", 1), shareAxis("how often right", 1),
    scores.calibration.map((bin) => [bin.confidence, bin.accuracy, several(bin.rows, "cycle")]), [[0, 0], [1, 1]], "ideal");
  put("calibration-gap", fixed(100 * scores.calibration_error, 1));
  showCurve(curve, ratio(team.rule));
}
