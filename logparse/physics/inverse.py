"""Inverse kinematics: what a player did, from two consecutive exact states."""

import math
from typing import NamedTuple

import numpy as np

from dribblecast_jit import Array, helper
from logparse.jit import kernel
from logparse.physics.forward import ball_distance, clamp, dash_rate, kick_rate, widest_reach
from logparse.physics.parameters import Physics
from logparse.physics.state import (
    BODY,
    BVX,
    BVY,
    BX,
    DASH,
    GOAL_HALF_WIDTH,
    KICK,
    PITCH_HALF_LENGTH,
    PVX,
    PVY,
    PX,
    TURN,
    UNKNOWN,
    bearing,
    length,
    wrap,
)  # fmt: skip

FREE, COLLIDED, BOUNCED, RELOCATED = range(4)
"""How an object got to its next position."""

ALONE, SECOND_KICKER, TACKLER = range(3)
"""Who else could have pushed the ball."""

_ROUNDING = 0.0005
_ERROR_A_UNIT = 2.2
"""Three roundings on each axis, of half a unit each."""
_FLOAT32_ERROR = 5e-6
_ANGLE_ROUNDING = 0.003
_COLLISION_FACTOR = -0.1
_MAX_COLLISION_PUSH = 0.7
_KICK_NOISE = 0.4
_STRAIGHT = 20.0
"""Noise bends a forward dash by up to this many degrees."""


class Inferred(NamedTuple):
    """An action and its parameters. What cannot be told is `UNKNOWN` or NaN."""

    action: int
    power: float
    angle: float
    """The direction of a kick or dash, or the moment of a turn."""


@helper
def _decay_within(
    x: float, y: float, vx: float, vy: float, low: float, high: float, otherwise: float
) -> float:
    """The factor in [low, high] that takes (x, y) closest to (vx, vy)."""
    square = x * x + y * y
    return clamp((x * vx + y * vy) / square, low, high) if square > 1e-10 else otherwise


@helper
def _is_multiple(state: Array, unit: float) -> bool:
    for k in range(BODY):
        if abs(state[k] - unit * np.rint(state[k] / unit)) > _FLOAT32_ERROR:
            return False
    return True


@helper
def rounding_error(before: Array, after: Array) -> float:
    """How far rounding can put a step off. Logs have four decimals; a client may send two."""
    if not (_is_multiple(before, 0.001) and _is_multiple(after, 0.001)):
        return _ROUNDING
    coarse = _is_multiple(before, 0.01) and _is_multiple(after, 0.01)
    return _ERROR_A_UNIT * (0.01 if coarse else 0.001)


@helper
def _travel(
    before: Array, after: Array, at: int, decay: float, low: float, high: float, rand: float
) -> tuple[int, float, float, float, bool]:
    """Follow the object whose position is at index `at`, and whose decay is in [low, high].

    Returns how it moved, its acceleration plus noise (x, y), its decay, and whether that
    acceleration is more than noise can explain.
    """
    x, y = after[at] - before[at], after[at + 1] - before[at + 1]
    vx, vy = before[at + PVX], before[at + PVY]
    wx, wy = after[at + PVX], after[at + PVY]
    noise, slack = rand * length(vx, vy), rounding_error(before, after)
    fitted = _decay_within(x, y, wx, wy, low, high, decay)
    if length(fitted * x - wx, fitted * y - wy) <= slack:
        return FREE, x - vx, y - vy, fitted, length(x - vx, y - vy) > noise + slack

    # A collision moves the object but keeps the trace of its step in the reversed velocity.
    ux, uy = wx / _COLLISION_FACTOR, wy / _COLLISION_FACTOR
    stopped = wx == 0.0 and wy == 0.0 and length(vx, vy) > 10.0 * slack
    post = length(abs(after[at]) - PITCH_HALF_LENGTH, abs(after[at + 1]) - GOAL_HALF_WIDTH)
    travelled = length(wx, wy) / low
    if post < travelled + 0.5 and length(x, y) < travelled + slack:
        return BOUNCED, math.nan, math.nan, decay, False
    if stopped or not length(x - ux / decay, y - uy / decay) < _MAX_COLLISION_PUSH:
        return RELOCATED, math.nan, math.nan, decay, False
    coasting = _decay_within(vx, vy, ux, uy, low, high, decay)
    pushed = length(ux / coasting - vx, uy / coasting - vy) > noise + max(
        6.0 * _ROUNDING, 11.0 * (slack - _ROUNDING)
    )
    return COLLIDED, ux / decay - vx, uy / decay - vy, decay, pushed


