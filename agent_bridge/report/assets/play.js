// What he does with the ball: passes, shots, answers to pressure, and losses.
const drawnNote = (marks, total) => marks.length < total ? [tag("span", {}, `${fixed(marks.length)} of ${fixed(total)} are drawn`)] : [];
const metres = (number) => `${fixed(number)}\u00a0m`;

function showPassArrows({ marks, completed }, link) {
  const shown = link ? marks.filter((mark) => mark.from === link.from && mark.to === link.to) : marks;
  const opacity = Math.max(0.3, Math.min(0.9, 6 / Math.sqrt(shown.length)));
  drawPitch("pass-map", shown.map(({ from, to, start, end }) => hinted(
    arrow(...start, ...end, to ? COLOURS.good : COLOURS.bad, 0.3, 1.5, { class: "mark", opacity }),
    `${nameOf(from)} to ${to ? `number ${to}` : "nobody"}`)));
  put("pass-legend", ...legendOf(link ? [[stroke(COLOURS.good), `from number ${link.from} to number ${link.to}`]]
    : [[stroke(COLOURS.good), "completed"], [stroke(COLOURS.bad), "not completed"]]), ...drawnNote(shown, (link?.share ?? completed)[link ? "hits" : "of"]));
}

function showPassNetwork({ links }) {
  const passers = data.players.filter((p) => p.unum !== null), most = Math.max(...links.map((link) => link.share.hits));
  const places = new Map(passers.map((p) => [p.unum, p.passes.place]));
  const usual = links.filter(({ from, to, share }) => share.hits >= most / 8 && places.get(from) && places.get(to));
  drawPitch("pass-map", [
    ...usual.reverse().map(({ from, to, share }) => {
      const [a, b] = [places.get(from), places.get(to)], way = Math.atan2(b[1] - a[1], b[0] - a[0]) * 180 / Math.PI, weight = share.hits / most;
      return hinted(arrow(...polar(2.5, way + 20, a), ...polar(2.7, way + 160, b), COLOURS.good, 0.15 + weight, 1.3 + 1.7 * weight, { opacity: 0.35 + 0.65 * weight }),
        `${nameOf(from)} to number ${to}: ${several(share.hits, "pass", "passes")}`);
    }),
    ...passers.filter((p) => p.passes.place).map((p) => shirt(...p.passes.place, p.unum, 2.2, COLOURS.theirs, COLOURS.ink))]);
  put("pass-legend", ...legendOf([[disc(0, 0, 0.8, COLOURS.theirs), "where he passes from, at the median"], [stroke(COLOURS.good), "the usual passes; wider is more often"]]));
}

function showPasses({ unum, passes }) {
  const { completed, links } = passes, listed = links.slice(0, 10), rest = completed.hits - sum(listed.map((link) => link.share.hits));
  const overview = () => unum === null ? showPassNetwork(passes) : showPassArrows(passes);
  put("pass-lead", completed.of ? `${several(completed.of, "pass", "passes")}, of which ${withBounds(completed)} reached a team-mate.` : "No pass.");
  const rows = table("links", ["Pass", "Times", "His share", "Most often from"], [
    ...listed.map((link) => [tag("button", { "aria-pressed": false }, `${link.from} → ${link.to}`), fixed(link.share.hits), shareCell(link.share), link.zone]),
    ...rest ? [["Others", fixed(rest), "", ""]] : []]);
  listed.forEach((link, k) => rows[k].onclick = () => {
    const button = rows[k].querySelector("button"), wasChosen = button.ariaPressed === "true";
    byId("links").querySelectorAll("button").forEach((other) => other.ariaPressed = other === button && !wasChosen);
    if (wasChosen) overview();
    else showPassArrows(data.players.find((p) => p.unum === link.from).passes, link);
  });
  overview();
}

