"""The chances that a tackle reaches the ball, and that the referee calls it a foul."""

import math

from dribblecast_jit import Array, helper
from logparse.physics.forward import ball_distance, reach
from logparse.physics.parameters import Physics
from logparse.physics.state import BODY, BX, BY, PX, PY, bearing, length, polar, wrap

_TACKLE_POWER = 2.7
_FOUL_DETECTED = 0.5
_STANDARD_BOX = (2.0, 1.25)


@helper
def turned(x: float, y: float, degrees: float) -> tuple[float, float]:
    """A vector in the frame whose x axis points along `degrees`."""
    cos, sin = polar(1.0, degrees)
    return x * cos + y * sin, y * cos - x * sin


@helper
def tackle_chance(ahead: float, aside: float, physics: Physics) -> float:
    """The chance of a plain tackle, for the ball at this place in the tackler's body frame.

    >>> from logparse import make_physics
    >>> print(f"{tackle_chance(1.5, 0.0, make_physics()[0]):.2f}")
    0.82
    """
    depth, width = physics.tackle_dist, physics.tackle_width
    if math.isnan(depth + width):  # the oldest logs do not record them
        depth, width = _STANDARD_BOX
    if ahead <= 0.0:
        return 0.0
    return max(0.0, 1.0 - (ahead / depth) ** 6 - (aside / width) ** 6)


@helper
def foul_chance(state: Array, x: float, y: float, physics: Physics) -> float:
    """The chance that a plain tackle from (x, y) is called a foul, should the dribbler dash.

    The referee looks only at a tackle from behind, through a player with the ball in reach.
    """
    line = bearing(state[BX] - x, state[BY] - y)
    ahead, aside = turned(state[PX] - x, state[PY] - y, line)
    through = (
        ball_distance(state) <= reach(physics)
        and ahead >= 0.0
        and length(ahead, aside) <= length(state[BX] - x, state[BY] - y)
        and abs(aside) <= 2.0 * physics.player_size
        and abs(wrap(state[BODY] - line)) <= 90.0
    )
    return _FOUL_DETECTED if through else 0.0


def tackle_push(directions: Array, ball_bearing: float) -> Array:
    """The ball's acceleration for tackles in these directions. Angles are from the body."""
    return _TACKLE_POWER * (1 - abs(directions) / 180) * (1 - abs(ball_bearing) / 360)
