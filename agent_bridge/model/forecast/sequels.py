"""What followed a track, and how that is pieced together from a client's stream."""

import math

import numpy as np

from agent_bridge.model.features.blocks import reach_of
from agent_bridge.model.forecast.jit import kernel
from agent_bridge.model.forecast.paths import MAX_HORIZON, OWN, PASS_WITHIN, roll
from agent_bridge.model.records import (
    AGE,
    AS_SEQUEL,
    LESSON,
    TEAM_SIZE,
    TRACK,
    UNUM,
    Record,
    X,
    Y,
    blank,
)
from agent_bridge.model.tracking import is_dribbling
from bg_core.simd import copy_record
from dribblecast_jit import Array, helper
from logparse.physics.forward import ball_distance
from logparse.physics.parameters import Physics
from logparse.physics.state import BALL_POS_AGE, BVX, BVY, BX, BY, POS_AGE, PX, PY, length

NEEDED_CYCLES = 10
"""A sequel is worth keeping if the ball's place is known so far ahead."""

DELAY = 32
"""A track's sequel is settled after so many cycles: a long pass takes that long to arrive."""
_VIEW_SLACK = 0.4
_JOSTLE = 0.4
"""Noise and a collision move a player no further than this; more takes a trainer."""
_ROLL_TOLERANCE = 1.0, 0.15
"""In metres, and as a share of the way."""
_NOTHING = blank(TRACK, DELAY)


def checked_sequels(sequels: Array) -> Array:
    """Raises `ValueError` for an option that is no entry of `opponents`."""
    option, mates = sequels["option"], sequels["track"]["query"]["opponents"]
    if not (
        np.isin(option, range(OWN, TEAM_SIZE)).all()
        and np.isfinite(mates[np.arange(len(option)), option, :2][option != OWN]).all()
    ):
        raise ValueError("the sequels are not valid")
    return sequels


class Chronicle:
    """One client's tracks of the last few seconds, a cycle each. It fits any model."""

    __slots__ = ("_settled", "_tracks")

    def __init__(self) -> None:
        self._tracks = _NOTHING.copy()
        self._settled = blank(LESSON, DELAY)
        self._settled["action"] = AS_SEQUEL

    def note(self, track: Array, physics: Array) -> Array:
        """Take in an array of one track. Returns the sequels now settled, until the next call."""
        return self._settled[: _note(self._tracks, track, physics, self._settled)]


@helper
def _at(tracks: Array, cycle: float) -> Record:
    return tracks[int(cycle) % DELAY]


@helper
def _shows_ball(track: Record, cycle: float) -> bool:
    return bool(track.query.cycle == cycle and track.query.ages[BALL_POS_AGE] == 0.0)


@helper
def _follow_ball(tracks: Array, start: Record, physics: Physics, out: Array) -> int:
    """Write the ball's places. It rolled where it was not seen, if it turned up where it should.

    Returns how many cycles its way is known for.
    """
    last, known = start, 0
    for ahead in range(1, DELAY):
        track = _at(tracks, start.query.cycle + ahead)
        if not _shows_ball(track, start.query.cycle + ahead):
            continue
        before, gap = last.estimate, ahead - known
        x, y = track.estimate[BX] - before[BX], track.estimate[BY] - before[BY]
        rolled = roll(gap, physics.ball_decay)
        miss = length(x - before[BVX] * rolled, y - before[BVY] * rolled)
        as_rolled = miss < _ROLL_TOLERANCE[0] + _ROLL_TOLERANCE[1] * length(x, y)
        if not (as_rolled or (gap <= 3 and length(x, y) <= gap * physics.ball_speed_max + 0.5)):
            break
        run = length(track.estimate[PX] - before[PX], track.estimate[PY] - before[PY])
        same = track.query.exact and track.query.unum == last.query.unum
        if same and run > gap * physics.player_speed_max + _JOSTLE:
            break
        for step in range(1, min(gap, MAX_HORIZON - known) + 1):
            share = roll(step, physics.ball_decay) / rolled
            out[known + step - 1, X] = before[BX] + x * share
            out[known + step - 1, Y] = before[BY] + y * share
        last, known = track, ahead
    return known