function showShots({ unum, shots: { scored, marks, distance, zones, shooters } }) {
  put("shot-lead", scored.of ? `${several(scored.of, "shot")} and ${several(scored.hits, "goal")}, from a median of ${metres(distance)}.` : "No shot.");
  // Turned so that the goal is on top, and their left is the reader's.
  const depth = Math.max(30, ...marks.map(({ start: [x] }) => x + 56)), box = [-36, -56, 72, depth + 7];
  const sign = (x, y, size, goal) => disc(x, y, size, goal ? COLOURS.bad : "white", COLOURS.ink, size / 5);
  draw(byId("shot-map"), box, [shape("g", { transform: "rotate(90)" }, ...emptyPitch(0.16), ...marks.map(({ from, start, end, goal }) => hinted(
    shape("g", { class: "mark" }, line(...start, ...end, goal ? COLOURS.bad : COLOURS.grey, 0.08, { opacity: 0.7 }), sign(...start, 0.5, goal)),
    `${nameOf(from)}: ${goal ? "goal" : "no goal"}`))), ...bearings(box, 10, -90)]);
  put("shot-legend", ...legendOf([[sign(0, 0, 0.7, true), "goal"], [sign(0, 0, 0.7, false), "no goal"], [stroke(COLOURS.grey), "the aim"]]),
    ...drawnNote(marks, scored.of));
  for (const [id, title, parts] of [["shot-zones", "From", zones], ["shooters", "By", unum === null ? shooters : []]]) {
    table(id, [title, "Shots", "Goals", "Of all shots"], parts.map(({ name, share, goals }) => [name, fixed(share.hits), fixed(goals), shareCell(share)]));
  }
}

function showPressure({ pressure: { released, rose, sides } }) {
  put("pressure-lead", released.of ? `Pressed in ${several(released.of, "spell")}. He passes or shoots within ` +
    `${data.limits.answer_cycles} cycles in ${withBounds(released)} of them.` : "Never pressed.");
  const holds = released.of - sum(rose.flat());
  const most = Math.max(1, ...rose.flat()), turn = 360 / rose.length, radius = (count) => 78 * Math.sqrt(count / most);
  const petals = rose.flatMap((counts, s) => counts.flatMap((count, k) => {
    const from = -90 + (s + 0.45 * (k - 1)) * turn, colour = [COLOURS.good, COLOURS.bad][k];
    return count === 0 ? [] : [wedge(0, radius(count), from, from + 0.45 * turn, { fill: colour, stroke: "white", "stroke-width": 0.7 }),
      label(...polar(Math.max(40, radius(count) + 9), from + 0.225 * turn), fixed(count), 9, colour)];
  }));
  draw(byId("rose"), [-155, -114, 310, 228], [disc(0, 0, 98, "#f4f6f9"), ...petals,
    label(-102, 0, "his left", 11, COLOURS.ink, "end"), label(102, 0, "his right", 11, COLOURS.ink, "start"),
    label(0, -106, "forward", 11), label(0, 106, "back", 11)]);
  put("rose-legend", ...legendOf([[swatch(COLOURS.good), "keeps the ball"], [swatch(COLOURS.bad), "passes or shoots"]]),
    ...holds ? [tag("span", {}, `and holds it ${several(holds, "time")}`)] : []);
  table("ways", ["Pressed from", ...data.ways], sides.map(({ name, ways }) =>
    [tag("span", {}, name, " ", tag("small", {}, several(ways[0].of, "time"))), ...ways.map((share) => shareCell(share))]));
}

const LOSS_SIGNS = [
  (x, y, size) => disc(x, y, size, COLOURS.bad),
  (x, y, size) => shape("polygon", { points: [-90, 30, 150].map((way) => polar(1.25 * size, way, [x, y])).join(" "), fill: COLOURS.good }),
  (x, y, size) => shape("rect", { x: x - 0.85 * size, y: y - 0.85 * size, width: 1.7 * size, height: 1.7 * size, fill: COLOURS.turn }),
  (x, y, size) => disc(x, y, 0.85 * size, "none", COLOURS.ink, size / 3),
];

function showLosses({ losses: { share, marks, thirds } }) {
  put("loss-lead", share.of ? `${fixed(share.hits)} of ${several(share.of, "spell")} end with the ball lost: ${withBounds(share)}.` : "No spell has a known end.");
  drawPitch("loss-map", marks.map(({ from, cause, start }) =>
    hinted(shape("g", { class: "mark", opacity: 0.8 }, LOSS_SIGNS[cause](...start, 0.9)), `${nameOf(from)}: ${data.causes[cause]}`)));
  put("loss-legend", ...legendOf(data.causes.map((cause, k) => [LOSS_SIGNS[k](0, 0, 0.75), cause])), ...drawnNote(marks, share.hits));
  table("causes", ["How", ...data.thirds, "All"], share.hits ? data.causes.map((cause, k) =>
    [cause, ...thirds[k].map((count) => fixed(count)), tag("b", {}, fixed(sum(thirds[k])))]) : []);
}

function showPlay(player) {
  for (const show of [showPasses, showShots, showPressure, showLosses]) show(player);
  const { passes, shots, pressure, losses } = player;
  const events = { passes: passes.completed.of, shots: shots.scored.of, pressure: pressure.released.of, losses: losses.share.hits };
  for (const [id, count] of Object.entries(events)) byId(id).querySelector(".pair").hidden = count === 0;
}
