"""One client's recent past: pairing its consecutive states, and what the dribbler did between."""

import math

import numpy as np

from agent_bridge.model.query import CYCLE, EXACT, FIRST_AGE, QUERY_SIZE, UNUM
from agent_bridge.model.sighting import (
    is_jump,
    label_views,
    line_of_sight,
    position_error,
    surprises,
)
from bg_core.simd import copy_into
from dribblecast_jit import Array, helper
from logparse.physics.forward import ball_distance
from logparse.physics.inverse import ALONE, FREE, RELOCATED, trace
from logparse.physics.parameters import Physics
from logparse.physics.state import (
    AGES,
    BALL_POS_AGE,
    BALL_VEL_AGE,
    BODY,
    BVX,
    BVY,
    BX,
    KICK,
    NEVER,
    POS_AGE,
    PVX,
    PVY,
    PX,
    UNKNOWN,
    VEL_AGE,
    length,
    wrap,
)  # fmt: skip

# A track is a vector. It begins with the last query, its missing ages filled in.
ESTIMATE = QUERY_SIZE
"""The best guess of the true state: nine numbers."""
(
    STEPS, LAST_ACTION, EARLIER_ACTION, LAST_POWER, LAST_ANGLE, SINCE_KICK, KICK_DISTANCE, DECAY,
    PUSHED, STRUCK, ROTATION, PLAYER_VARIANCE, BALL_VARIANCE, KICK_POWER, KICK_ANGLE, REPEATS,
    SCRATCH,
) = range(ESTIMATE + 9, ESTIMATE + 26)  # fmt: skip
TRACK_SIZE = SCRATCH + QUERY_SIZE

_REMEMBERED_GAP = 3.0
_RUNNING_ON = 0.6
"""How much of his last seen pace an unseen dribbler keeps, beyond the velocity that was seen."""


def new_track() -> Array:
    """The track of a client that has not asked yet."""
    return np.full(TRACK_SIZE, np.nan)


@helper
def _forget(track: Array, physics: Physics) -> None:
    track[LAST_ACTION] = track[EARLIER_ACTION] = UNKNOWN
    track[LAST_POWER] = track[LAST_ANGLE] = track[SINCE_KICK] = math.nan
    track[KICK_POWER] = track[KICK_ANGLE] = track[KICK_DISTANCE] = track[REPEATS] = 0.0
    track[DECAY] = physics.player_decay


@helper
def _guess_ages(track: Array, query: Array, follows: bool, physics: Physics) -> None:
    """Without ages, a view counts as fresh unless it is plainly the last one carried forward."""
    same_player = follows and query[PVX] == track[PVX] and query[PVY] == track[PVY]
    kept = physics.ball_decay
    same_ball = follows and (
        length(query[BVX] - kept * track[BVX], query[BVY] - kept * track[BVY]) < 0.0015
    )
    for k in range(AGES):
        stale = same_player if k < BALL_POS_AGE else same_ball
        query[FIRST_AGE + k] = track[FIRST_AGE + k] + 1.0 if stale else 0.0


@helper
def _refine(
    track: Array, query: Array, at: int, step: float, drift: float, follows: bool, variance: float
) -> float:
    """Blend a sighted position with the last estimate moved on by `step` times the velocity.

    A Kalman filter along the line of sight: velocities are seen far better than distances.
    Returns the new variance.
    """
    ux, uy, distance = line_of_sight(query)
    noise = position_error(distance) ** 2 / 3.0
    dx = track[ESTIMATE + at] + step * query[at + PVX] - query[at]
    dy = track[ESTIMATE + at + 1] + step * query[at + PVY] - query[at + 1]
    variance += drift * drift
    trust = noise / (noise + variance)
    if ux != 0.0 or uy != 0.0:
        along = dx * ux + dy * uy
        dx, dy = along * ux, along * uy
    if not (follows and dx * dx + dy * dy < 6.0 * (noise + variance)):
        track[ESTIMATE + at], track[ESTIMATE + at + 1] = query[at], query[at + 1]
        return noise
    track[ESTIMATE + at], track[ESTIMATE + at + 1] = (
        query[at] + trust * dx,
        query[at + 1] + trust * dy,
    )
    return variance * trust


