"""Making queries: many from arrays, or one at a time from a request's keys."""

import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from agent_bridge.errors import DribblecastError
from agent_bridge.model.records import AGE, QUERY, TEAM_SIZE, Record, blank
from dribblecast_jit import Array, helper
from logparse.physics.state import (
    AGES,
    BODY,
    BX,
    PITCH_HALF_LENGTH,
    PITCH_HALF_WIDTH,
    PVX,
    PX,
    STATE_NAMES,
)

OFF_PITCH = 20.0
MAX_SPEED = 10.0
MAX_ANGLE = 720.0
MAX_REACH = 5.0
IMPOSSIBLE = (
    f"impossible state: positions must lie within {OFF_PITCH:g} m of the pitch, velocities within "
    f"{MAX_SPEED:g}, the body angle within {MAX_ANGLE:g} and reach within {MAX_REACH:g}; no age is "
    "negative"
)
KEYS = tuple(name for name in QUERY.names or () if name not in ("state", "exact"))
"""What a query may say besides `state` and `exact`."""

_LARGEST = 2.0**31
_BLANK = blank(QUERY).tobytes()
_NOBODY = (math.nan,) * (4 * TEAM_SIZE)
_STATE_SIZE = len(STATE_NAMES)
_NDARRAY = np.ndarray  # numpy's attributes are slow to look up


def make_queries(
    states: Array,
    *,
    exact: bool,
    cycles: Array | None = None,
    unums: Array | None = None,
    observers: Array | None = None,
    **columns: Array | None,
) -> Array:
    """Queries for `predict_many`. `columns` are further keys of `predict`, with a row each.

    >>> make_queries(np.zeros((2, 9)), exact=True, cycles=[7, 8], reach=1.1)["cycle"]
    array([7., 8.])
    """
    queries = blank(QUERY, len(states))
    given = {"cycle": cycles, "unum": unums, "observer": observers, **columns}
    for name, values in {"state": states, "exact": exact, **given}.items():
        if values is not None:
            queries[name] = values
    return queries


def _packer(name: str) -> tuple[Any, int, tuple[int, ...]]:
    fields: Any = QUERY.fields
    kind, offset = fields[name]
    return struct.Struct(f"{math.prod(kind.shape)}{kind.base.char}").pack_into, offset, kind.shape


_PACKERS = {name: _packer(name) for name in QUERY.names or ()}


class QueryWriter:
    """Fills one query again and again, several times faster than numpy's assignments do."""

    def __init__(self) -> None:
        self._bytes = bytearray(_BLANK)
        self.query = np.frombuffer(self._bytes, QUERY)
        self._state, self._exact_at = self.query["state"][0], _PACKERS["exact"][1]
        self._used = False

    def write(self, state: Any, exact: bool, keys: Mapping[str, Any]) -> None:
        """Raises `DribblecastError` for a key that is unknown or of the wrong shape."""
        if self._used:
            self._bytes[:] = _BLANK
            self._used = False
        self._bytes[self._exact_at], name = 1 if exact else 0, "state"
        try:
            if type(state) is _NDARRAY and len(state) == _STATE_SIZE:
                self._state[...] = state
            else:
                _PACKERS[name][0](self._bytes, _PACKERS[name][1], *state)
            for name, value in keys.items() if keys else ():
                self._used = True
                pack, offset, shape = _PACKERS[name]
                if value is None:
                    continue
                if not shape:
                    pack(self._bytes, offset, value)
                elif len(shape) == 1:
                    pack(self._bytes, offset, *value)
                else:
                    numbers = [number for x, y, unum, age in value for number in (x, y, unum, age)]
                    pack(self._bytes, offset, *numbers, *_NOBODY[len(numbers) :])
        except (struct.error, KeyError, TypeError, ValueError, OverflowError):
            raise DribblecastError(_complaint(name)) from None


def _complaint(name: str) -> str:
    if name not in _PACKERS:
        return f"unknown key {name!r}; there are {', '.join(KEYS)}"
    shape = _PACKERS[name][2]
    if len(shape) == 2:
        return f"{name} takes up to {shape[0]} of [x, y, unum, age]"
    return f"{name} takes {shape[0]} numbers" if shape else f"{name} takes a number"


@helper
def _is_small(values: Array) -> bool:
    small = True
    for k in range(len(values)):
        small &= not math.fabs(values[k]) > _LARGEST
    return small


@helper
def is_possible(query: Record) -> bool:
    """Whether a query could be somebody's estimate. NaN in the state is not."""
    state = query.state
    possible = math.fabs(state[BODY]) <= MAX_ANGLE
    for at in (PX, BX):
        possible &= math.fabs(state[at]) <= PITCH_HALF_LENGTH + OFF_PITCH
        possible &= math.fabs(state[at + 1]) <= PITCH_HALF_WIDTH + OFF_PITCH
    for at in range(PVX, BODY):
        possible &= math.fabs(state[at]) <= MAX_SPEED
    for k in range(AGES):
        possible &= query.ages[k] >= 0.0 or math.isnan(query.ages[0])
    possible &= not (query.reach <= 0.0 or query.reach > MAX_REACH)
    possible &= not (math.fabs(query.cycle) > _LARGEST or math.fabs(query.unum) > _LARGEST)
    possible &= _is_small(query.observer) and _is_small(query.defender)
    possible &= _is_small(query.defender_type)
    for k in range(TEAM_SIZE):
        possible &= _is_small(query.teammates[k]) and _is_small(query.opponents[k])
        possible &= not (query.teammates[k, AGE] < 0.0 or query.opponents[k, AGE] < 0.0)
    return bool(possible)
