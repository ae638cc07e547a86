"""Features of a pass to one team-mate. They are mirrored and named as those of the situation."""

import math

import numpy as np

from agent_bridge.model.features.blocks import block, feature_set, or_zero, reach_of, soft_sign
from agent_bridge.model.forecast.lanes import lane_to, mirror_of, nearest_defender, offside_line
from agent_bridge.model.records import AGE, TEAM_SIZE, UNUM, Record, X, Y
from dribblecast_jit import Array, helper
from logparse.physics.forward import clamp, kick_rate
from logparse.physics.parameters import Physics
from logparse.physics.state import (
    BODY,
    BVX,
    BVY,
    BX,
    BY,
    KICK,
    PITCH_HALF_LENGTH,
    PITCH_HALF_WIDTH,
    PVX,
    PVY,
    PX,
    PY,
    length,
    polar,
)

OPTION, OPTION_NAMES = feature_set(
    mate=block("""
        given x y dx dy distance nearness cos sin body_cos body_sin goal_distance goal_gain
        offside offside_gap age goalie nearer_mates
        free second_free marker_along marker_across
        lane lane_left lane_right lane_lead lane_through
        ball_along ball_across ball_speed_along ball_speed_across ball_heading ball_miss
        top_speed speed_to_spare lane_now
    """),
    aim=block("""
        widest safe_share best_x best_y best_gain best_lane best_speed best_to_spare best_body_cos
        now_widest now_share now_gain
    """),
    passer=block(
        "x y in_reach ball_distance ball_speed just_kicked kick_known speed pressure exact"
    ),
)

_AIMS = np.array(
    [(0.0, 0.0)]
    + [polar(2.5, angle) for angle in range(0, 360, 60)]
    + [polar(6.0, angle) for angle in range(90, 271, 45)]
    + [polar(12.0, angle) for angle in range(135, 226, 45)]
    + [polar(20.0, angle) for angle in (160, 200)]
)
"""Where a pass may be aimed, from its receiver."""
_LEAD, _THROUGH = 3.0, 9.0
"""How far ahead of a team-mate a leading pass and a through pass are aimed."""


@helper
def _pass_speed(distance: float) -> float:
    return min(1.6 + 0.07 * distance, 2.9)


@helper
def _top_speed(vx: float, vy: float, ux: float, uy: float, push: float, physics: Physics) -> float:
    """The most that one kick can give a ball of some velocity, in a direction."""
    along, across = vx * ux + vy * uy, vy * ux - vx * uy
    top = along + math.sqrt(max(push * push - across * across, 0.0))
    return clamp(top, 0.0, physics.ball_speed_max)


@helper
def _pass_lane(defenders: Array, x: float, y: float) -> float:
    return lane_to(defenders, x, y, _pass_speed(length(x, y)))


@helper
def _write_aim(
    track: Record,
    defenders: Array,
    dx: float,
    dy: float,
    push: float,
    physics: Physics,
    out: Record,
) -> None:
    """Try places around a team-mate, each with a ball that arrives as he does."""
    state, mirror = track.estimate, mirror_of(track)
    ball_x, ball_y = state[BX], state[BY] * mirror
    goal = length(ball_x + PITCH_HALF_LENGTH, ball_y)
    body_x, body_y = polar(1.0, state[BODY] * mirror)
    best = best_now = -math.inf
    out.widest = out.now_widest = -1.0
    out.safe_share = out.now_share = 0.0
    for k in range(len(_AIMS)):
        x = clamp(ball_x + dx + _AIMS[k, X], 1.5 - PITCH_HALF_LENGTH, PITCH_HALF_LENGTH) - ball_x
        y = (
            clamp(ball_y + dy + _AIMS[k, Y], 1.5 - PITCH_HALF_WIDTH, PITCH_HALF_WIDTH - 1.5)
            - ball_y
        )
        distance, run = length(x, y) + 1e-6, length(x - dx, y - dy) * 1.05 + 1.0
        speed = min(_pass_speed(distance), distance / run + 0.033 * distance)
        lane = lane_to(defenders, x, y, speed)
        top = _top_speed(state[BVX], state[BVY] * mirror, x / distance, y / distance, push, physics)
        gain = goal - length(ball_x + x + PITCH_HALF_LENGTH, ball_y + y)
        safety = clamp(0.5 + 2.5 * lane, 0.0, 1.0)
        worth = gain + 30.0 * (safety - 1.0) + 5.0 * lane
        slowness = clamp(speed - 0.3 - top, 0.0, 0.5) * 2.0
        out.widest, out.now_widest = max(out.widest, lane), max(out.now_widest, lane - slowness)
        out.safe_share += safety / len(_AIMS)
        out.now_share += safety * (1.0 - slowness) / len(_AIMS)
        best_now = max(best_now, worth - 30.0 * slowness)
        if worth > best:
            best = worth
            out.best_x, out.best_y, out.best_lane = x - dx, y - dy, lane
            out.best_speed, out.best_to_spare = speed, soft_sign(top - speed, 0.4)
            out.best_body_cos = (x * body_x + y * body_y) / distance
    out.best_gain, out.now_gain = soft_sign(best, 30.0), soft_sign(best_now, 30.0)


