"""The one feature function: from a track to the numbers that the encoder reads.

Everything is in the dribbler's body frame, mirrored so that he is on the +y half of the pitch.
"""

import math

from agent_bridge.model import track as t
from agent_bridge.model.query import CYCLE, EXACT, FIRST_AGE, UNUM
from agent_bridge.model.sighting import line_of_sight
from bg_core.simd import copy_into
from dribblecast_jit import Array, helper
from logparse.physics.forward import clamp, reach
from logparse.physics.parameters import Physics
from logparse.physics.state import (
    AGES,
    BALL_POS_AGE,
    BODY,
    BVX,
    BVY,
    BX,
    BY,
    DASH,
    FACE_AGE,
    KICK,
    PITCH_HALF_LENGTH,
    PITCH_HALF_WIDTH,
    POS_AGE,
    PVX,
    PVY,
    PX,
    PY,
    length,
    polar,
)  # fmt: skip

GEOMETRY = (
    "in_reach", "ball_x", "ball_y", "pvx", "pvy", "bvx", "bvy", "distance", "coast_distance",
    "dash_distance_1", "offset_1", "offset_4", "path_bearing", "player_speed", "ball_speed",
    "goal_cos", "goal_sin", "body_cos", "body_sin", "x", "y",
    "abs_ball_y", "abs_offset_1", "abs_offset_4", "abs_path_bearing", "outward_speed",
    "abs_bearing", "reach_sharp", "reach_soft", "coast_reach", "dash_reach", "dash_collision",
    "dash_distance_2", "dash_distance_3", "dash_distance_4", "closest", "closest_reach",
    "closest_step", "reach_step", "meet_step", "meet_offset", "abs_meet_offset", "meet_bearing",
    "abs_meet_bearing", "meet_reach", "goal_distance", "edge_distance", "abs_pvy", "dash_x",
    "ball_still", "player_still", "mirrored", "front_miss", "front_step", "lead", "front_offset",
    "turn_excess", "ball_goal_speed", "next_goal_angle", "ball_heading", "in_reach_steps",
)  # fmt: skip
HISTORY = (
    "paired", "steps", "last_kick", "last_dash", "last_turn", "earlier_kick", "earlier_dash",
    "earlier_turn", "kick_known", "since_kick", "kick_distance", "rotation", "abs_rotation",
    "pushed", "struck", "streamed",
)  # fmt: skip
EXACT_ONLY = (
    "last_power",
    "last_angle",
    "abs_last_angle",
    "decay",
    "kick_power",
    "kick_angle",
    "kicks_in_a_row",
    "dashes_in_a_row",
)
VIEW_ONLY = (
    "pos_age", "vel_age", "body_age", "face_age", "ball_pos_age", "ball_vel_age", "player_fresh",
    "ball_fresh", "body_guessed", "observer_known", "observer_distance", "observer_near",
    "sight_cos", "sight_sin", "sight_cos_2", "sight_sin_2", "ball_along", "ball_across",
    "seen_distance", "player_doubt", "ball_doubt",
)  # fmt: skip
EXACT_FEATURES = GEOMETRY + HISTORY + EXACT_ONLY
VIEW_FEATURES = GEOMETRY + HISTORY + VIEW_ONLY

_HORIZON = 12
_GEOMETRY, _HISTORY = len(GEOMETRY), len(HISTORY)


@helper
def _step(value: float, width: float) -> float:
    """A soft sign: -1 to 1, half way there at `width`."""
    return value / (math.fabs(value) + width)


@helper
def _angle(x: float, y: float) -> float:
    return math.atan2(y, x)


@helper
def _squash(value: float) -> float:
    """Like a logarithm for what can be large, but cheaper."""
    return math.sqrt(value + 0.25)


@helper
def _local(x: float, y: float, cos: float, sin: float, side: float) -> tuple[float, float]:
    return x * cos + y * sin, (y * cos - x * sin) * side


@helper
def mirror_sign(track: Array) -> float:
    """-1 where features are mirrored, so that angles must be mirrored back."""
    return -1.0 if track[PY] < 0.0 else 1.0


