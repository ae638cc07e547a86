"""Knowing a game by its content, whatever it is called and however it was filtered or stored."""

import numpy as np

from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.physics.state import STATE_NAMES

_ONE_ROW_IN = 64
_ROWS_OF_EACH_PLAYER = 4
_CHANCE_MATCHES = 1
"""Two games can open with the same kick-off."""


def row_keys(dataset: Dataset) -> Array:
    """A 64-bit hash of each row's cycle, number and state."""
    keys = np.zeros(len(dataset), np.uint64)
    for name in ("cycle", "unum", *STATE_NAMES):
        values = dataset[name] + 0  # makes -0.0 and 0.0 one
        keys = (keys ^ values.view(np.uint32)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys


def fingerprint(dataset: Dataset) -> Array:
    """A sorted sample of `row_keys`: one in 64, and a few of every player in every game.

    Fingerprints are merged with `np.union1d`.
    """
    samples = [np.empty(0, np.uint64)]
    for game in dataset.games():
        keys, players = row_keys(game), game["unum"] * 2 + (game["side"] == "l")
        samples.append(keys[keys % _ONE_ROW_IN == 0])
        for player in np.unique(players):
            samples.append(np.sort(keys[players == player])[:_ROWS_OF_EACH_PLAYER])
    return np.unique(np.concatenate(samples))


def is_among(game: Dataset, known: Array) -> bool:
    """Whether rows of one game are among those that the fingerprint `known` was taken of."""
    return int(np.isin(row_keys(game), known).sum()) > _CHANCE_MATCHES
