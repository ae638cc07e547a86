"""A team's rows as a coach counts them: spells on the ball, and the touches within them.

Places are complex numbers, x + iy, in the frame of the rows, where the team attacks -x.
"""

from typing import NamedTuple

import numpy as np

from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.physics.forward import reach
from logparse.physics.kicks import KEEP, SHOT
from logparse.physics.parameters import make_physics
from logparse.physics.state import KICK

PRESSURE_M = 5.0
"""About what a defender runs in `ANSWER_CYCLES`."""
ANSWER_CYCLES = 5
"""How long his answer to pressure is followed."""
_PATH_ROUNDING_M = 0.02

SPELL = np.dtype(
    [
        ("game", "i8"),
        ("unum", "i8"),
        ("cycles", "i8"),  # from his first row to his last touch
        ("advance", "f8"),  # the metres that he moves forward in those
        ("kind", "i8"),  # one of KINDS, or -1 if he had no touch or the end is unknown
        ("ending", "U8"),
        ("receiver", "i8"),
        ("last_touch", "c16"),
        ("kicked", "c16"),  # the ball's first step from there
        ("end", "c16"),
        ("presser", "c16"),  # from him to the opponent who first presses him, or NaN
        ("answer", "c16"),  # the ball's way from then on
        ("released", "?"),  # whether that answer is a pass or a shot
    ]
)
TOUCH = np.dtype([("game", "i8"), ("unum", "i8"), ("spell", "i8"), ("kick", "?"), ("gap", "i8")])
"""A cycle with the ball in reach, and for how many it is then out of reach before the next."""


class Play(NamedTuple):
    """All that the rows say about spells."""

    spells: Array
    touches: Array
    spell_of_row: Array


def places(rows: Dataset, x: str, y: str) -> Array:
    """Two columns as complex numbers."""
    return np.asarray(rows.stack((x, y)) @ [1, 1j])


def reaches(rows: Dataset) -> Array:
    """Each row's kickable distance; a standard player's where it is unknown."""
    standard = reach(make_physics(rows.main_physics())[0])
    return np.where(np.isnan(rows["reach"]), standard, rows["reach"])


def game_numbers(rows: Dataset) -> Array:
    """For each row, how many games came before its own."""
    return np.searchsorted(rows.game_starts(), np.arange(len(rows)), side="right") - 1


def read_play(dataset: Dataset) -> Play:
    """Find the spells. One lasts until another player has the ball or play stops; in rows without
    sequels, for as long as the episode does.
    """
    games = game_numbers(dataset)
    order = np.lexsort((dataset["unum"], dataset["side"], games))
    rows, games = dataset.take(order), games[order]
    starts = _starts(rows, games)
    spell, first = np.cumsum(starts) - 1, np.flatnonzero(starts)
    player, ball = places(rows, "px", "py"), places(rows, "bx", "by")
    touching = np.flatnonzero(abs(ball - player) <= reaches(rows))
    last = first.copy()
    np.maximum.at(last, spell[touching], touching)

    spells = np.zeros(len(first), SPELL)
    spells["game"], spells["cycles"] = games[first], rows["cycle"][last] - rows["cycle"][first] + 1
    spells["advance"] = (player[first] - player[last]).real
    for name in ("unum", "ending", "receiver"):
        spells[name] = rows[name][last]
    spells["last_touch"], spells["end"] = ball[last], places(rows, "end_x", "end_y")[last]
    spells["kicked"] = (places(rows, "next_bx", "next_by") - ball)[last]
    known = np.isin(last, touching) & (spells["ending"] != "") & np.isfinite(spells["end"])
    kinds = np.where(spells["ending"] == "goal", SHOT, rows.kinds[last])
    spells["kind"] = np.where(known, kinds, -1)
    _add_pressure(spells, rows, spell, touching, last)
    return Play(spells, _touches(rows, games, spell, touching), spell[np.argsort(order)])


def _starts(rows: Dataset, games: Array) -> Array:
    ends_in, starts = rows["ends_in"][:-1], np.ones(len(rows), bool)
    starts[1:] = np.where(
        np.isnan(ends_in), np.diff(rows["episode"]) != 0, np.diff(rows["cycle"]) >= ends_in
    )
    for column in (games, rows["side"], rows["unum"]):
        starts[1:] |= column[1:] != column[:-1]
    return starts


def _path(rows: Dataset, name: str, picked: Array) -> Array:
    return np.asarray(rows[name][picked] @ np.array([1, 1j], np.complex64))


def _add_pressure(spells: Array, rows: Dataset, spell: Array, touching: Array, last: Array) -> None:
    presser = places(rows, "d1x", "d1y") - places(rows, "px", "py")
    pressed = touching[abs(presser[touching]) <= PRESSURE_M]
    which, firsts = np.unique(spell[pressed], return_index=True)
    at, kick = pressed[firsts], last[which]
    # The ball is followed only for as long as it is his.
    cycles = np.fmin(rows["ends_in"][at], ANSWER_CYCLES).astype(int).clip(1)
    carried = _path(rows, "ball_path", at)[np.arange(len(at)), cycles - 1]
    soon = rows["cycle"][kick] - rows["cycle"][at] < ANSWER_CYCLES
    released = soon & (spells["kind"][which] > KEEP)
    spells["presser"] = spells["answer"] = np.nan
    spells["presser"][which], spells["released"][which] = presser[at], released
    spells["answer"][which] = np.where(released, spells["kicked"][which], carried)


def _touches(rows: Dataset, games: Array, spell: Array, touching: Array) -> Array:
    follows = spell[touching[1:]] == spell[touching[:-1]]
    at, then = touching[:-1][follows], touching[1:][follows]
    gaps = rows["cycle"][then] - rows["cycle"][at] - 1
    # A cycle without a command has no row, but the paths show whether he had the ball in it.
    apart = (places(rows, "bx", "by") - places(rows, "px", "py"))[at, None]
    apart = apart + _path(rows, "ball_path", at) - _path(rows, "player_path", at)
    back = abs(apart) <= reaches(rows)[at, None] - _PATH_ROUNDING_M
    touches = np.zeros(len(at), TOUCH)
    touches["game"], touches["unum"], touches["spell"] = games[at], rows["unum"][at], spell[at]
    touches["kick"] = rows.actions[at] == KICK
    touches["gap"] = np.where(back.any(axis=1), np.minimum(back.argmax(axis=1), gaps), gaps).clip(0)
    return touches
