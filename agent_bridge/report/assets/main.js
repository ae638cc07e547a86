// What is chosen, and the page that follows from it. The controls only ever show this choice.
const chosen = { unum: null, episode: null };

function remember() {
  history.replaceState(chosen, "");
}

function choose(unum, episode = null) {
  const player = data.players.find((p) => p.unum === unum) ?? data.players[0];
  chosen.unum = player.unum;
  byId("player").value = player.unum ?? "";
  for (const title of document.querySelectorAll(".who")) {
    title.textContent = `${nameOf(player.unum)}${player.thin ? ", a thin sample" : ""}`;
  }
  markPlayer(player);
  showTouch(player);
  if (data.sequels) showPlay(player);
  listEpisodes(player.unum, episode);
}

const [team] = data.players;
put("summary", `${several(team.rows, "cycle")} on the ball in ${several(team.spells, "spell")}, from ${several(data.games.length, "game")}.`);
for (const element of document.querySelectorAll("[data-limit]")) element.textContent = data.limits[element.dataset.limit];
for (const element of document.querySelectorAll(".with-sequels")) element.hidden = !data.sequels;
byId("no-sequels").hidden = data.sequels;
put("player", ...data.players.map(({ unum }) => tag("option", { value: unum ?? "" }, nameOf(unum))));
byId("player").onchange = ({ target }) => choose(data.players[target.selectedIndex].unum);

showFindings(choose);
showSidecars();
showTrust();
const markPlayer = showPlayers(choose);
const listEpisodes = setUpEpisodes((episode) => {
  chosen.episode = episode;
  remember();
});
addEventListener("hashchange", remember);
choose(history.state?.unum, history.state?.episode);
