"""Human tracking data, from any source: eleven places a team, one direction of play, one clock."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from agent_bridge.cases.recording import Recording
from agent_bridge.cases.situations import OBJECTS, TEAMS
from dribblecast_jit import Array
from logparse.errors import LogError
from logparse.formats.frames import TEAM_SIZE
from logparse.physics.state import PITCH_HALF_LENGTH

UNSEEN_BELOW = -5.0
"""A ball this far under the ground is Second Spectrum's way to say that it was not seen."""


class Lineup:
    """One team's eleven places. A player keeps his for as long as nobody needs it.

    >>> lineup = Lineup()
    >>> lineup.places([1, 7, 9]), lineup.places([1, 9, 14])
    ({1: 0, 7: 1, 9: 2}, {1: 0, 9: 2, 14: 3})
    """

    def __init__(self) -> None:
        self._holders: list[int | None] = [None] * TEAM_SIZE

    def places(self, present: Iterable[int]) -> dict[int, int]:
        """The place of each player who is on the pitch now. Past eleven, newcomers get none."""
        players, holders = list(present), self._holders
        if newcomers := [player for player in players if player not in holders]:
            vacant = [place for place, holder in enumerate(holders) if holder not in players]
            vacant.sort(key=lambda place: holders[place] is not None)
            for place, player in zip(vacant, newcomers, strict=False):
                holders[place] = player
        return {player: holders.index(player) for player in players if player in holders}


class Tracked(NamedTuple):
    """A match's frames as they were recorded: the ball, the home team, then the away team."""

    frames: Array
    players: Array
    """(frames, 23): a number for whoever holds each place."""
    periods: Array
    seconds: Array
    """Since the period began."""
    dead: Array

    @classmethod
    def blank(cls, count: int) -> "Tracked":
        """Frames that show nothing yet."""
        return cls(
            np.full((count, OBJECTS, 2), np.nan, np.float32),
            np.full((count, OBJECTS), -1, np.int32),
            np.zeros(count),
            np.zeros(count),
            np.zeros(count, bool),
        )


def split_periods(name: str, match: Tracked, rate: float, teams: Sequence[str]) -> list[Recording]:
    """One recording a period, with the home team attacking +x. Each one's clock starts where the
    last one's ended.
    """
    along = np.abs(match.frames[:, 1:, 0][np.isfinite(match.frames[:, 1:, 0])])
    if not len(along) or not 2 < np.percentile(along, 99) < PITCH_HALF_LENGTH + 10:
        raise LogError(f"{name}: the players' places are not in metres from the centre spot")
    recordings, start = [], 0.0
    order = np.lexsort((match.seconds, match.periods))
    for rows in np.split(order, np.flatnonzero(np.diff(match.periods[order])) + 1):
        frames, seconds = match.frames[rows], match.seconds[rows]
        clock = start + seconds - min(seconds[0], 0)
        recordings.append(
            Recording(
                name, _direction(frames) * frames, clock, rate,
                np.where(match.dead[rows], "dead_ball", ""), (teams[0], teams[1]),
                players=match.players[rows],
            )
        )  # fmt: skip
        start = clock[-1] + 1 / rate
    return recordings


def _direction(frames: Array) -> int:
    """Teams change ends, and over a period each stands nearer its own goal than the other does."""
    (home, homes), (away, aways) = (
        (np.nansum(frames[:, team, 0], dtype=float), np.isfinite(frames[:, team, 0]).sum())
        for team in TEAMS
    )
    return -1 if home * aways > away * homes else 1
