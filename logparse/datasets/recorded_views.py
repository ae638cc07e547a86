"""Views that real players recorded, matched with the rows of their game."""

import os

import numpy as np

from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.datasets.simulated_views import Views
from logparse.errors import LogError
from logparse.formats.frames import TEAM_SIZE
from logparse.formats.table import read_table
from logparse.physics.state import STATE_NAMES

AGE_NAMES = ("pos_age", "vel_age", "body_age", "face_age", "ball_pos_age", "ball_vel_age")
_COLUMNS = {
    "cycle": "i4", "observer_side": "U", "observer_unum": "i4", "unum": "i4",
    **dict.fromkeys((*STATE_NAMES, "observer_x", "observer_y"), "f8"),
    **dict.fromkeys(AGE_NAMES, "i4"),
}  # fmt: skip
_OPTIONAL = {"kicked": "f8", "reach": "f8", "teammates": "O", "opponents": "O"}
_SAME_PLAYER_WITHIN = 3.0


def read_views(path: str | os.PathLike[str], game: Dataset) -> list[Views]:
    """Each observer's views. One is tied to a row when cycle and number match an opponent's row."""
    table = read_table(path, _COLUMNS | _OPTIONAL, _COLUMNS)
    states = np.column_stack([table[name] for name in STATE_NAMES])
    if not np.isfinite(states).all():
        raise LogError(f"{path}: row {np.isfinite(states).all(axis=1).argmin() + 1} lacks a value")
    sides = np.strings.lower(table["observer_side"])
    known = zip(game["cycle"].tolist(), game["unum"].tolist(), game["side"] == "l", strict=True)
    row_of = {key: row for row, key in enumerate(known)}
    seen = zip(table["cycle"].tolist(), table["unum"].tolist(), sides != "l", strict=True)
    rows = np.array([row_of.get(key, -1) for key in seen], np.int64)

    tied = rows >= 0
    gaps = np.linalg.norm(states[tied, :2] - game.states[rows[tied], :2], axis=1)
    if not tied.any() or np.median(gaps) > _SAME_PLAYER_WITHIN:
        raise LogError(f"{path}: these views do not show the dribblers of the given game and team")
    views = Views(
        states,
        np.column_stack([table[name] for name in AGE_NAMES]),
        np.column_stack([table["observer_x"], table["observer_y"]]),
        table["cycle"],
        table["unum"],
        rows,
        table.get("kicked", np.zeros(len(rows))) > 0,
        table.get("reach", np.full(len(rows), np.nan)),
        _players(path, table, "teammates"),
        _players(path, table, "opponents"),
    )
    observers = table["observer_unum"] * 2 + (sides == "l")
    return [_of_one(views, observers == observer) for observer in np.unique(observers)]


def _players(path: str | os.PathLike[str], table: dict[str, Array], name: str) -> Array:
    players = np.full((len(table["cycle"]), TEAM_SIZE, 4), np.nan, np.float32)
    for row, text in enumerate(table.get(name, ())):
        try:
            listed = np.array(text.replace(",", ".").split(), np.float32).reshape(-1, 4)[:TEAM_SIZE]
        except ValueError:
            raise LogError(f"{path}: row {row + 1}: {name} is not x y unum age, repeated") from None
        players[row, : len(listed)] = listed
    return players


def _of_one(views: Views, mask: Array) -> Views:
    picked = np.flatnonzero(mask)
    return Views(*(column[picked[views.cycles[picked].argsort(kind="stable")]] for column in views))
