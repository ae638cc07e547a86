// The findings, and the table of players.
function showFindings(choose) {
  put("findings", ...data.findings.map(({ topic, unum, title, share, unit, against }) => {
    const link = tag("a", { href: `#${topic}` }, title);
    link.onclick = () => choose(unum);
    const rest = against ? ` The others: ${percent(ratio(against))}.` : "";
    return tag("li", {}, link, tag("p", {}, tag("b", {}, percent(ratio(share))), ` of ${fixed(share.of)} ${unit}.`),
      tag("p", { class: "hint" }, `95% interval ${bounds(share)}.${rest}`));
  }));
  put("findings-note", data.findings.length
    ? `Of ${several(data.claims_tried, "habit")} that were looked for, these are the clearest that chance does not explain. They describe play against the opponents in these games.`
    : "This sample is too small to support any finding. Give more games, and read the figures below with their intervals.");
}

const countColumn = (title, pick) => ({ title, value: pick, cell: (p) => fixed(pick(p)) });
const shareColumn = (title, pick, digits = 0) => ({ title, value: (p) => ratio(pick(p)), cell: (p) => shareCell(pick(p), digits) });
const COLUMNS = [
  {
    title: "Player", value: (p) => p.unum, rising: true,
    cell: (p) => tag("span", {}, tag("button", {}, nameOf(p.unum)), ...p.thin ? [" ", tag("small", {}, "thin sample")] : []),
  },
  countColumn("Cycles", (p) => p.rows),
  countColumn("Spells", (p) => p.spells),
  {
    title: "Metres", value: (p) => p.advance[0],
    cell: ({ advance: [mean, margin] }) => tag("span", {}, fixed(mean, 1), " ", tag("small", {}, margin === null ? "" : `± ${fixed(margin, 1)}`)),
  },
  ...data.sequels ? [
    countColumn("Passes", (p) => p.passes.completed.of),
    shareColumn("Completed", (p) => p.passes.completed),
    countColumn("Shots", (p) => p.shots.scored.of),
    shareColumn("Lost", (p) => p.losses.share),
  ] : [],
  shareColumn("Out of reach", (p) => p.reach.share),
  { ...shareColumn("Error", (p) => p.error, 1), rising: true },
  shareColumn("Simple rule", (p) => p.rule, 1),
];

// Returns a function that marks the chosen player's row.
function showPlayers(choose) {
  const rows = table("players", COLUMNS.map(({ title }) => tag("button", {}, title)),
    data.players.map((player) => COLUMNS.map(({ cell }) => cell(player))));
  rows.forEach((row, k) => {
    row.classList.toggle("thin", data.players[k].thin);
    row.onclick = () => choose(data.players[k].unum);
    COLUMNS.forEach(({ title }, column) => row.cells[column].dataset.label = title);
  });
  const heads = [...byId("players").tHead.rows[0].cells];
  heads[0].ariaSort = "ascending";
  heads.forEach((head, column) => head.onclick = () => {
    const { value, rising } = COLUMNS[column], up = head.ariaSort ? head.ariaSort === "descending" : rising;
    heads.forEach((other) => other.ariaSort = null);
    head.ariaSort = up ? "ascending" : "descending";
    // The team stays on top, and a thin sample never leads a ranking.
    const rank = (p) => p.unum === null ? 0 : value(p) === null ? 3 : p.thin && column > 0 ? 2 : 1;
    const order = [...data.players].sort((a, b) => rank(a) - rank(b) || (up ? 1 : -1) * (value(a) - value(b)));
    byId("players").tBodies[0].append(...order.map((player) => rows[data.players.indexOf(player)]));
  });
  return (player) => rows.forEach((row, k) => row.querySelector("button").ariaPressed = data.players[k] === player);
}
