// Where he has the ball: on the pitch, around his body, and out of his reach.
function showGround({ pitch, rows }) {
  const [xs, ys] = data.bins.pitch, { paint, legend } = shades(Math.max(...pitch.flat()), COLOURS.heat);
  drawPitch("pitch", pitch.flatMap((column, i) => column.flatMap((cycles, k) => cycles === 0 ? [] : [
    hinted(shape("rect", {
      x: xs[i], y: ys[k], width: xs[i + 1] - xs[i], height: ys[k + 1] - ys[k], "shape-rendering": "crispEdges", ...paint(cycles),
    }), several(cycles, "cycle"))])));
  put("pitch-legend", ...legend, tag("span", {}, `${several(rows, "cycle")} in all`));
}

// Rings are equally wide on the page, so that the feet are seen closely and the last ring has no end.
function bodyMap(counts, action, rows) {
  const { inside, beyond, sectors } = data.bins.body, turn = 360 / sectors, edge = counts.length, cycles = sum(counts.flat());
  const { paint, legend } = shades(Math.max(...counts.flat()), COLOURS[action]);
  const cells = counts.flatMap((ring, r) => ring.flatMap((here, s) => here === 0 ? [] : [
    hinted(wedge(r, r + 1, (s - 0.5) * turn - 90, (s + 0.5) * turn - 90, paint(here)), several(here, "cycle"))]));
  const circles = ["reach", ...beyond.map((metres) => `${metres} m`)].flatMap((name, k) => [
    disc(0, 0, inside + k, "none", k ? "#c3cad2" : COLOURS.ink, k ? 0.03 : 0.07, { "pointer-events": "none" }),
    fill(label(0, inside + k, name, 0.62), { class: "halo" }, [])]);
  return tag("figure", { class: "round" },
    tag("h3", { class: action }, `At a ${action}: ${several(cycles, "cycle")}, ${percent(cycles / rows)}`),
    draw(shape("svg", { role: "img", "aria-label": `Where the ball lies at a ${action}` }), [-edge - 0.2, -edge - 0.2, 2 * edge + 0.4, 2 * edge + 0.4],
      [disc(0, 0, edge, "#f4f6f9"), ...cells, ...circles, arrow(0, 0.6, 0, -0.9, COLOURS.ink, 0.14, 0.7)]),
    tag("div", { class: "legend" }, ...legend));
}

function showReach({ reach }) {
  const touches = sum(reach.gaps), [kept, ...gaps] = reach.gaps, most = Math.max(1, ...gaps), width = 320 / gaps.length;
  put("reach-lead", touches === 0 ? "No touch was followed by another of his own." :
    `Between two touches of one spell, the ball is out of reach in ${withBounds(reach.share)} of cycles. ` +
    `Of ${several(touches, "touch", "touches")}, ${percent(kept / touches)} keep it in reach, and ${withBounds(reach.long)} leave it for ${data.limits.long_gap} cycles or more.`);
  byId("gaps").toggleAttribute("hidden", kept === touches);
  draw(byId("gaps"), [0, 0, 330, 200], [
    ...gaps.flatMap((count, k) => {
      const cycles = k + 1, x = 5 + (k + 0.5) * width, height = 140 * count / most;
      return [shape("rect", { x: x - 0.42 * width, y: 160 - height, width: 0.84 * width, height, fill: cycles < data.limits.long_gap ? "#9fb3c8" : COLOURS.bad }),
        label(x, 152 - height, count ? fixed(count) : "", 10), label(x, 171, `${cycles}${cycles === gaps.length ? "+" : ""}`, 11)];
    }),
    line(5, 160, 325, 160, COLOURS.grey, 1), label(165, 191, "touches, by the cycles out of reach that follow", 11)]);
}

function showTouch(player) {
  showGround(player);
  showReach(player);
  put("body-maps", ...ACTIONS.map((action, k) => bodyMap(player.body[k], action, player.rows)));
}
