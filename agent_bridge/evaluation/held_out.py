"""Keeping what a model was trained on out of its scores."""

from collections.abc import Iterator

import numpy as np

from agent_bridge.model import OpponentModel
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.datasets.fingerprints import is_among
from logparse.physics.state import BODY

_HELD_OUT_SHARE = 0.2
_CHANCE_MATCHES = 10
"""Two games can open with the same kick-off."""


def _sides(dataset: Dataset) -> Iterator[Array]:
    """The rows of each side in each game."""
    starts = dataset.game_starts()
    for rows in np.split(np.arange(len(dataset)), starts[1:]):
        left = dataset["side"][rows] == "l"
        yield from (rows[mask] for mask in (left, ~left) if mask.any())


def _hashes(states: Array) -> Array:
    return states[:, :BODY].astype(np.float32).astype(np.float64) @ np.sqrt(np.arange(2, BODY + 2))


def seen_rows(model: OpponentModel, dataset: Dataset) -> Array:
    """A mask of the rows whose side and game the model was trained on, or has exact lessons of.

    A game is known by its content. A model without a fingerprint is asked for its stored cases.
    """
    states = [model.lessons()["track"]["query"]["state"], model.experts[0].cases["state"]]
    stored, seen = _hashes(np.vstack(states)), np.zeros(len(dataset), bool)
    for rows in _sides(dataset):
        own = dataset.take(rows)
        shared = len(np.intersect1d(_hashes(own.states).round(9), stored.round(9)))
        seen[rows] = is_among(own, model.seen) or shared > _CHANCE_MATCHES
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
