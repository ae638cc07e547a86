"""From a view to the best guess of the true state."""

from agent_bridge.model.records import Record
from agent_bridge.model.sighting import line_of_sight, position_error
from dribblecast_jit import helper
from logparse.physics.parameters import Physics
from logparse.physics.state import (
    AGES,
    BALL_POS_AGE,
    BALL_VEL_AGE,
    BODY,
    BVX,
    BVY,
    BX,
    POS_AGE,
    PVX,
    PVY,
    PX,
    VEL_AGE,
    length,
)

_RUNNING_ON = 0.6
"""How much of his last seen pace an unseen dribbler keeps, beyond the velocity that was seen."""


@helper
def guess_ages(query: Record, last: Record, follows: bool, physics: Physics) -> None:
    """Without ages, a view counts as fresh unless it is plainly the last one carried forward."""
    now, before, kept = query.state, last.state, physics.ball_decay
    same_player = follows and now[PVX] == before[PVX] and now[PVY] == before[PVY]
    change = length(now[BVX] - kept * before[BVX], now[BVY] - kept * before[BVY])
    same_ball = follows and change < 0.0015
    for k in range(AGES):
        stale = same_player if k < BALL_POS_AGE else same_ball
        query.ages[k] = last.ages[k] + 1.0 if stale else 0.0


@helper
def _blend(
    track: Record, query: Record, at: int, decay: float, variance: float, follows: bool
) -> float:
    """Blend the sighted position at `state[at]` with the last estimate, moved on by one step.

    A Kalman filter along the line of sight: velocities are seen far better than distances.
    Returns the new variance.
    """
    seen, estimate = query.state, track.estimate
    ux, uy, distance = line_of_sight(query)
    noise = position_error(distance) ** 2 / 3.0
    dx = estimate[at] + seen[at + PVX] / decay - seen[at]
    dy = estimate[at + 1] + seen[at + PVY] / decay - seen[at + 1]
    trust = noise / (noise + variance)
    if ux != 0.0 or uy != 0.0:
        along = dx * ux + dy * uy
        dx, dy = along * ux, along * uy
    if not (follows and dx * dx + dy * dy < 6.0 * (noise + variance)):
        estimate[at], estimate[at + 1] = seen[at], seen[at + 1]
        return noise
    estimate[at], estimate[at + 1] = seen[at] + trust * dx, seen[at + 1] + trust * dy
    return variance * trust


@helper
def estimate_state(track: Record, query: Record, follows: bool, physics: Physics) -> None:
    """Bring the track's estimate and its variances up to a view."""
    seen, distance = query.state, line_of_sight(query)[2]
    age = query.ages[POS_AGE]
    if age == 0.0:
        drift = 0.04 + 0.012 * distance + 0.3 * length(seen[PVX], seen[PVY])
        variance = track.player_variance + drift * drift
        track.player_variance = _blend(track, query, PX, physics.player_decay, variance, follows)
    else:  # world models move an unseen player by his decayed velocity, so they lag behind him
        lag = _RUNNING_ON * (1.0 / physics.player_decay - 1.0) * min(age, 5.0)
        lag *= query.ages[VEL_AGE] < 10.0
        for axis in range(2):
            track.estimate[PX + axis] = seen[PX + axis] + lag * seen[PVX + axis]
        track.player_variance = (track.player_variance if follows else 0.1) + 0.08

    unseen = query.ages[BALL_POS_AGE] > 0.0
    missed_kick = track.query.ages[BALL_VEL_AGE] > 0.0 and track.struck > 1.0
    drift = 0.02 + 0.007 * distance
    variance = (0.0 if unseen else track.ball_variance) + drift * drift
    variance = _blend(track, query, BX, physics.ball_decay, variance, follows and not missed_kick)
    track.ball_variance = track.ball_variance + 0.02 if unseen and follows else variance
    for k in range(PVX, BODY + 1):
        track.estimate[k] = seen[k]