@helper
def _place_of(track: Record, unum: float) -> tuple[float, float]:
    """Where a track shows a player of the dribbler's side to be, or NaN."""
    query = track.query
    if query.unum == unum and query.ages[POS_AGE] == 0.0:
        return track.estimate[PX], track.estimate[PY]
    for k in range(TEAM_SIZE):
        if query.opponents[k, UNUM] == unum and query.opponents[k, AGE] == 0.0:
            return float(query.opponents[k, X]), float(query.opponents[k, Y])
    return math.nan, math.nan


@helper
def _follow_player(tracks: Array, start: Record, cycles: int, physics: Physics, out: Array) -> None:
    last_x, last_y, known = start.estimate[PX], start.estimate[PY], 0
    for ahead in range(1, cycles + 1):
        track, gap = _at(tracks, start.query.cycle + ahead), ahead - known
        x, y = _place_of(track, start.query.unum)
        possible = length(x - last_x, y - last_y) <= gap * physics.player_speed_max + 2.0
        if track.query.cycle == start.query.cycle + ahead and possible:
            for step in range(1, min(gap, MAX_HORIZON - known) + 1):
                out[known + step - 1, X] = last_x + (x - last_x) * step / gap
                out[known + step - 1, Y] = last_y + (y - last_y) * step / gap
            last_x, last_y, known = x, y, ahead


@helper
def _option_taken(tracks: Array, start: Record, cycles: int, physics: Physics) -> int:
    for ahead in range(1, cycles + 1):
        track = _at(tracks, start.query.cycle + ahead)
        reach = reach_of(track.query, physics) + _VIEW_SLACK * (not track.query.exact)
        if track.query.cycle != start.query.cycle + ahead or ball_distance(track.estimate) > reach:
            continue
        if track.query.unum != start.query.unum:
            for entry in range(TEAM_SIZE):
                mate = start.query.opponents[entry]
                if mate[UNUM] == track.query.unum and not math.isnan(mate[X] + mate[Y]):
                    return entry
            break
        if ahead > PASS_WITHIN:
            break
    return OWN


@helper
def _settle(tracks: Array, start: Record, physics: Physics, out: Record) -> bool:
    if not (is_dribbling(start.query) and start.query.unum > 0.0):
        return False
    for cycle in range(MAX_HORIZON):
        out.ball[cycle, X] = out.ball[cycle, Y] = math.nan
        out.player[cycle, X] = out.player[cycle, Y] = math.nan
    cycles = _follow_ball(tracks, start, physics, out.ball)
    _follow_player(tracks, start, cycles, physics, out.player)
    copy_record(out.track, start)
    out.option = _option_taken(tracks, start, cycles, physics)
    return cycles >= NEEDED_CYCLES


@kernel
def _note(tracks: Array, track: Array, physics: Array, out: Array) -> int:
    """Of two tracks in one cycle, that of the player nearer the ball stays."""
    new, count = track[0], 0
    cycle = new.query.cycle
    if not cycle >= 0.0:
        return 0
    while True:  # the oldest first; after the clock was set back, all
        oldest = -1
        for k in range(DELAY):
            age = cycle - tracks[k].query.cycle
            due = age >= DELAY or age < 0.0
            if due and (oldest < 0 or tracks[k].query.cycle < tracks[oldest].query.cycle):
                oldest = k
        if oldest < 0:
            break
        count += _settle(tracks, tracks[oldest], physics[0], out[count])
        tracks[oldest].query.cycle = math.nan
    held = _at(tracks, cycle)
    rival = held.query.cycle == cycle and held.query.unum != new.query.unum
    if not rival or ball_distance(new.estimate) < ball_distance(held.estimate):
        copy_record(held, new)
    return count
