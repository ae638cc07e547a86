"""The records that the model's kernels pass to each other.

Kernels read a field as `track.query.cycle`, and Python as `tracks["query"]["cycle"]`. Files store
each field under its name, and one that a file lacks is left blank, so a field can be added freely.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from dribblecast_jit import Array
from logparse.physics.state import ACTIONS, AGES, STATE_NAMES

Record = Any
"""One element of a structured array."""
TEAM_SIZE = 11
MAX_HORIZON = 20
X, Y, UNUM, AGE = range(4)
"""The columns of `teammates` and `opponents`."""


def record(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """A dtype from (name, type) or (name, type, shape), aligned for kernels.

    End it with one of its widest types, because numba loses the padding at a record's end.
    """
    return np.dtype(list(fields), align=True)


QUERY = record(
    ("state", "f8", len(STATE_NAMES)),
    ("exact", "?"),
    ("kicked", "?"),
    ("cycle", "f8"),
    ("unum", "f8"),
    ("observer", "f8", 2),
    ("ages", "f8", AGES),
    ("reach", "f8"),
    ("defender", "f8", 5),
    ("defender_type", "f4", 4),
    ("teammates", "f4", (TEAM_SIZE, 4)),
    ("opponents", "f4", (TEAM_SIZE, 4)),
)
"""What a client says about one moment, under the protocol's keys. What it left out is NaN."""

TRACK = record(
    ("query", QUERY),  # the latest, with its missing ages and observer filled in
    ("estimate", "f8", len(STATE_NAMES)),  # the best guess of the true state
    ("player_variance", "f8"),  # of the estimate, along the line of sight
    ("ball_variance", "f8"),
    ("steps", "f8"),  # how many states in a row have followed on from the one before
    ("last_action", "f8"),  # an index into ACTIONS, or UNKNOWN
    ("earlier_action", "f8"),
    ("repeats", "f8"),  # how many times in a row he took the last action
    ("last_power", "f8"),
    ("last_angle", "f8"),
    ("rotation", "f8"),  # of his body, in the last step
    ("pushed", "f8"),  # how clearly he did more than coast in the last step; above 1 beyond noise
    ("struck", "f8"),  # the same for the ball
    ("since_kick", "f8"),  # in cycles
    ("kick_distance", "f8"),  # from him to the ball, at his last kick
    ("kick_power", "f8"),
    ("kick_angle", "f8"),
    ("decay", "f8"),  # his player_decay, as far as his motion has shown it
)
"""One dribbler's recent past, as one client has told it."""

LESSON = record(
    ("track", TRACK),
    ("ball", "f4", (MAX_HORIZON, 2)),  # a sequel's: its places in the next cycles, NaN if unknown
    ("player", "f4", (MAX_HORIZON, 2)),
    ("option", "i8"),  # a sequel's: the entry of `opponents` whom he passed to, or -1
    ("action", "i8"),  # an index into ACTIONS, or AS_SEQUEL
    ("power", "f8"),
    ("angle", "f8"),
    ("ball_step", "f8", 2),  # how far the ball moved
)
"""A track, and either the dribbler's next action or the next two seconds. It fits any model."""
AS_SEQUEL = -1

CASE = record(("state", "f4", len(STATE_NAMES)), ("action", "i4"), ("power", "f4"), ("angle", "f4"))
"""What a node of the graph remembers. `angle` is a direction, or a turn's moment."""

ANSWER = record(
    ("probs", "f8", len(ACTIONS)),
    ("action", "f8"),
    ("restarts", "f8"),
    ("dribbling", "f8"),
    ("power", "f8"),
    ("angle", "f8"),
    ("next_player", "f8", 2),
    ("next_ball", "f8", 2),
    ("powers", "f8", len(ACTIONS)),  # for each action, were he to take it
    ("angles", "f8", len(ACTIONS)),
)
"""A prediction. All fields are of one type, so that it is also a plain row of numbers."""


def columns_of(records: Array) -> dict[str, Array]:
    """A view of each innermost field, under a name such as "track.query.cycle"."""
    return dict(_leaves(records, ""))


def _leaves(records: Array, prefix: str) -> Iterator[tuple[str, Array]]:
    for name in records.dtype.names or ():
        if records.dtype[name].names:
            yield from _leaves(records[name], f"{prefix}{name}.")
        else:
            yield prefix + name, records[name]


def blank(kind: np.dtype[Any], count: int = 1) -> Array:
    """Records in which every real is NaN, and all else zero."""
    one = np.zeros(1, kind)
    for column in columns_of(one).values():
        if column.dtype.kind == "f":
            column[...] = np.nan
    return np.frombuffer(bytearray(one.tobytes()) * count, kind)


def from_columns(kind: np.dtype[Any], columns: Mapping[str, Array]) -> Array:
    """The inverse of `columns_of`. Raises `ValueError` for a column that does not fit."""
    records = blank(kind, max(map(len, columns.values()), default=0))
    fields = columns_of(records)
    for name, column in columns.items():
        if name not in fields:
            raise ValueError(f"the column {name} is unknown to this release")
        if column.shape != fields[name].shape or column.dtype.kind not in "biuf":
            raise ValueError(f"the column {name} has the wrong length or type")
        fields[name][...] = column
    return records


def join(kind: np.dtype[Any], parts: Iterable[Array | bytes]) -> Array:
    """Arrays of records, or their bytes, one after another."""
    content = (part if isinstance(part, bytes) else part.tobytes() for part in parts)
    return np.frombuffer(bytearray().join(content), kind)
