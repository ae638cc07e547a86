"""A stretch of a match, and how situations are sampled from it."""

from typing import NamedTuple

import numpy as np

from agent_bridge.cases.situations import FURTHEST, LOOK_AHEAD_S, UNKNOWN, Situations
from dribblecast_jit import Array

_NEAR_ENOUGH_S = 0.1
"""How far from 3 s later a frame may be, to stand in for a dropped one."""


class Recording(NamedTuple):
    """Frames in order of time, of which some may be missing.

    >>> clock = np.array([0.0, 1.0, 3.0, 60.0])
    >>> found = Recording("a", np.zeros((4, 23, 2)), clock, 1.0, np.full(4, "")).sample(3)
    >>> found.times.tolist(), np.isfinite(found.later).all(axis=(1, 2)).tolist()
    ([0.0, 3.0, 60.0], [True, False, False])
    """

    name: str
    frames: Array
    clock: Array
    """The seconds that have passed at each frame."""
    rate: float
    """Frames a second."""
    interruptions: Array
    """For each frame, why play stands still, or "". A final _l or _r says whose event it is."""
    teams: tuple[str, str] = ("", "")
    cycles: Array | None = None
    """(frames, 2): a log's cycle and stoppage. Its times are then cycle / `rate`."""
    players: Array | None = None
    """(frames, 23): who holds each place, where that changes."""

    def sample(self, interval_s: float) -> Situations:
        """One situation every `interval_s`, from the frames that show the ball."""
        picks = self._picks(interval_s)
        events, sides = self._events(picks)
        found = Situations.of(
            _on_the_pitch(self.frames[picks]), self.name, later=_on_the_pitch(self._later(picks)),
            times=np.round(self.clock[picks], 3), events=events, event_sides=sides,
            teams=np.tile(self.teams, (len(picks), 1)),
        )  # fmt: skip
        if self.cycles is None:
            return found
        return found._replace(cycles=self.cycles[picks], times=self.cycles[picks, 0] / self.rate)

    def _picks(self, interval_s: float) -> Array:
        seen = np.flatnonzero((np.abs(self.frames[:, 0]) <= FURTHEST).all(axis=1))
        times = self.clock[seen]
        following = np.searchsorted(times, times + interval_s - 0.5 / self.rate).tolist()
        picks, at = [], 0
        while at < len(seen):
            picks.append(at)
            at = max(following[at], at + 1)
        return np.asarray(seen[picks])

    def _later(self, picks: Array) -> Array:
        wanted, half_frame = self.clock[picks] + LOOK_AHEAD_S, 0.5 / self.rate
        nearest = np.searchsorted((self.clock[1:] + self.clock[:-1]) / 2, wanted)
        shown = np.abs(self.clock[nearest] - wanted) <= max(half_frame, _NEAR_ENOUGH_S) + 1e-6
        later = self.frames[nearest]
        later[~shown | (wanted > self.clock[-1] + half_frame)] = np.nan
        if self.players is not None:
            later[self.players[nearest] != self.players[picks]] = np.nan
        return np.asarray(later)

    def _events(self, picks: Array) -> tuple[Array, Array]:
        stops = self.interruptions
        begins = np.flatnonzero((stops[1:] != stops[:-1]) & (stops[1:] != "")) + 1
        first = np.searchsorted(begins, picks, side="right")
        waited = np.append(self.clock[begins], np.inf)[first] - self.clock[picks]
        first[waited > LOOK_AHEAD_S + 0.5 / self.rate] = len(begins)
        names = [*stops[begins].tolist(), ""]
        sides = np.array([{"_l": 0, "_r": 1}.get(name[-2:], UNKNOWN) for name in names], np.int8)
        events = [name if side < 0 else name[:-2] for name, side in zip(names, sides, strict=True)]
        return np.array(events)[first], sides[first]


def _on_the_pitch(frames: Array) -> Array:
    frames[~(np.abs(frames) <= FURTHEST).all(axis=2)] = np.nan
    return frames
