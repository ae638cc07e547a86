// The player of whole spells, and what is said beside its scene.
function thumbnail([px, py, bx, by, , , bvx, bvy, body], reach, ...caption) {
  const ball = shape("g", { transform: `rotate(${-90 - body})` },
    line(bx - px, by - py, bx - px + bvx, by - py + bvy, COLOURS.kick, 0.06), football([bx - px, by - py], 0.14));
  const half = Math.max(2, Math.hypot(bx - px, by - py) + 0.8);
  return tag("div", {}, draw(shape("svg", { "aria-hidden": true }), [-half, -half, 2 * half, 2 * half],
    [...figure(0, 0, -90, reach, COLOURS.theirs, 0.05), ball]), ...caption);
}

function adviceWords({ command, angle, chance }, defender) {
  const way = angle ? `${Math.abs(angle)}° to his ${angle < 0 ? "left" : "right"}` : "straight ahead";
  return ["Advice", defender?.[3] > 0 ? ` to number ${defender[3]}` : "", ": ", tag("b", {}, command), ` ${way}, with a ${percent(chance)} chance of winning the ball.`];
}

function showSaid(said, step, { steps, reach, outcome }, silence) {
  byId("said").hidden = !said?.action;
  const did = step.did ? ["did ", actionWord(step.did)] : [step === steps.at(-1) ? outcome
    : step.over ? "the ball is on its way" : "no single kick, dash or turn"];
  if (!said?.action) return put("verdict", `Cycle ${step.cycle}: `, ...did, said ? "; the answer came too late" : step.did ? silence : "");
  put("verdict", `Cycle ${step.cycle}: predicted `, actionWord(said.action), ", ", ...did, step.did ? step.did === said.action ? " (right)" : " (wrong)" : "");
  table("probs", ["Next action", "", "Chance"], ACTIONS.map((action, k) => [actionWord(action),
    tag("span", { class: `bar ${action}`, style: `width: ${100 * said.probs[k]}%` }), percent(said.probs[k])]));
  put("release", said.release === undefined ? "" : `A chance of ${percent(said.release)} that he lets the ball go within three cycles.`,
    said.receiver ? ` If he passes, most likely to number ${said.receiver[0]} (${percent(said.receiver[1])}).` : "");
  put("advice", ...said.advice ? adviceWords(said.advice, said.defender) : said.defender ? ["No advice: the defender cannot contest the ball."] : []);
  byId("similar").hidden = !said.cases;
  put("cases", ...said.cases ? [thumbnail(step.state, reach, "now"), ...said.cases.map((stored) =>
    thumbnail(stored.state, reach, actionWord(stored.action), tag("br"), `distance ${fixed(stored.distance, 1)}`))] : []);
}

// Returns a function that lists one player's spells, and shows the given one or else the first.
function setUpEpisodes(onChoice) {
  const slider = byId("step");
  let episode = null, at = 0, timer = null;
  const show = (index) => {
    slider.value = at = clamp(index, 0, episode.steps.length - 1);
    const step = episode.steps[at], source = byId("source").value, said = source ? step.sidecars?.[source] : step.said;
    slider.ariaValueText = `Cycle ${step.cycle}`;
    drawScene(episode, at, said);
    showSaid(said, step, episode, source ? "; this sidecar was not asked about him" : "");
  };
  const setPlaying = (playing) => {
    clearInterval(timer);
    timer = playing ? setInterval(advance, 200) : null;
    put("play", playing ? "Pause" : "Play");
    byId("verdict").ariaLive = playing ? "off" : "polite";
  };
  const advance = () => {
    show(at + 1);
    if (at === episode.steps.length - 1) setPlaying(false);
  };
  const stepTo = (index) => {
    setPlaying(false);
    show(index);
  };
  const open = (index) => {
    episode = data.episodes[index];
    byId("episode").value = index;
    slider.max = episode.steps.length - 1;
    const { sidecars } = episode;
    put("source", ...sidecars.map((name) => tag("option", { value: name }, name)), tag("option", { value: "" }, "The report’s model"));
    byId("source").hidden = sidecars.length === 0;
    onChoice(index);
    stepTo(0);
  };
  byId("episode").onchange = ({ target }) => open(Number(target.value));
  byId("source").onchange = () => show(at);
  byId("back").onclick = () => stepTo(at - 1);
  byId("next").onclick = () => stepTo(at + 1);
  slider.oninput = () => stepTo(Number(slider.value));
  byId("play").onclick = () => {
    if (timer === null && at === episode.steps.length - 1) show(0);
    setPlaying(timer === null);
  };
  return (unum, wanted) => {
    const own = [...data.episodes.keys()].filter((k) => unum === null || data.episodes[k].unum === unum);
    put("episode", ...own.map((k) => {
      const { unum: number, outcome, game, steps } = data.episodes[k];
      return tag("option", { value: k }, `${nameOf(number)}, ${outcome}: ${game}, cycle ${steps[0].cycle} (${several(steps.length, "cycle")})`);
    }));
    byId("episode-player").hidden = own.length === 0;
    byId("no-episodes").hidden = own.length > 0;
    setPlaying(false);
    if (own.length) open(own.includes(wanted) ? wanted : own[0]);
    else onChoice(null);
  };
}
