"""Keeping what a model was trained on out of its scores."""

from collections.abc import Iterator

import numpy as np

from agent_bridge.model import OpponentModel
from agent_bridge.model.lessons import is_sequel
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.datasets.fingerprints import is_among
from logparse.physics.state import BODY, STATE_NAMES

_HELD_OUT_SHARE = 0.2
_SHARED_BY_CHANCE = 20
"""So many states of two games can be alike, as they are after a kick-off."""
_SEEN_WITHIN = np.repeat([0.7, 0.1], 4)
"""For positions and velocities."""


def _sides(dataset: Dataset) -> Iterator[Array]:
    """The rows of each side in each game."""
    starts = dataset.game_starts()
    for rows in np.split(np.arange(len(dataset)), starts[1:]):
        left = dataset["side"][rows] == "l"
        yield from (rows[mask] for mask in (left, ~left) if mask.any())


def _hashes(states: Array) -> Array:
    weights = np.sqrt(np.arange(2, BODY + 2))
    return (states[:, :BODY].astype(np.float64).round(2) @ weights).round(9)


def _views_of(rows: Dataset, queries: Array) -> int:
    """How many of the queries show one of the rows: its cycle and number, and nearly its state."""
    moments, asked = (16 * part["cycle"] + part["unum"] for part in (rows, queries))
    order = np.argsort(moments)
    nearest = order[np.searchsorted(moments, asked, sorter=order).clip(max=len(rows) - 1)]
    gaps = np.abs(rows.states[nearest] - queries["state"])[:, :BODY]
    return int(((moments[nearest] == asked) & (gaps < _SEEN_WITHIN).all(axis=1)).sum())


def seen_rows(model: OpponentModel, dataset: Dataset) -> Array:
    """A mask of the rows whose side and game the model was trained on, or has lessons of.

    A game is known by its content. A model without a fingerprint is asked for its stored cases.
    """
    lessons = model.lessons()
    queries = lessons["track"]["query"][~is_sequel(lessons)]
    stored = _hashes(np.vstack([queries["state"], model.experts[0].cases["state"]]))
    seen = np.zeros(len(dataset), bool)
    for rows in _sides(dataset):
        own = Dataset({name: dataset[name][rows] for name in ("cycle", "unum", *STATE_NAMES)})
        shared = max(len(np.intersect1d(_hashes(own.states), stored)), _views_of(own, queries))
        seen[rows] = is_among(own, model.seen) or shared > _SHARED_BY_CHANCE
    return seen


def rows_to_hold_out(dataset: Dataset, eligible: Array) -> tuple[Array, str]:
    """A mask of about a fifth of the eligible rows, and how to name them.

    They are the last whole games; of a single game, its last fifth.
    """
    games = np.searchsorted(dataset.game_starts(), np.arange(len(dataset)), side="right")
    choices = np.unique(games[eligible])
    if games[-1] > 1:
        chosen = choices[-max(1, round(_HELD_OUT_SHARE * len(choices))) :]
        return eligible & np.isin(games, chosen), f"{len(chosen)} of {games[-1]} games"
    late = np.arange(len(dataset)) >= (1 - _HELD_OUT_SHARE) * len(dataset)
    return eligible & late, "the last fifth of the only game, which flatters it"
