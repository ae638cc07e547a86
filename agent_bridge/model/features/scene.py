"""Features of who he is, and of the players nearest to him."""

import math

from agent_bridge.model.features.blocks import Frame, block, local, reach_of, soft_sign
from agent_bridge.model.records import AGE, TEAM_SIZE, Record, X, Y
from dribblecast_jit import Array, helper
from logparse.physics.forward import reach
from logparse.physics.parameters import Physics
from logparse.physics.state import BVX, BVY, BX, BY, PX, PY, length

SCENE = block("""
    number goalie reach_known extra_reach
    defenders_known pressure marker_x marker_y second_pressure ball_pressure
    mates_known mate_to_ball
""")

_TRUSTED_AGE = 10.0
_FAR = 20.0


@helper
def _nearest(players: Array, x: float, y: float) -> tuple[int, float, float]:
    """Who is nearest to a place, or -1; his distance; and that of the second nearest."""
    who, first, second = -1, _FAR * _FAR, _FAR * _FAR
    for k in range(TEAM_SIZE):
        if players[k, AGE] <= _TRUSTED_AGE:
            square = (players[k, X] - x) ** 2 + (players[k, Y] - y) ** 2
            second = min(second, max(first, square))
            if square < first:
                who, first = k, square
    return who, math.sqrt(first), math.sqrt(second)


@helper
def _is_given(players: Array) -> bool:
    given = False
    for k in range(TEAM_SIZE):
        given |= not math.isnan(players[k, X])
    return given


@helper
def write_scene(track: Record, frame: Frame, physics: Physics, out: Record) -> None:
    """Write a `SCENE`. The observer counts as a defender only if his team-mates are given too."""
    query, state = track.query, track.estimate
    out.number = query.unum if query.unum > 0.0 else 0.0
    out.goalie = query.unum == 1.0
    out.reach_known = query.reach > 0.0
    out.extra_reach = reach_of(query, physics) - reach(physics)

    ball_x, ball_y = state[BX] + state[BVX], state[BY] + state[BVY]
    known = _is_given(query.teammates)
    x, y, first, second, to_ball = 0.0, 0.0, _FAR, _FAR, _FAR
    if known:
        who, first, second = _nearest(query.teammates, state[PX], state[PY])
        if who >= 0:
            x, y = query.teammates[who, X] - state[PX], query.teammates[who, Y] - state[PY]
        to_ball = _nearest(query.teammates, ball_x, ball_y)[1]
        own_x, own_y = query.observer[0] - state[PX], query.observer[1] - state[PY]
        own = length(own_x, own_y)
        if own < first:
            x, y, first, second = own_x, own_y, own, first
        elif own < second:
            second = own
        own = length(query.observer[0] - ball_x, query.observer[1] - ball_y)
        to_ball = own if own < to_ball else to_ball
    x, y = local(x, y, frame)
    out.defenders_known = known
    out.pressure = 1.0 - soft_sign(first, 3.0)
    out.marker_x = x / (first * first + 4.0)
    out.marker_y = y / (first * first + 4.0)
    out.second_pressure = 1.0 - soft_sign(second, 3.0)
    out.ball_pressure = 1.0 - soft_sign(to_ball, 2.0)

    known = _is_given(query.opponents)
    mate = _nearest(query.opponents, ball_x, ball_y)[1] if known else _FAR
    out.mates_known = known
    out.mate_to_ball = 1.0 - soft_sign(mate, 3.0)
