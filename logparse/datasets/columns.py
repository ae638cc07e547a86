"""The columns of a dataset: their names, types and shapes, and how a flat table spells them."""

import sys
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dribblecast_jit import Array
from logparse.formats.frames import TEAM_SIZE
from logparse.physics.state import STATE_NAMES

DEFENDERS = 5
PATH_CYCLES = 20
ENDINGS = ("passed", "lost", "goal", "caught", "out", "stopped")

NEXT_NAMES = tuple(f"next_{name}" for name in STATE_NAMES)
LEG_NAMES = ("left_power", "left_direction", "right_power", "right_direction")
DEFENDER_NAMES = tuple(f"d{rank + 1}{axis}" for rank in range(DEFENDERS) for axis in "xy")
NEAREST_NAMES = ("d1x", "d1y", "d1vx", "d1vy", "d1body")
REQUIRED = ("game", "episode", "team", "cycle", "side", "unum", *STATE_NAMES, "action")


class Column(NamedTuple):
    """How a column is held. One of `points` has the shape (rows, points, 2)."""

    dtype: str
    points: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one row's value."""
        return (self.points, 2) if self.points else ()

    def unknown(self, rows: int) -> Array:
        """A read-only column that says nothing, and takes no memory."""
        value = {"f": np.nan, "i": -1}.get(np.dtype(self.dtype).kind, "")
        return np.broadcast_to(np.array(value, self.dtype), (rows, *self.shape))


_REAL, _HALF, _WHOLE, _SHORT, _WORD, _SHARED_TEXT = map(Column, ("f4", "f2", "i4", "i2", "U", "O"))
COLUMNS: Mapping[str, Column] = {
    "game": _SHARED_TEXT, "episode": _WHOLE, "team": _SHARED_TEXT, "cycle": _WHOLE,
    "side": _WORD, "unum": _WHOLE, **dict.fromkeys(STATE_NAMES, _REAL), "action": _WORD,
    **dict.fromkeys(("power", "direction", "moment", *LEG_NAMES), _REAL),
    **dict.fromkeys((*NEXT_NAMES, *DEFENDER_NAMES, *NEAREST_NAMES), _REAL),
    "player_type": _SHORT, "reach": _REAL,
    "kind": _SHARED_TEXT, "release": _HALF, "release_in": _HALF, "receiver": _SHORT,
    "ending": _SHARED_TEXT, "ends_in": _HALF, "end_x": _HALF, "end_y": _HALF,
    "teammates": Column("f2", TEAM_SIZE), "opponents": Column("f2", TEAM_SIZE),
    "ball_path": Column("f2", PATH_CYCLES), "player_path": Column("f2", PATH_CYCLES),
}  # fmt: skip


def shared_text(texts: Array) -> Array:
    """The same texts as Python strings, each held once: eight bytes a row, however long."""
    if texts.dtype == object:
        return texts
    starts = np.flatnonzero(np.append(True, texts[1:] != texts[:-1])[: len(texts)])
    strings = np.array([sys.intern(text) for text in texts[starts].tolist()], object)
    return np.repeat(strings, np.diff(starts, append=len(texts)))


def flat_names(name: str) -> list[str]:
    """What a column is called in a flat table: `ball_path_1_x`, `ball_path_1_y`, and so on."""
    points = range(1, COLUMNS[name].points + 1)
    return [f"{name}_{point}_{axis}" for point in points for axis in "xy"] or [name]


def flattened(columns: Mapping[str, Array]) -> dict[str, Array]:
    """One-dimensional columns, under their `flat_names`."""
    flat: dict[str, Array] = {}
    for name in COLUMNS:
        names = flat_names(name)
        flat.update(zip(names, columns[name].reshape(-1, len(names)).T, strict=True))
    return flat
