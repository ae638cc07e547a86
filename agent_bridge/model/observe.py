"""Kernels that take in a query: check it, pair it with the client's last, and describe it."""

import math

from agent_bridge.model.jit import kernel
from agent_bridge.model.query import EXACT, FIRST_AGE
from agent_bridge.model.track import LAST_ANGLE, LAST_POWER, SCRATCH, advance
from bg_core.simd import copy_into
from dribblecast_jit import Array, helper
from logparse.physics.forward import ball_distance
from logparse.physics.state import (
    BALL_POS_AGE,
    BODY,
    BX,
    MAX_DRIBBLE_DISTANCE,
    PITCH_HALF_LENGTH,
    PITCH_HALF_WIDTH,
    POS_AGE,
    PVX,
    PX,
    UNKNOWN,
)  # fmt: skip

# A lesson is a vector: a track as it was before an action, and then that action.
ACTION, POWER, ANGLE = range(SCRATCH, SCRATCH + 3)
LESSON_SIZE = SCRATCH + 3

INVALID = -2
OFF_PITCH = 20.0
MAX_SPEED = 10.0
MAX_ANGLE = 720.0
_STALE_AGE = 30.0
_ROUNDING = 0.001
_LARGEST = 2.0**31


@helper
def is_possible(state: Array) -> bool:
    """Whether a query could be somebody's estimate. NaN in the nine numbers is not."""
    possible = math.fabs(state[BODY]) <= MAX_ANGLE
    for at in range(EXACT, FIRST_AGE):
        possible &= not math.fabs(state[at]) > _LARGEST
    for at in range(FIRST_AGE, len(state)):
        possible &= state[at] >= 0.0 or math.isnan(state[FIRST_AGE])
    for at in (PX, BX):
        possible &= math.fabs(state[at]) <= PITCH_HALF_LENGTH + OFF_PITCH
        possible &= math.fabs(state[at + 1]) <= PITCH_HALF_WIDTH + OFF_PITCH
    for at in range(PVX, BODY):
        possible &= math.fabs(state[at]) <= MAX_SPEED
    return possible


@helper
def is_dribbling(track: Array) -> bool:
    """Whether the track's last query looks like a player on the ball."""
    age = max(track[FIRST_AGE + POS_AGE], track[FIRST_AGE + BALL_POS_AGE])
    near = ball_distance(track) <= MAX_DRIBBLE_DISTANCE + _ROUNDING
    return bool(near and (track[EXACT] or age < _STALE_AGE))


@kernel
def observe(query: Array, track: Array, lesson: Array, physics: Array) -> int:
    """Move `track` on. Returns `INVALID`, or the action that `lesson` now teaches, or `UNKNOWN`."""
    if not is_possible(query):
        return INVALID
    copy_into(lesson, track[:SCRATCH])
    action = advance(track, query, physics[0])
    if action == UNKNOWN or not is_dribbling(lesson):
        action = UNKNOWN
    lesson[ACTION], lesson[POWER], lesson[ANGLE] = action, track[LAST_POWER], track[LAST_ANGLE]
    return action
