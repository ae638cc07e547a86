"""Where a defender would have believed the other players to be.

Ages and errors were measured on helios-base's views of two champions.
"""

import numpy as np

from dribblecast_jit import Array
from logparse.formats.frames import TEAM_SIZE

_MEAN_AGE = 5.0
_FORGOTTEN_AT = 30
_UNUM_UNKNOWN_CHANCE = 0.015
_ERROR_BY_DISTANCE = 0.025
_DRIFT = 0.3
"""Metres a cycle, while he is out of sight."""
_LONGEST_DRIFT = 4.0
_SAME_PLAYER_WITHIN = 0.5


def watch_players(places: Array, rows: Array, observers: Array, rng: np.random.Generator) -> Array:
    """One side's (rows, 11, 2) true places as (views, 11, 4) of x, y, unum and age.

    The observer himself is left out. Those who are known come first, and NaN fills the rest.
    """
    shape = (len(rows), TEAM_SIZE)
    if np.isnan(places).all():
        return np.broadcast_to(np.float32(np.nan), (*shape, 4))
    truth = places[rows].astype(np.float32)
    offsets = truth - observers[:, None].astype(np.float32)
    distance = np.sqrt(np.square(offsets[..., 0]) + np.square(offsets[..., 1]))
    age = np.floor(_MEAN_AGE * rng.standard_exponential(shape, np.float32))
    spread = np.hypot(_ERROR_BY_DISTANCE * distance, np.minimum(_DRIFT * age, _LONGEST_DRIFT))
    players = np.empty((*shape, 4), np.float32)
    players[..., :2] = truth + 0.85 * spread[..., None] * rng.standard_normal(
        truth.shape, np.float32
    )
    players[..., 2] = np.where(
        rng.random(shape, np.float32) < _UNUM_UNKNOWN_CHANCE, -1, np.arange(1, TEAM_SIZE + 1)
    )
    players[..., 3] = age
    missing = ~(distance > _SAME_PLAYER_WITHIN) | (age > _FORGOTTEN_AT)
    players[missing] = np.nan
    order = np.argsort(missing, axis=1, kind="stable")
    return players[np.arange(len(rows))[:, None], order]
