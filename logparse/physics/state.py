"""The nine numbers that describe a dribbler, and the frames of reference they are given in."""

import math

import numpy as np

from dribblecast_jit import Array, helper

STATE_NAMES = ("px", "py", "bx", "by", "pvx", "pvy", "bvx", "bvy", "body")
PX, PY, BX, BY, PVX, PVY, BVX, BVY, BODY = range(9)

AGES = 6
POS_AGE, VEL_AGE, BODY_AGE, FACE_AGE, BALL_POS_AGE, BALL_VEL_AGE = range(AGES)
NEVER = 1000
"""The age of something that has not been seen."""

ACTIONS = ("kick", "dash", "turn")
KICK, DASH, TURN = range(3)
UNKNOWN = -1

PITCH_HALF_LENGTH = 52.5
PITCH_HALF_WIDTH = 34.0
GOAL_HALF_WIDTH = 7.01
MAX_DRIBBLE_DISTANCE = 5.0


@helper
def wrap(degrees: float) -> float:
    """The same angle in [-180, 180]. Works on arrays too."""
    return degrees - 360.0 * np.rint(degrees / 360.0)


@helper
def length(x: float, y: float) -> float:
    """`math.hypot` without its slow care for overflow."""
    return math.sqrt(x * x + y * y)


@helper
def bearing(x: float, y: float) -> float:
    """The direction of a vector in degrees."""
    return math.degrees(math.atan2(y, x))


@helper
def polar(size: float, degrees: float) -> tuple[float, float]:
    """The vector of a given length and direction."""
    return size * math.cos(math.radians(degrees)), size * math.sin(math.radians(degrees))


def to_defender_frame(vectors: Array, left: Array) -> Array:
    """Turn positions or velocities by 180 degrees in the rows whose attacker plays on the left."""
    sign = np.where(left, -1, 1).astype(vectors.dtype)
    return vectors * sign.reshape(-1, *[1] * (vectors.ndim - 1)) + vectors.dtype.type(0)


def states_of(player: Array, ball: Array, left: Array) -> Array:
    """States in the defender's frame, from a log's (x, y, vx, vy, body) and (x, y, vx, vy)."""
    vectors = np.hstack([player[:, :2], ball[:, :2], player[:, 2:4], ball[:, 2:4]])
    body = player[:, 4].astype(np.float64)
    turned = np.where(left, np.round(body - np.copysign(180.0, body), 4), body)
    return np.column_stack([to_defender_frame(vectors, left), turned.astype(vectors.dtype)])
