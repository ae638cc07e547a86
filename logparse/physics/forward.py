"""Forward physics: what one command and one step of the simulator do to a state."""

import math

import numpy as np

from dribblecast_jit import Array, helper
from logparse.physics.parameters import Physics
from logparse.physics.state import (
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
    bearing,
    length,
    polar,
    wrap,
)  # fmt: skip

Legs = tuple[float, float, float, float]
"""Power and direction of the left leg, then of the right."""


@helper
def clamp(value: float, low: float, high: float) -> float:
    """Limit a value. A NaN limit does not apply."""
    if value < low:
        return low
    return high if value > high else value


@helper
def reach(physics: Physics) -> float:
    """How far from the player's centre the ball's centre may be for a kick."""
    return physics.player_size + physics.ball_size + physics.kickable_margin


@helper
def widest_reach(physics: Physics) -> float:
    """The most that `reach` can be for a player of unknown type."""
    return reach(physics) + float(physics.kickable_margin_delta_max)


@helper
def ball_distance(state: Array) -> float:
    """From the player's centre to the ball's."""
    return length(state[BX] - state[PX], state[BY] - state[PY])


@helper
def kick_handicap(state: Array, physics: Physics) -> float:
    """The share of a kick's power that the ball's angle and distance cost: 0 to 0.5."""
    angle = abs(wrap(bearing(state[BX] - state[PX], state[BY] - state[PY]) - state[BODY])) / 180.0
    gap = ball_distance(state) - physics.player_size - physics.ball_size
    return (angle + clamp(gap / physics.kickable_margin, 0.0, 1.0)) / 4.0


@helper
def kick_rate(state: Array, physics: Physics) -> float:
    """The ball's acceleration for each unit of a kick's power."""
    return physics.kick_power_rate * (1.0 - kick_handicap(state, physics))


@helper
def dash_rate(direction: float, physics: Physics) -> float:
    """Acceleration for each unit of power, at full effort, in a direction relative to the body."""
    side, back = physics.side_dash_rate, physics.back_dash_rate
    quarters = abs(direction) / 90.0
    share = 1.0
    if quarters > 1.0:
        share = side + (back - side) * (quarters - 1.0)
    elif quarters > 0.0:
        share = 1.0 + (side - 1.0) * quarters
    return share * physics.dash_power_rate


@helper
def _capped(x: float, y: float, limit: float) -> tuple[float, float]:
    size = length(x, y)
    return (x * limit / size, y * limit / size) if size > limit else (x, y)


@helper
def _accelerated(
    vx: float, vy: float, push: tuple[float, float], accel_max: float, speed_max: float
) -> tuple[float, float]:
    if push[0] == 0.0 and push[1] == 0.0:
        return vx, vy
    ax, ay = _capped(push[0], push[1], accel_max)
    return _capped(vx + ax, vy + ay, speed_max)


@helper
def motion(
    state: Array, action: int, power: float, angle: float, physics: Physics
) -> tuple[float, float, float, float, float]:
    """How far player and ball move and the body turns, free of noise: (x, y, x, y, degrees).

    `angle` is a kick's or dash's direction or a turn's moment. A kick is taken to reach the ball.
    """
    dash = kick = (0.0, 0.0)
    rotation = 0.0
    if action == KICK:
        kick = polar(power * kick_rate(state, physics), state[BODY] + angle)
    elif action == DASH:
        dash = polar(power * dash_rate(angle, physics), state[BODY] + angle)
    elif action == TURN:
        rotation = angle / (1.0 + physics.inertia_moment * length(state[PVX], state[PVY]))
    px, py = _accelerated(
        state[PVX], state[PVY], dash, physics.player_accel_max, physics.player_speed_max
    )
    bx, by = _accelerated(
        state[BVX], state[BVY], kick, physics.ball_accel_max, physics.ball_speed_max
    )
    return px, py, bx, by, rotation


def combine_legs(legs: Legs, physics: Physics) -> tuple[float, float, float]:
    """The plain dash (power, direction) that pushes as two legs do, and their rotation in
    degrees.
    """
    left = polar(legs[0] * dash_rate(legs[1], physics), legs[1])
    right = polar(legs[2] * dash_rate(legs[3], physics), legs[3])
    x, y = (left[0] + right[0]) / 2, (left[1] + right[1]) / 2
    direction = bearing(x, y)
    rotation = math.degrees((left[0] - right[0]) / (2 * physics.player_size))
    return length(x, y) / dash_rate(direction, physics), direction, rotation


def step(
    state: Array,
    action: int,
    power: float,
    angle: float,
    physics: Physics,
    *,
    rotation: float = 0.0,
    rng: np.random.Generator | None = None,
) -> Array:
    """The state one cycle later, with the simulator's noise if `rng` is given.

    `rotation` is that of a two-legged dash, from `combine_legs`. The player may collide with the
    ball; there are no other players and no posts.
    """

    def uniform(low: float, high: float) -> float:
        return 0.0 if rng is None else rng.uniform(low, high)

    def disc(size: float) -> Array:
        return np.array(polar(uniform(0, size), uniform(-180, 180)))

    state = np.array(state, np.float64)
    if action == KICK and ball_distance(state) > reach(physics):
        power = 0.0
    if action == KICK:
        ball_speed = length(state[BVX], state[BVY]) / (physics.ball_speed_max * physics.ball_decay)
        spread = 1 + kick_handicap(state, physics) + ball_speed / 2
        state[BVX:BODY] += disc(physics.kick_rand * abs(power) / physics.maxpower * spread)
    px, py, bx, by, turn = motion(state, action, power, angle, physics)
    player = np.array([px, py]) + disc(physics.player_rand * length(px, py))
    ball = np.array([bx, by]) + disc(physics.ball_rand * length(bx, by))
    state[:PVX] += [*player, *ball]
    state[PVX:BODY] = [*player * physics.player_decay, *ball * physics.ball_decay]
    turn_noise = 1 + uniform(-physics.player_rand, physics.player_rand)
    state[BODY] = wrap(state[BODY] + (turn + rotation) * turn_noise)

    overlap = physics.player_size + physics.ball_size - ball_distance(state)
    if overlap > 0:
        push = np.array(polar(overlap / 2, bearing(*(state[BX:PVX] - state[:BX]))))
        state[:PVX] += [*-push, *push]
        state[PVX:BODY] *= -0.1
    return state
