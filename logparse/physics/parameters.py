"""The simulator's parameters, as records that kernels can read."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from dribblecast_jit import Array
from logparse.errors import LogError
from logparse.formats.frames import Header

Physics = Any
"""One element of an array of `PHYSICS`."""

STANDARD: Mapping[str, float] = {
    "ball_size": 0.085, "ball_decay": 0.94, "ball_rand": 0.05, "ball_speed_max": 3.0,
    "ball_accel_max": 2.7, "player_size": 0.3, "player_decay": 0.4, "player_rand": 0.1,
    "player_speed_max": 1.05, "player_accel_max": 1.0, "inertia_moment": 5.0,
    "dash_power_rate": 0.006, "kickable_margin": 0.7, "kick_power_rate": 0.027, "kick_rand": 0.1,
    "minpower": -100.0, "maxpower": 100.0, "minmoment": -180.0, "maxmoment": 180.0,
    "min_dash_power": 0.0, "max_dash_power": 100.0, "min_dash_angle": -180.0,
    "max_dash_angle": 180.0, "dash_angle_step": 1.0, "side_dash_rate": 0.4, "back_dash_rate": 0.7,
    "extra_stamina": 50.0, "tackle_dist": 2.0, "tackle_width": 1.25,
    "player_decay_delta_min": -0.1, "player_decay_delta_max": 0.1,
    "inertia_moment_delta_factor": 25.0, "kickable_margin_delta_max": 0.1,
}  # fmt: skip
"""Server 19 with a player of unknown type. Used where there is no log to read, never for one."""

PHYSICS = np.dtype((np.record, np.dtype([(name, "f8") for name in STANDARD], align=True)))
MAX_PLAYER_TYPES = 1024

_SPREAD = ("player_decay_delta_min", "player_decay_delta_max", "kickable_margin_delta_max")
# Older servers and formats lack these. NaN makes whatever depends on them unknown, and clamps
# nothing.
_OPTIONAL = (
    "min_dash_angle", "max_dash_angle", "dash_angle_step", "side_dash_rate", "back_dash_rate",
    "extra_stamina", "tackle_dist", "tackle_width",
)  # fmt: skip
_POSITIVE = (
    "ball_decay", "player_decay", "player_size", "kickable_margin", "kick_power_rate",
    "dash_power_rate", "ball_speed_max", "player_speed_max", "maxpower",
)  # fmt: skip


def make_physics(values: Mapping[str, Any] = STANDARD) -> Array:
    """A one-element array of `PHYSICS`.

    Raises `LogError` if a needed value is missing or absurd.
    """
    known = {
        name: float(value)
        for name, value in values.items()
        if isinstance(value, int | float) and abs(value) < 1e6
    }
    # Before dashes had limits of their own, they shared the kick's.
    for dash_limit, limit in (("min_dash_power", "minpower"), ("max_dash_power", "maxpower")):
        if limit in known:
            known.setdefault(dash_limit, known[limit])
    wrong = [name for name in STANDARD if name not in known and name not in _OPTIONAL]
    wrong += [name for name in _POSITIVE if known.get(name, 1) <= 0]
    if wrong:
        raise LogError(f"the physics parameters are missing or invalid: {', '.join(wrong[:4])}")
    return np.array([tuple(known.get(name, math.nan) for name in STANDARD)], PHYSICS)


def physics_values(physics: Physics) -> dict[str, float]:
    """The known values of a record: the inverse of `make_physics`."""
    return {name: float(physics[name]) for name in STANDARD if not math.isnan(physics[name])}


def physics_table(header: Header) -> Array:
    """A log's physics by player type. The last record stands for a player of unknown type."""
    general = {**header.player_param, **header.server_param}
    described = [number for number in header.player_types if 0 <= number < MAX_PLAYER_TYPES]
    table = np.repeat(make_physics(general), max(described, default=-1) + 2)
    for number in described:
        values = {**general, **header.player_types[number], **dict.fromkeys(_SPREAD, 0.0)}
        table[number] = make_physics(values)[0]
    return table


def type_rows(table: Array, types: Array) -> Array:
    """The row of `physics_table` for each of a log's type ids."""
    return np.where((types >= 0) & (types < len(table)), types, len(table) - 1)
