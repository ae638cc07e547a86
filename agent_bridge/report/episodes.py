"""Whole spells for the page's player: each cycle's scene, and what the model said in it."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from agent_bridge.model import OpponentModel
from agent_bridge.report.answers import ask, rounded
from agent_bridge.report.held_out import HeldOut
from agent_bridge.report.sidecars import Sidecars
from agent_bridge.report.spells import Play, reaches
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.physics.kicks import KEEP, PASS, SHOT
from logparse.physics.state import BODY, BX, PVX, PX

LEAST_CYCLES, MOST_CYCLES = 10, 600
"""A spell that is shorter or longer is not listed."""

_MOST_SPELLS = 48
_CYCLES_IN_ALL = 2400
_OUTCOMES = {
    "lost": "lost", "goal": "goal", "caught": "caught by the keeper", "out": "out of play",
    "stopped": "play stopped", "passed": "left to number {}",
}  # fmt: skip


def describe_episodes(held_out: HeldOut, play: Play, sidecars: Sidecars) -> list[dict[str, Any]]:
    """A choice of spells; recorded ones first, and then those in which he carries it farthest."""
    episodes, dataset = [], held_out.scored.truth
    recorded = np.bincount(play.spell_of_row, sidecars.covered(dataset)) > 0
    chosen = _choose(play.spells, recorded)
    for spell in chosen[np.lexsort((-play.spells["advance"][chosen], ~recorded[chosen]))]:
        rows = np.flatnonzero(play.spell_of_row == spell)
        fold, *more = np.unique(held_out.model_of_row[rows])
        if more:  # It runs from one third of a game into the next, so every model knows a part.
            continue
        model = held_out.models[fold]
        episode = _episode(model, dataset.take(rows), play.spells[spell])
        _add_end(episode["steps"], dataset, rows[-1])
        sidecars.add_to(episode)
        episodes.append(episode)
    return episodes


def _choose(spells: Array, recorded: Array) -> Array:
    """Each player in turn gets his longest spell with an outcome that he has not shown yet."""
    fitting = np.flatnonzero((spells["cycles"] >= LEAST_CYCLES) & (spells["cycles"] <= MOST_CYCLES))
    longest = fitting[np.lexsort((-spells["cycles"][fitting], ~recorded[fitting]))]
    varied = longest[np.argsort(_repeats(spells[longest][["unum", "kind", "ending"]]), stable=True)]
    chosen = varied[np.argsort(_repeats(spells["unum"][varied]), stable=True)][:_MOST_SPELLS]
    return chosen[np.cumsum(spells["cycles"][chosen]) <= _CYCLES_IN_ALL]


def _repeats(values: Array) -> Array:
    """For each value, how often it has occurred before."""
    counters: defaultdict[Any, Iterator[int]] = defaultdict(itertools.count)
    return np.array([next(counters[value]) for value in values.tolist()], int)


def _outcome(spell: Any) -> str:
    if spell["kind"] < 0:
        return "end unknown"
    if spell["kind"] == PASS and spell["ending"] == "passed":
        return f"pass to number {spell['receiver']}"
    ending = _OUTCOMES[spell["ending"]].format(spell["receiver"])
    if spell["kind"] == KEEP or spell["ending"] == "goal":
        return ending
    return f"{'shot' if spell['kind'] == SHOT else 'pass'}, {ending}"


def _episode(model: OpponentModel, rows: Dataset, spell: Any) -> dict[str, Any]:
    steps, answers = [], ask(model, rows)
    cycles, states = rows["cycle"].tolist(), rows.states
    # Each row stands for the cycles up to the next row, and the last for those to the spell's end.
    spans = [*np.diff(cycles), int(np.nan_to_num(rows["ends_in"][-1]))]
    for row, (cycle, state) in enumerate(zip(cycles, states, strict=True)):
        steps.append(
            {
                "cycle": cycle,
                "player": rounded(state[PX:BX]),
                "ball": rounded(state[BX:PVX]),
                "body": round(state[BODY]),
                "state": rounded(state),
                "did": rows["action"][row],
                **_players(rows, row),
                "said": answers[row],
            }
        )
        paths = np.hstack([rows[name][row] for name in ("player_path", "ball_path")]) + state[:PVX]
        for later, place in enumerate(rounded(paths[: max(spans[row] - 1, 0)]), 1):
            if np.isfinite(place).all():
                over = row == len(rows) - 1
                steps.append(
                    {"cycle": cycle + later, "player": place[:2], "ball": place[2:], "over": over}
                )
    return {
        "game": rows["game"][0],
        "unum": spell["unum"],
        "outcome": _outcome(spell),
        "reach": rounded(reaches(rows)[0]),
        "steps": steps,
    }


def _add_end(steps: list[dict[str, Any]], dataset: Dataset, last: int) -> None:
    """The cycle in which the spell ends. If a team-mate then acts, his row shows the players."""
    end = dataset.take(slice(last, last + 1)).stack(("end_x", "end_y", "ends_in"))[0]
    if not np.isfinite(end).all():
        return
    cycle = int(dataset["cycle"][last] + end[2])
    step = {"cycle": cycle, "player": steps[-1]["player"], "ball": rounded(end[:2]), "over": True}
    then = dataset.take(slice(last + 1, last + 2))
    if len(then) and all(then[name][0] == dataset[name][last] for name in ("game", "side")):
        theirs = then["opponents"][0].astype(float)
        theirs[np.arange(1, len(theirs) + 1) == then["unum"]] = then.states[0, PX:BX]
        others = {unum: [x, y, unum] for x, y, unum in _numbered(theirs)}
        if then["cycle"][0] == cycle and (him := others.pop(dataset["unum"][last], None)):
            step |= {**_players(then, 0), "theirs": [*others.values()], "player": him[:2]}
    steps.append(step)


def _numbered(places: Array) -> list[list[float]]:
    """[x, y, unum] of those who are on the pitch."""
    return [[*xy, k] for k, xy in enumerate(rounded(places, 1), 1) if np.isfinite(xy).all()]


def _players(rows: Dataset, row: int) -> dict[str, Any]:
    """Rows without a scene still have the nearest defenders, but not their numbers."""
    nearest = [[x, y, -1] for x, y, _ in _numbered(rows.defenders[row])]
    ours = _numbered(rows["teammates"][row]) or nearest
    return {"ours": ours, "theirs": _numbered(rows["opponents"][row])}