@helper
def kick_for(state: Array, ax: float, ay: float, physics: Physics) -> tuple[float, float]:
    """The power, however great, and the direction of the kick that accelerates the ball so."""
    return length(ax, ay) / kick_rate(state, physics), wrap(bearing(ax, ay) - state[BODY])


@helper
def trace(
    before: Array, after: Array, physics: Physics, rival: int
) -> tuple[int, int, int, float, float, float]:
    """Returns how the player and the ball moved, then action, power, angle and the player's decay.

    The power is that at full effort; where a speed cap was reached, it is the least that gives
    the motion.
    """
    decay = physics.player_decay
    low, high = decay + physics.player_decay_delta_min, decay + physics.player_decay_delta_max
    player, ax, ay, fitted, dashed = _travel(
        before, after, PX, decay, low, high, physics.player_rand
    )
    kept = physics.ball_decay
    ball, kx, ky, _, struck = _travel(before, after, BX, kept, kept, kept, physics.ball_rand)
    rotation = wrap(after[BODY] - before[BODY])
    action, power, angle = UNKNOWN, math.nan, math.nan
    in_reach = ball_distance(before) <= widest_reach(physics) + rounding_error(before, after)

    if player in (RELOCATED, BOUNCED) or ball == RELOCATED:
        pass
    elif dashed:  # with a rotation too, it was two-legged
        action, angle = DASH, wrap(bearing(ax, ay) - before[BODY])
        rate = dash_rate(angle, physics)
        if math.isnan(rate) and abs(angle) < _STRAIGHT:
            rate = physics.dash_power_rate
        power = length(ax, ay) / rate
    elif abs(rotation) > _ANGLE_ROUNDING:
        inertia = physics.inertia_moment + physics.inertia_moment_delta_factor * (fitted - decay)
        moment = rotation * (1.0 + inertia * length(before[PVX], before[PVY]))
        action, angle = TURN, clamp(moment, physics.minmoment, physics.maxmoment)
    elif struck and rival != TACKLER and in_reach:
        strength, direction = kick_for(before, kx, ky, physics)
        noise = 2.0 * physics.ball_rand * length(before[BVX] + kx, before[BVY] + ky) + _KICK_NOISE
        if rival == SECOND_KICKER:
            # On the ball, a player who neither dashes nor turns kicks, unless a tackle has felled
            # him. But the two pushes cannot be told apart.
            action = KICK
        elif (strength - physics.maxpower) * physics.kick_power_rate <= noise:  # or it was a tackle
            action, power, angle = KICK, min(strength, physics.maxpower), direction
    return player, ball, action, power, angle, fitted


@kernel
def trace_rows(
    before: Array, after: Array, table: Array, rows: Array, rival: Array, out: Array
) -> None:
    """`trace` for many pairs, each with the physics `table[rows[i]]`, into the rows of `out`."""
    for i in range(len(before)):
        player, ball, action, power, angle, _ = trace(before[i], after[i], table[rows[i]], rival[i])
        out[i, 0], out[i, 1], out[i, 2], out[i, 3], out[i, 4] = player, ball, action, power, angle


def infer_action(before: Array, after: Array, physics: Physics, rival: int = ALONE) -> Inferred:
    """What the player did between two consecutive exact states."""
    states = np.array([before, after], np.float64)
    _, _, action, power, angle, _ = trace(states[0], states[1], physics, rival)
    if action == DASH:
        power = clamp(power, 0.0, physics.max_dash_power)
    return Inferred(action, float(power), float(angle))
