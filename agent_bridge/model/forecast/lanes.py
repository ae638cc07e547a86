"""The defenders as seen from the ball: who is near a place, and who could cut off a pass."""

import math

from agent_bridge.model.features.blocks import soft_sign
from agent_bridge.model.records import TEAM_SIZE, Record, X, Y
from dribblecast_jit import Array, helper
from logparse.physics.forward import clamp
from logparse.physics.state import BX, BY, PY, length

DEFENDERS = TEAM_SIZE + 1
"""Room for the observer too."""

_FAR = 20.0


@helper
def mirror_of(track: Record) -> float:
    """-1 if the pitch is mirrored, else 1."""
    return -1.0 if track.query.state[PY] < 0.0 else 1.0


@helper
def place_defenders(track: Record, out: Array) -> int:
    """Write the known defenders as offsets from the ball, mirrored. Returns how many."""
    query, state, mirror, count = track.query, track.estimate, mirror_of(track), 0
    for k in range(DEFENDERS):
        x, y = query.observer[X], query.observer[Y]
        if k < TEAM_SIZE:
            x, y = query.teammates[k, X], query.teammates[k, Y]
        if not math.isnan(x + y):
            out[count, X], out[count, Y] = x - state[BX], (y - state[BY]) * mirror
            count += 1
    return count


@helper
def nearest_defender(defenders: Array, x: float, y: float) -> tuple[float, float, float, float]:
    """The nearest defender's offset from a place and his distance, and that of the second."""
    first, second, dx, dy = _FAR * _FAR, _FAR * _FAR, 0.0, 0.0
    for k in range(len(defenders)):
        square = (defenders[k, X] - x) ** 2 + (defenders[k, Y] - y) ** 2
        second = min(second, max(first, square))
        if square < first:
            first, dx, dy = square, defenders[k, X] - x, defenders[k, Y] - y
    return dx, dy, math.sqrt(first), math.sqrt(second)


@helper
def lane_to(defenders: Array, x: float, y: float, speed: float) -> float:
    """From -1 to 1: by how much the quickest defender misses a ball played to an offset."""
    distance = length(x, y) + 1e-6
    ux, uy, least = x / distance, y / distance, _FAR
    for k in range(len(defenders)):
        along = defenders[k, X] * ux + defenders[k, Y] * uy
        across = abs(defenders[k, Y] * ux - defenders[k, X] * uy)
        meeting = clamp(along + 0.4 * across, 0.0, distance)
        cycles = meeting / max(speed - 0.033 * meeting, 0.5)
        least = min(least, length(along - meeting, across) - 0.8 * max(cycles - 1.0, 0.0))
    return soft_sign(least - 1.0, 2.0)


@helper
def offside_line(track: Record, defenders: Array) -> float:
    """As an offset from the ball: the second last defender, the ball or the half-way line."""
    last = second = min(0.0, -track.estimate[BX])
    for k in range(len(defenders)):
        second, last = min(second, max(last, defenders[k, X])), min(last, defenders[k, X])
    return float(second)