@helper
def geometry(state: Array, side: float, physics: Physics, out: Array) -> None:
    """Write the features in `GEOMETRY`."""
    cos, sin = polar(1.0, state[BODY])
    x, y = _local(state[BX] - state[PX], state[BY] - state[PY], cos, sin, side)
    pvx, pvy = _local(state[PVX], state[PVY], cos, sin, side)
    bvx, bvy = _local(state[BVX], state[BVY], cos, sin, side)
    goal_x, goal_y = _local(-PITCH_HALF_LENGTH - state[PX], -state[PY], cos, sin, side)
    goal = length(goal_x, goal_y) + 1e-6
    limit, distance = reach(physics), length(x, y)
    coast = length(x + bvx - pvx, y + bvy - pvy)
    dash = physics.max_dash_power * physics.dash_power_rate

    # Let him dash straight on while the ball rolls: how near do they get, and when do they meet?
    gap_x, gap_y, run, ux, uy, wx, wy = x, y, 0.0, pvx, pvy, bvx, bvy
    closest, closest_step, reach_step = 99.0, 0, _HORIZON
    meet_step, meet_x, meet_y = 0, 0.0, 0.0
    dash_1 = dash_2 = dash_3 = dash_4 = offset_4 = ahead_4 = 0.0
    front_miss, front_step, front_offset, lead, in_reach_steps, coasted = 99.0, 0, 0.0, x, 0, pvx
    for step in range(1, _HORIZON + 1):
        ux = min(ux + dash, physics.player_speed_max)
        gap_x, gap_y, run = gap_x + wx - ux, gap_y + wy - uy, run + ux - coasted
        ux, uy = ux * physics.player_decay, uy * physics.player_decay
        wx, wy = wx * physics.ball_decay, wy * physics.ball_decay
        coasted *= physics.player_decay
        gap = length(gap_x, gap_y)
        if step == 1:
            dash_1 = gap
        elif step == 2:
            dash_2 = gap
        elif step == 3:
            dash_3 = gap
        elif step == 4:
            dash_4, offset_4, ahead_4 = gap, gap_y, gap_x + run
        if gap < closest:
            closest, closest_step = gap, step
        miss = length(gap_x - 0.5 * limit, gap_y)  # dribblers aim for just ahead of their feet
        if miss < front_miss:
            front_miss, front_step, front_offset = miss, step, gap_y
        lead = max(lead, gap_x)
        if gap < limit:
            in_reach_steps += 1
            reach_step = min(reach_step, step)
        if meet_step == 0 and (length(gap_x + run, gap_y) - limit < run or step == _HORIZON):
            meet_step, meet_x, meet_y = step, gap_x + run, gap_y

    path, meet = _angle(ahead_4, offset_4), _angle(meet_x, meet_y)
    offset_1, player_speed, ball_speed = y + bvy - pvy, length(pvx, pvy), length(bvx, bvy)
    edge = min(PITCH_HALF_LENGTH - math.fabs(state[BX]), PITCH_HALF_WIDTH - math.fabs(state[BY]))
    basic = (
        1.0 if distance <= limit else 0.0, x, y, pvx, pvy, bvx, bvy, _squash(distance),
        _squash(coast), _squash(dash_1), offset_1, _step(offset_4, 2.0), path, player_speed,
        ball_speed, goal_x / goal, goal_y / goal, cos, sin * side, state[PX], state[PY] * side,
    )  # fmt: skip
    near = (
        math.fabs(y), math.fabs(offset_1), _squash(math.fabs(offset_4)), math.fabs(path),
        bvy if y > 0.0 else -bvy, math.fabs(_angle(x, y)), _step(distance - limit, 0.04),
        _step(distance - limit, 0.3), _step(coast - limit, 0.15), _step(dash_1 - limit, 0.15),
        min(dash_1, 0.7), _squash(dash_2), _squash(dash_3), _squash(dash_4),
    )  # fmt: skip
    far = (
        _squash(closest),
        _step(closest - limit, 0.15), float(closest_step), float(reach_step), float(meet_step),
        _step(meet_y, 1.0), _squash(math.fabs(meet_y)), meet, math.fabs(meet),
        _step(math.fabs(meet_y) - limit, 0.2), _squash(goal), clamp(edge, -1.0, 6.0),
        _squash(math.fabs(pvy) * 10.0), _step(x + bvx - pvx - dash, 1.0), _step(ball_speed, 0.1),
        _step(player_speed, 0.05), side, _squash(front_miss), float(front_step), _step(lead, 2.0),
        _step(math.fabs(front_offset), 1.0),
        math.fabs(meet) - max(0.22, min(1.0, limit / (length(meet_x, meet_y) + 1e-6))),
        (bvx * goal_x + bvy * goal_y) / goal, math.fabs(_angle(goal_x, goal_y)),
        math.fabs(_angle(bvx, bvy)), float(in_reach_steps),
    )  # fmt: skip
    copy_into(out, basic)
    copy_into(out[len(basic) :], near)
    copy_into(out[len(basic) + len(near) :], far)


