"""Reasoning about a player's own, noisy view: how far off it can be, and what it shows was done.

The simulator rounds distance to 10% and radial speed to 2% of the distance, but direction to a
degree. So a view is poor along the line of sight and good across it.
"""

import math

from agent_bridge.model.records import Record
from dribblecast_jit import helper
from logparse.physics.forward import ball_distance, widest_reach
from logparse.physics.parameters import Physics
from logparse.physics.state import (
    AGES,
    BALL_POS_AGE,
    BALL_VEL_AGE,
    BODY,
    BVX,
    BVY,
    BX,
    BY,
    DASH,
    KICK,
    POS_AGE,
    PVX,
    PVY,
    PX,
    PY,
    TURN,
    UNKNOWN,
    length,
    wrap,
)

_USUAL_DISTANCE = 10.0
_POSITION_ERROR = 0.05
_RADIAL_SPEED_ERROR = 0.01
_ACROSS_SPEED_ERROR = 0.001
_SURE_TURN = 2.5
_NO_TURN = 1.5
_COLLISION_SPEED = 0.08
_NEAR = 3.5
_DERIVED_SPEED_ERROR = 0.2


@helper
def line_of_sight(query: Record) -> tuple[float, float, float]:
    """The unit vector from observer to dribbler, and its length.

    Zero if the observer is unknown.
    """
    x, y = query.state[PX] - query.observer[0], query.state[PY] - query.observer[1]
    distance = length(x, y)
    if not distance > 0.01:
        return 0.0, 0.0, _USUAL_DISTANCE
    return x / distance, y / distance, distance


@helper
def position_error(distance: float) -> float:
    """The most that a fresh position is off."""
    return 0.1 + _POSITION_ERROR * distance


@helper
def is_fresh(query: Record) -> bool:
    """Whether everything was seen in this very cycle."""
    total = 0.0
    for k in range(AGES):
        total += query.ages[k]
    return total == 0.0


@helper
def _surprise(x: float, y: float, query: Record, sightings: float, slack: float) -> float:
    """A change of velocity as a multiple of what rounding and `slack` can explain."""
    ux, uy, distance = line_of_sight(query)
    along_error = slack + sightings * _RADIAL_SPEED_ERROR * distance
    if ux == 0.0 and uy == 0.0:
        return length(x, y) / along_error
    across_error = slack + sightings * _ACROSS_SPEED_ERROR * distance
    return length((x * ux + y * uy) / along_error, (y * ux - x * uy) / across_error)


@helper
def surprises(before: Record, after: Record, physics: Physics) -> tuple[float, float]:
    """How clearly the player, and the ball, did more than coast. Above 1 is beyond noise."""
    decay, spread = physics.player_decay, physics.player_decay_delta_max
    player = _surprise(
        after.state[PVX] - decay * before.state[PVX],
        after.state[PVY] - decay * before.state[PVY],
        after,
        1.1,
        0.02 + spread * length(before.state[PVX], before.state[PVY]),
    )
    ball = _surprise(
        after.state[BVX] - physics.ball_decay * before.state[BVX],
        after.state[BVY] - physics.ball_decay * before.state[BVY],
        after,
        1.6,
        0.04 + 1.5 * physics.ball_rand * length(before.state[BVX], before.state[BVY]),
    )
    return player, ball


@helper
def is_jump(before: Record, after: Record, physics: Physics) -> bool:
    """Whether player or ball is further from the last view than play and noise can take them."""
    noise = 2.0 * position_error(line_of_sight(after)[2]) + 0.3
    staleness = 1.0 + min(max(before.ages[POS_AGE], before.ages[BALL_POS_AGE]), 10.0)
    player = length(after.state[PX] - before.state[PX], after.state[PY] - before.state[PY])
    ball = length(after.state[BX] - before.state[BX], after.state[BY] - before.state[BY])
    if is_fresh(before) and is_fresh(after):  # the ball's velocity tells its last step
        x = after.state[BX] - before.state[BX] - after.state[BVX] / physics.ball_decay
        y = after.state[BY] - before.state[BY] - after.state[BVY] / physics.ball_decay
        if length(x, y) > noise + min(length(before.state[BVX], before.state[BVY]), 2.0) + 0.5:
            return True
    return bool(
        player > noise + staleness * physics.player_speed_max
        or ball > noise + staleness * physics.ball_speed_max
    )


@helper
def _shows_all(query: Record) -> bool:
    """Whether it is fresh, counting a near ball's velocity as such. librcsc takes that one from
    the ball's last two positions, and calls it a cycle old.
    """
    gap = length(query.state[BX] - query.observer[0], query.state[BY] - query.observer[1])
    total = max(query.ages[BALL_VEL_AGE] - (1.0 if gap < _NEAR else 0.0), 0.0)
    for k in range(BALL_VEL_AGE):
        total += query.ages[k]
    return bool(total == 0.0)


@helper
def can_be_labelled(before: Record, after: Record) -> bool:
    """Whether two views are recent enough to show what was done between them."""
    return _shows_all(before) and _shows_all(after)


@helper
def label_views(before: Record, after: Record, physics: Physics) -> int:
    """What was done between two fresh views, or `UNKNOWN` unless the evidence is clear."""
    if not can_be_labelled(before, after):
        return UNKNOWN
    rotation = math.fabs(wrap(after.state[BODY] - before.state[BODY]))
    pushed, struck = surprises(before, after, physics)
    if before.ages[BALL_VEL_AGE] + after.ages[BALL_VEL_AGE] > 0.0:
        x = after.state[BVX] - physics.ball_decay * before.state[BVX]
        y = after.state[BVY] - physics.ball_decay * before.state[BVY]
        struck = min(struck, length(x, y) / _DERIVED_SPEED_ERROR)
    error = position_error(line_of_sight(before)[2])
    within_reach = ball_distance(before.state) < widest_reach(physics) + error
    # A collision reverses a velocity and leaves a tenth of it, which is no sign of a command.
    stopped = length(after.state[PVX], after.state[PVY]) < _COLLISION_SPEED + 0.1 * error
    if after.kicked:
        return KICK if within_reach else UNKNOWN
    if rotation > _SURE_TURN:
        return TURN if pushed < 2.0 or stopped else UNKNOWN
    if rotation > _NO_TURN:
        return UNKNOWN
    if pushed > 1.0 and not stopped:
        return DASH if struck < 1.0 or pushed > 1.5 or not within_reach else UNKNOWN
    ball_stopped = length(after.state[BVX], after.state[BVY]) < 2.0 * _COLLISION_SPEED
    if struck > 1.0 and within_reach and not (stopped and ball_stopped):
        return KICK
    return UNKNOWN
