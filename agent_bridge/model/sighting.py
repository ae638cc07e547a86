"""Reasoning about a player's own, noisy view: how far off it can be, and what it shows was done.

The simulator rounds distance to 10% and radial speed to 2% of the distance, but direction to a
degree. So a view is poor along the line of sight and good across it.
"""

import math

from agent_bridge.model.query import FIRST_AGE, KICKED, OBSERVER_X, OBSERVER_Y
from dribblecast_jit import Array, helper
from logparse.physics.forward import ball_distance, widest_reach
from logparse.physics.parameters import Physics
from logparse.physics.state import (
    AGES,
    BODY,
    BVX,
    BVY,
    BX,
    BY,
    DASH,
    KICK,
    PVX,
    PVY,
    PX,
    PY,
    TURN,
    UNKNOWN,
    length,
    wrap,
)  # fmt: skip

_USUAL_DISTANCE = 10.0
_POSITION_ERROR = 0.05
_RADIAL_SPEED_ERROR = 0.01
_ACROSS_SPEED_ERROR = 0.001
_SURE_TURN = 2.5
_NO_TURN = 1.5
_COLLISION_SPEED = 0.08


@helper
def line_of_sight(query: Array) -> tuple[float, float, float]:
    """The unit vector from observer to dribbler, and its length.

    Zero if the observer is unknown.
    """
    x, y = query[PX] - query[OBSERVER_X], query[PY] - query[OBSERVER_Y]
    distance = length(x, y)
    if not distance > 0.01:
        return 0.0, 0.0, _USUAL_DISTANCE
    return x / distance, y / distance, distance


@helper
def position_error(distance: float) -> float:
    """The most that a fresh position is off."""
    return 0.1 + _POSITION_ERROR * distance


@helper
def is_fresh(query: Array) -> bool:
    """Whether everything was seen in this very cycle."""
    total = 0.0
    for k in range(AGES):
        total += query[FIRST_AGE + k]
    return total == 0.0


@helper
def _surprise(x: float, y: float, query: Array, sightings: float, slack: float) -> float:
    """A change of velocity as a multiple of what rounding and `slack` can explain."""
    ux, uy, distance = line_of_sight(query)
    along_error = slack + sightings * _RADIAL_SPEED_ERROR * distance
    if ux == 0.0 and uy == 0.0:
        return length(x, y) / along_error
    across_error = slack + sightings * _ACROSS_SPEED_ERROR * distance
    return length((x * ux + y * uy) / along_error, (y * ux - x * uy) / across_error)


@helper
def surprises(before: Array, after: Array, physics: Physics) -> tuple[float, float]:
    """How clearly the player, and the ball, did more than coast. Above 1 is beyond noise."""
    decay, spread = physics.player_decay, physics.player_decay_delta_max
    player = _surprise(
        after[PVX] - decay * before[PVX],
        after[PVY] - decay * before[PVY],
        after,
        1.1,
        0.02 + spread * length(before[PVX], before[PVY]),
    )
    ball = _surprise(
        after[BVX] - physics.ball_decay * before[BVX],
        after[BVY] - physics.ball_decay * before[BVY],
        after,
        1.6,
        0.04 + 1.5 * physics.ball_rand * length(before[BVX], before[BVY]),
    )
    return player, ball


@helper
def is_jump(before: Array, after: Array, physics: Physics) -> bool:
    """Whether player or ball is further from the last view than play and noise can take them."""
    noise = 2.0 * position_error(line_of_sight(after)[2]) + 0.3
    staleness = 1.0 + min(max(before[FIRST_AGE], before[FIRST_AGE + AGES - 2]), 10.0)
    player = length(after[PX] - before[PX], after[PY] - before[PY])
    ball = length(after[BX] - before[BX], after[BY] - before[BY])
    if is_fresh(before) and is_fresh(after):  # the ball's velocity tells its last step
        x = after[BX] - before[BX] - after[BVX] / physics.ball_decay
        y = after[BY] - before[BY] - after[BVY] / physics.ball_decay
        if length(x, y) > noise + min(length(before[BVX], before[BVY]), 2.0) + 0.5:
            return True
    return bool(
        player > noise + staleness * physics.player_speed_max
        or ball > noise + staleness * physics.ball_speed_max
    )


@helper
def label_views(before: Array, after: Array, physics: Physics) -> int:
    """What was done between two fresh views, or `UNKNOWN` unless the evidence is clear."""
    if not (is_fresh(before) and is_fresh(after)):
        return UNKNOWN
    rotation = math.fabs(wrap(after[BODY] - before[BODY]))
    pushed, struck = surprises(before, after, physics)
    error = position_error(line_of_sight(before)[2])
    within_reach = ball_distance(before) < widest_reach(physics) + error
    # A collision reverses a velocity and leaves a tenth of it, which is no sign of a command.
    stopped = length(after[PVX], after[PVY]) < _COLLISION_SPEED + 0.1 * error
    if after[KICKED]:
        return KICK if within_reach else UNKNOWN
    if rotation > _SURE_TURN:
        return TURN if pushed < 2.0 or stopped else UNKNOWN
    if rotation > _NO_TURN:
        return UNKNOWN
    if pushed > 1.0 and not stopped:
        return DASH if struck < 1.0 or pushed > 1.5 or not within_reach else UNKNOWN
    ball_stopped = length(after[BVX], after[BVY]) < 2.0 * _COLLISION_SPEED
    if struck > 1.0 and within_reach and not (stopped and ball_stopped):
        return KICK
    return UNKNOWN