@helper
def _known(value: float) -> float:
    return 0.0 if math.isnan(value) else value


@helper
def _history(track: Array, side: float, out: Array) -> None:
    out[0] = track[t.STEPS] > 0.0
    out[1] = _step(track[t.STEPS], 4.0)
    for action in range(3):
        out[2 + action] = track[t.LAST_ACTION] == action
        out[5 + action] = track[t.EARLIER_ACTION] == action
    out[8] = track[t.SINCE_KICK] >= 0.0
    out[9] = _step(_known(track[t.SINCE_KICK]), 4.0)
    out[10] = min(track[t.KICK_DISTANCE], 2.0)
    out[11] = _step(track[t.ROTATION] * side, 30.0)
    out[12] = math.fabs(out[11])
    out[13] = _step(track[t.PUSHED], 2.0)
    out[14] = _step(track[t.STRUCK], 2.0)
    out[15] = track[CYCLE] >= 0.0 and track[UNUM] > 0.0


@helper
def _view(track: Array, side: float, out: Array) -> None:
    for k in range(AGES):
        out[k] = _step(track[FIRST_AGE + k], 3.0)
    ux, uy, distance = line_of_sight(track)
    cos, sin = polar(1.0, track[BODY])
    sight_x, sight_y = _local(ux, uy, cos, sin, side)
    state = track[t.ESTIMATE :]
    x, y = state[BX] - state[PX], state[BY] - state[PY]
    values = (
        1.0 if track[FIRST_AGE + POS_AGE] == 0.0 else 0.0,
        1.0 if track[FIRST_AGE + BALL_POS_AGE] == 0.0 else 0.0,
        1.0 if track[FIRST_AGE + FACE_AGE] > 100.0 else 0.0,
        length(ux, uy), min(distance, 20.0), min(distance, 4.0), sight_x, sight_y,
        sight_x * sight_x - sight_y * sight_y, sight_x * sight_y,
        _squash(math.fabs(x * ux + y * uy)), _squash(math.fabs(y * ux - x * uy)),
        _squash(length(track[BX] - track[PX], track[BY] - track[PY])),
        _step(track[t.PLAYER_VARIANCE], 0.1), _step(track[t.BALL_VARIANCE], 0.05),
    )  # fmt: skip
    copy_into(out[AGES:], values)


@helper
def describe(track: Array, physics: Physics, out: Array) -> None:
    """Write `EXACT_FEATURES` or `VIEW_FEATURES` for the query that the track took in last."""
    side = mirror_sign(track)
    geometry(track[t.ESTIMATE :], side, physics, out)
    _history(track, side, out[_GEOMETRY:])
    rest = out[_GEOMETRY + _HISTORY :]
    if track[EXACT]:
        rest[0] = min(_known(track[t.LAST_POWER]) / physics.maxpower, 1.5)
        rest[1] = _known(track[t.LAST_ANGLE]) * side / 180.0
        rest[2] = math.fabs(rest[1])
        rest[3] = track[t.DECAY] - physics.player_decay
        rest[4] = _known(track[t.KICK_POWER]) / physics.maxpower
        rest[5] = math.fabs(_known(track[t.KICK_ANGLE])) / 180.0
        rest[6] = _step(track[t.REPEATS] * (track[t.LAST_ACTION] == KICK), 2.0)
        rest[7] = _step(track[t.REPEATS] * (track[t.LAST_ACTION] == DASH), 4.0)
    else:
        _view(track, side, rest)
