"""Situations: whole frames, each with its source, its time and what followed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dribblecast_jit import Array
from logparse.formats.frames import TEAM_SIZE

OBJECTS = 1 + 2 * TEAM_SIZE
TEAMS = (slice(1, 1 + TEAM_SIZE), slice(1 + TEAM_SIZE, OBJECTS))
LOOK_AHEAD_S = 3.0
FURTHEST = 100.0
"""No place is further from the centre spot than this, in metres along either axis."""
UNKNOWN = -1


class Situations(NamedTuple):
    """The ball, the 11 who attack +x, then the other 11. An absent player is NaN.

    >>> two = Situations.of(np.zeros((2, 23, 2)), "training", times=np.array([0.0, 3.0]))
    >>> two.take(slice(1, None)).times.tolist(), two.cycles[0].tolist()
    ([3.0], [-1, -1])
    """

    frames: Array
    """(situations, 23, 2), in metres from the centre spot."""
    later: Array
    """The same objects 3 s on; NaN where the recording does not show them."""
    sources: Array
    times: Array
    """In seconds."""
    events: Array
    """What first interrupted play within those 3 s, or ""."""
    event_sides: Array
    """Whose event it was: 0 for the first 11, 1 for the others, or -1."""
    teams: Array
    """(situations, 2): their names, or ""."""
    cycles: Array
    """(situations, 2): cycle and stoppage in a log, else -1."""

    @classmethod
    def of(cls, frames: Array, source: str, **known: Array) -> "Situations":
        """Frames of one source, with any other fields that are `known`."""
        count = len(frames)
        blank = cls(
            frames=frames,
            later=np.full(frames.shape, np.nan, np.float32),
            sources=np.full(count, source),
            times=np.zeros(count),
            events=np.full(count, ""),
            event_sides=np.full(count, UNKNOWN, np.int8),
            teams=np.full((count, 2), ""),
            cycles=np.full((count, 2), UNKNOWN, np.int32),
        )
        return blank._replace(**known)

    def take(self, rows: slice | Array) -> "Situations":
        """The situations picked by a slice, mask or index array."""
        return Situations(*(column[rows] for column in self))

    @classmethod
    def join(cls, parts: Sequence["Situations"]) -> "Situations":
        """All of `parts`, in order."""
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))
