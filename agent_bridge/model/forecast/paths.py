"""How paths are held: at a few cycles ahead, as offsets on the mirrored pitch.

An *option* is a pass to one team-mate, or `OWN`: all that he may do without one.
"""

import math
from typing import Any

import numpy as np

from agent_bridge.model.records import MAX_HORIZON
from dribblecast_jit import helper
from logparse.physics.forward import clamp
from logparse.physics.state import length

KNOTS = np.array([1, 2, 3, 5, 7, 10, 14, MAX_HORIZON])
BALL_X, BALL_Y, PLAYER_X, PLAYER_Y = range(4)
PATH_SIZE = 4 * len(KNOTS)
"""A path is those four numbers for each knot in turn."""
OWN = -1
PASS_WITHIN = 8
"""A pass counts as his option from so many cycles before the kick."""

BRANCHES = 8
"""How many paths the network draws for an option."""
STROKES = 6
"""The network's numbers for one knot of one branch, which `unfold` takes."""
BALL_SCALES = (KNOTS**0.8).astype(np.float32)
PLAYER_SCALES = (0.4 * KNOTS**0.85).astype(np.float32)


@helper
def roll(cycles: Any, decay: float) -> Any:
    """How far a free ball rolls, in units of its velocity."""
    return (1.0 - decay**cycles) / max(1.0 - decay, 1e-6)


@helper
def heading_to(x: float, y: float) -> tuple[float, float]:
    """The unit in which the ball's path to a team-mate is measured. It grows with his distance."""
    distance = length(x, y)
    stretch = math.sqrt(clamp(distance, 3.0, 30.0) / 10.0)
    return (x * stretch / distance, y * stretch / distance) if distance else (stretch, 0.0)


@helper
def unfold(strokes: Any, heading: Any, coasted: Any, body: Any, scales: Any) -> Any:
    """From the network's numbers to the four of a knot. Works on arrays too, and in JAX.

    The ball goes part of the way it would have `coasted`, and on in the frame of `heading`. He
    moves on the pitch, and along his `body`. `scales` are the knot's, for ball and player.
    """
    along, across, kept, x, y, forward = strokes
    share = 0.5 + 0.5 * kept
    return (
        (along * heading[0] - across * heading[1]) * scales[0] + share * coasted[0],
        (along * heading[1] + across * heading[0]) * scales[0] + share * coasted[1],
        (x + forward * body[0]) * scales[1],
        (y + forward * body[1]) * scales[1],
    )