@helper
def _estimate(track: Array, query: Array, follows: bool, physics: Physics) -> None:
    distance = line_of_sight(query)[2]
    age = query[FIRST_AGE + POS_AGE]
    if age == 0.0:
        drift = 0.04 + 0.012 * distance + 0.3 * length(query[PVX], query[PVY])
        track[PLAYER_VARIANCE] = _refine(
            track, query, PX, 1.0 / physics.player_decay, drift, follows,
            track[PLAYER_VARIANCE],
        )  # fmt: skip
    else:  # world models move an unseen player by his decayed velocity, so they lag behind him
        lag = _RUNNING_ON * (1.0 / physics.player_decay - 1.0) * min(age, 5.0)
        lag *= query[FIRST_AGE + VEL_AGE] < 10.0
        for axis in range(2):
            track[ESTIMATE + PX + axis] = query[PX + axis] + lag * query[PVX + axis]
        track[PLAYER_VARIANCE] = (track[PLAYER_VARIANCE] if follows else 0.1) + 0.08

    kept = physics.ball_decay
    unseen = query[FIRST_AGE + BALL_POS_AGE] > 0.0
    missed_kick = track[FIRST_AGE + BALL_VEL_AGE] > 0.0 and track[STRUCK] > 1.0
    variance = _refine(
        track, query, BX, 1.0 / kept, 0.02 + 0.007 * distance,
        follows and not missed_kick, 0.0 if unseen else track[BALL_VARIANCE],
    )  # fmt: skip
    track[BALL_VARIANCE] = track[BALL_VARIANCE] + 0.02 if unseen and follows else variance
    for k in range(PVX, BODY + 1):
        track[ESTIMATE + k] = query[k]


@helper
def advance(track: Array, given: Array, physics: Physics) -> int:
    """Take in a client's next query. Returns what the dribbler did since its last, or `UNKNOWN`.

    A gap, a stopped clock, another or unknown number and a relocation all break the pairing.
    """
    query = track[SCRATCH:]
    copy_into(query, given)
    elapsed = query[CYCLE] - track[CYCLE]
    same = query[UNUM] == track[UNUM] and query[UNUM] > 0.0 and query[EXACT] == track[EXACT]
    follows = same and elapsed == 1.0
    action, power, angle = UNKNOWN, math.nan, math.nan
    if math.isnan(query[FIRST_AGE]):
        _guess_ages(track, query, follows and not query[EXACT], physics)
    for at in range(FIRST_AGE, QUERY_SIZE):
        query[at] = min(query[at], float(NEVER))
    if follows and query[EXACT]:
        player, ball, action, power, angle, decay = trace(track, query, physics, ALONE)
        follows = player != RELOCATED and ball != RELOCATED
        if player == FREE and length(query[PVX], query[PVY]) > 0.02:
            track[DECAY] = decay
    elif follows:
        follows = not is_jump(track, query, physics)
        action = label_views(track, query, physics)

    if follows:
        track[STEPS] += 1.0
        track[REPEATS] = track[REPEATS] + 1.0 if action == track[LAST_ACTION] else 1.0
        track[EARLIER_ACTION], track[LAST_ACTION] = track[LAST_ACTION], action
        track[LAST_POWER], track[LAST_ANGLE] = power, angle
        track[PUSHED], track[STRUCK] = surprises(track, query, physics)
        track[ROTATION] = wrap(query[BODY] - track[BODY])
        track[SINCE_KICK] += 1.0
        if action == KICK:
            track[SINCE_KICK], track[KICK_DISTANCE] = 0.0, ball_distance(track[ESTIMATE:])
            track[KICK_POWER], track[KICK_ANGLE] = power, angle
    else:
        action = UNKNOWN
        track[STEPS] = track[PUSHED] = track[STRUCK] = track[ROTATION] = 0.0
        if same and 1.0 <= elapsed <= _REMEMBERED_GAP:  # his plan may well outlast a short gap
            track[SINCE_KICK] += elapsed
        else:
            _forget(track, physics)
    if query[EXACT]:
        copy_into(track[ESTIMATE:], query[:EXACT])
    else:
        _estimate(track, query, follows, physics)
    copy_into(track, query)
    return action
