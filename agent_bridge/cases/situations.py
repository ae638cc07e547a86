"""Situations: whole frames, each with its source, its time and what followed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dribblecast_jit import Array
from logparse.formats.frames import TEAM_SIZE

OBJECTS = 1 + 2 * TEAM_SIZE
TEAMS = (slice(1, 1 + TEAM_SIZE), slice(1 + TEAM_SIZE, OBJECTS))
LOOK_AHEAD_S = 3.0


class Situations(NamedTuple):
    """The ball, the 11 who attack +x, then the other 11. An absent player is NaN."""

    frames: Array
    """(situations, 23, 2), in metres from the centre spot."""
    later: Array
    """The same objects 3 s on; NaN past the end of the recording."""
    sources: Array
    times: Array
    """In seconds."""
    events: Array
    """What first interrupted play within those 3 s, or ""."""

    def take(self, rows: slice | Array) -> "Situations":
        """The situations picked by a slice, mask or index array."""
        return Situations(*(column[rows] for column in self))

    @classmethod
    def join(cls, parts: Sequence["Situations"]) -> "Situations":
        """All of `parts`, in order."""
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class Recording(NamedTuple):
    """Consecutive frames at a steady rate."""

    name: str
    frames: Array
    times: Array
    interruptions: Array
    """For each frame, why play stands still, or ""."""
    rate: float
    """Frames a second."""

    def sample(self, interval_s: float) -> Situations:
        """One situation every `interval_s`, from the frames that show the ball."""
        count, ahead = len(self.frames), max(1, round(LOOK_AHEAD_S * self.rate))
        picks = np.arange(0, count, max(1, round(min(interval_s * self.rate, count))))
        picks = picks[np.isfinite(self.frames[picks, 0]).all(axis=1)]
        later = self.frames[np.minimum(picks + ahead, count - 1)]
        later[picks + ahead >= count] = np.nan
        stops = self.interruptions
        begins = np.flatnonzero((stops[1:] != stops[:-1]) & (stops[1:] != "")) + 1
        following = np.append(begins, 2 * count + ahead)[
            np.searchsorted(begins, picks, side="right")
        ]
        events = np.where(following <= picks + ahead, stops[np.minimum(following, count - 1)], "")
        return Situations(
            self.frames[picks], later, np.full(len(picks), self.name), self.times[picks], events
        )