@helper
def write_option(
    track: Record, defenders: Array, entry: int, physics: Physics, out: Record
) -> None:
    """Write the `OPTION` of a pass to an entry of `opponents`."""
    state, mirror, mates = track.estimate, mirror_of(track), track.query.opponents
    dx, dy = mates[entry, X] - state[BX], (mates[entry, Y] - state[BY]) * mirror
    distance = length(dx, dy) + 1e-6
    ux, uy = dx / distance, dy / distance

    mate = out.mate
    mate.given = 1.0
    mate.x, mate.y, mate.dx, mate.dy = mates[entry, X], mates[entry, Y] * mirror, dx, dy
    mate.distance, mate.nearness = min(distance, 45.0), soft_sign(distance, 8.0)
    mate.cos, mate.sin = ux, uy
    x, y = polar(1.0, state[BODY] * mirror)
    mate.body_cos, mate.body_sin = x * ux + y * uy, y * ux - x * uy
    goal = length(mate.x + PITCH_HALF_LENGTH, mate.y)
    mate.goal_distance = soft_sign(goal, 20.0)
    mate.goal_gain = soft_sign(length(state[BX] + PITCH_HALF_LENGTH, state[BY]) - goal, 10.0)
    onside_by = dx - offside_line(track, defenders)
    mate.offside, mate.offside_gap = soft_sign(onside_by, 0.5), soft_sign(onside_by, 6.0)
    mate.age = soft_sign(or_zero(mates[entry, AGE]), 4.0)
    mate.goalie = mates[entry, UNUM] == 1
    nearer = 0
    for k in range(TEAM_SIZE):
        nearer += (mates[k, X] - state[BX]) ** 2 + (mates[k, Y] - state[BY]) ** 2 < (
            distance - 1e-3
        ) ** 2
    mate.nearer_mates = soft_sign(nearer, 3.0)

    x, y, first, second = nearest_defender(defenders, dx, dy)
    mate.free, mate.second_free = soft_sign(first, 4.0), soft_sign(second, 6.0)
    mate.marker_along = (x * ux + y * uy) / (first + 2.0)
    mate.marker_across = (y * ux - x * uy) / (first + 2.0)
    mate.lane = _pass_lane(defenders, dx, dy)
    mate.lane_left = _pass_lane(defenders, dx + _LEAD * uy, dy - _LEAD * ux)
    mate.lane_right = _pass_lane(defenders, dx - _LEAD * uy, dy + _LEAD * ux)
    mate.lane_lead = _pass_lane(defenders, dx - _LEAD, dy)
    mate.lane_through = _pass_lane(defenders, dx - _THROUGH, dy)

    x, y = state[BX] - state[PX], (state[BY] - state[PY]) * mirror
    gap = length(x, y)
    mate.ball_along = (x * ux + y * uy) / max(gap, 1.0)
    mate.ball_across = (y * ux - x * uy) / max(gap, 1.0)
    x, y = state[BVX], state[BVY] * mirror
    speed, along, across = length(x, y), x * ux + y * uy, y * ux - x * uy
    mate.ball_speed_along, mate.ball_speed_across = along, across
    off_course = abs(math.atan2(across, along))
    mate.ball_heading = soft_sign(off_course, 0.4)
    mate.ball_miss = soft_sign(off_course * distance, 4.0)
    push = physics.maxpower * kick_rate(state, physics)
    top = _top_speed(x, y, ux, uy, push, physics)
    mate.top_speed, mate.speed_to_spare = top, soft_sign(top - 1.2 - 0.06 * distance, 0.4)
    mate.lane_now = lane_to(defenders, dx, dy, min(top, _pass_speed(distance)))
    _write_aim(track, defenders, dx, dy, push, physics, out.aim)

    passer = out.passer
    passer.x, passer.y = state[PX], state[PY] * mirror
    passer.in_reach = soft_sign(gap - reach_of(track.query, physics), 0.1)
    passer.ball_distance, passer.ball_speed = soft_sign(gap, 1.5), speed
    passer.just_kicked = track.last_action == KICK or track.query.kicked
    passer.kick_known = track.since_kick >= 0.0
    passer.speed = length(state[PVX], state[PVY])
    passer.pressure = soft_sign(nearest_defender(defenders, 0.0, 0.0)[2], 3.0)
    passer.exact = track.query.exact
