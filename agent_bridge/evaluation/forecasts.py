"""Scores of forecasts against what then happened."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from agent_bridge.model.forecast.paths import roll
from agent_bridge.model.records import UNUM, X
from agent_bridge.streams import Stream
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.physics.parameters import STANDARD
from logparse.physics.state import BVX, BVY, BX, BY, PVX, PVY, PX, PY, length

HORIZON, SCENARIOS = 10, 16
"""What to ask for, so that all scores can be taken and compared with the manual's."""
_PATHS = {"ball_5": ("ball", 5), "ball_10": ("ball", 10), "player_10": ("player", 10)}
_STARTS = {"ball": ("bx", "by"), "player": ("px", "py")}


def energy_score(places: Array, chances: Array, truth: complex) -> float:
    """In metres, for places as complex numbers. For one place it is the plain error.

    >>> energy_score(np.array([0, 4j]), np.array([0.5, 0.5]), 0)
    1.0
    """
    spread = chances @ np.abs(places[:, None] - places) @ chances
    return float(chances @ np.abs(places - truth) - spread / 2)


def area_under_roc(scores: Array, happened: Array) -> float:
    """The chance that an event is scored above a non-event; NaN if there are not both."""
    events, others = scores[happened], np.sort(scores[~happened])
    if not len(events) or not len(others):
        return math.nan
    below, not_above = (np.searchsorted(others, events, side) for side in ("left", "right"))
    return float((below + not_above).mean() / 2 / len(others))


class ForecastScores:
    """Takes replies one by one, for they are large, and keeps their scores.

    Beside each stands that of a plain rule: the ball coasts and he keeps his pace; the nearer the
    ball, the likelier a release; and the nearest team-mate receives.
    """

    def __init__(self) -> None:
        self._energies: dict[str, list[tuple[float, float]]] = {name: [] for name in _PATHS}
        self._releases: list[tuple[float, float, float]] = []
        self._receivers: list[tuple[float, float]] = []

    def add(self, stream: Stream, number: int, reply: Mapping[str, Any] | None) -> None:
        """Score the reply to a stream's query, if that is about a row and has a forecast."""
        row = int(stream.rows[number])
        if row < 0 or not reply or not reply.get("scenarios"):
            return
        query, truth = stream.queries[number], stream.dataset
        state = query["state"].tolist()
        self._add_paths(reply["scenarios"], state, truth, row)
        if not math.isnan(release := float(truth["release"][row])):
            gap = length(state[BX] - state[PX], state[BY] - state[PY])
            self._releases.append((release, reply["release"], -gap))
        if truth["release_in"][row] == 0 and truth["receiver"][row] > 0 and reply["receivers"]:
            mates = query["opponents"][~np.isnan(query["opponents"][:, X])]
            nearest = np.square(mates[:, :2] - state[PX:BX]).sum(axis=1).argmin()
            named = mates[[np.argmax(reply["receivers"]), nearest], UNUM] == truth["receiver"][row]
            self._receivers.append((named[0], named[1]))

    def _add_paths(self, scenarios: Any, state: list[float], truth: Dataset, row: int) -> None:
        chances = np.array([scenario["p"] for scenario in scenarios])
        physics = truth.physics.get(truth["game"][row], STANDARD)
        for name, (who, cycles) in _PATHS.items():
            moved = complex(*truth[f"{who}_path"][row, cycles - 1].tolist())
            if math.isnan(moved.real) or len(scenarios[0][who]) < cycles:
                continue
            place = complex(*(float(truth[axis][row]) for axis in _STARTS[who])) + moved
            places = np.array([complex(*scenario[who][cycles - 1]) for scenario in scenarios])
            if who == "ball":
                way = roll(cycles, physics["ball_decay"])
                plain = complex(state[BX], state[BY]) + way * complex(state[BVX], state[BVY])
            else:
                way = cycles / physics["player_decay"]
                plain = complex(state[PX], state[PY]) + way * complex(state[PVX], state[PVY])
            self._energies[name].append((energy_score(places, chances, place), abs(plain - place)))

    def summary(self) -> dict[str, dict[str, float]]:
        """For each measure that could be taken: its `rows`, the `forecast` and the `plain` rule."""
        measures = {
            name: (len(pairs), *np.mean(pairs, axis=0))
            for name, pairs in {**self._energies, "receiver": self._receivers}.items()
            if pairs
        }
        happened, *scores = np.reshape(self._releases, (-1, 3)).T
        if 0 < happened.sum() < len(happened):
            areas = (area_under_roc(score, happened > 0) for score in scores)
            measures["release_auc"] = (len(happened), *areas)
        return {
            name: {"rows": rows, "forecast": float(own), "plain": float(plain)}
            for name, (rows, own, plain) in measures.items()
        }
