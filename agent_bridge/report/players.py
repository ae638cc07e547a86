"""The figures and maps of a team and of each of its players."""

from typing import Any

import numpy as np

from agent_bridge.evaluation.intervals import Share, mean_and_margin
from agent_bridge.evaluation.metrics import Scored, reach_rule
from agent_bridge.report.habits import describe_spells, describe_touches
from agent_bridge.report.spells import Play, places, reaches
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.physics.state import ACTIONS, PITCH_HALF_LENGTH, PITCH_HALF_WIDTH

THIN = 20
"""Fewer spells than this are a thin sample of a player, and fewer events of a share."""

_PITCH_EDGES = (
    np.linspace(-PITCH_HALF_LENGTH, PITCH_HALF_LENGTH, 22),
    np.linspace(-PITCH_HALF_WIDTH, PITCH_HALF_WIDTH, 15),
)
_RINGS_IN_REACH = (0.0, 0.4, 0.6, 0.8)
"""Inner edges, as shares of his own reach."""
_RINGS_BEYOND_M = (1.5, 2.0, 3.0)
_SECTORS = 24
BINS = {
    "pitch": _PITCH_EDGES,
    "body": {"inside": len(_RINGS_IN_REACH), "beyond": _RINGS_BEYOND_M, "sectors": _SECTORS},
}


def describe_players(scored: Scored, play: Play) -> list[dict[str, Any]]:
    """The whole team, and then each number. `scored` holds the rows that `play` was read from."""
    rows, rule_wrong = scored.truth, reach_rule(scored) != scored.truth.actions
    cells, wrong, actions = _body_cells(rows), scored.wrong, rows.actions
    rings = len(_RINGS_IN_REACH) + 1 + len(_RINGS_BEYOND_M)
    # Whoever is beyond a line counts at that line, so that no cycle is missing from the map.
    ground = np.clip(rows.stack(("px", "py")), *np.transpose([e[[0, -1]] for e in _PITCH_EDGES]))
    all_groups = np.array([play.spell_of_row, play.spells["game"][play.spell_of_row]])

    def describe(unum: int | None) -> dict[str, Any]:
        def own(records: Any) -> Array:
            return np.asarray((records["unum"] == unum) | (unum is None))

        his, spells = own(rows), play.spells[own(play.spells)]
        groups = all_groups[:, his]
        body = np.zeros((len(ACTIONS), rings, _SECTORS), int)
        np.add.at(body, (actions[his], *cells[:, his]), 1)
        return {
            "unum": unum,
            "rows": his.sum(),
            "possession": Share.among(his, *all_groups),
            "spells": len(spells),
            "thin": len(spells) < THIN,
            "advance": mean_and_margin(spells["advance"], spells["game"]),
            "error": Share.among(wrong[his], *groups),
            "rule": Share.among(rule_wrong[his], *groups),
            "pitch": np.histogramdd(ground[his], _PITCH_EDGES)[0].astype(int),
            "body": body,
            "reach": describe_touches(play.touches[own(play.touches)]),
            **describe_spells(spells),
        }

    return [describe(unum) for unum in (None, *np.unique(rows["unum"]).tolist())]


def _body_cells(rows: Dataset) -> Array:
    """The ball's ring, of which the last has no end, and its sector from straight ahead."""
    ball = places(rows, "bx", "by") - places(rows, "px", "py")
    distance, limit = abs(ball), reaches(rows)
    ring = np.where(
        distance <= limit,
        np.digitize(distance / limit, _RINGS_IN_REACH) - 1,
        len(_RINGS_IN_REACH) + np.digitize(distance, _RINGS_BEYOND_M),
    )
    turns = (np.angle(ball, deg=True) - rows["body"]) / 360
    return np.array([ring, np.rint(turns * _SECTORS).astype(int) % _SECTORS])
