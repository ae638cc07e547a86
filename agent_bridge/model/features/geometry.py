"""Features of the present moment: where the ball and the goal are, and how things move."""

import math

from agent_bridge.model.features.blocks import Frame, block, local, soft_sign, squash
from agent_bridge.model.records import Record
from dribblecast_jit import Array, helper
from logparse.physics.forward import clamp
from logparse.physics.state import (
    BVX,
    BVY,
    BX,
    BY,
    PITCH_HALF_LENGTH,
    PITCH_HALF_WIDTH,
    PVX,
    PVY,
    PX,
    PY,
    length,
)

GEOMETRY = block("""
    ball_x ball_y abs_ball_y abs_bearing distance in_reach reach_sharp reach_soft
    pvx pvy abs_pvy player_speed player_still bvx bvy ball_speed ball_still ball_heading
    outward_speed coast_distance coast_reach offset_1 abs_offset_1
    goal_cos goal_sin next_goal_angle goal_distance ball_goal_speed
    x y body_cos body_sin edge_distance mirrored
""")


@helper
def write_geometry(state: Array, frame: Frame, reach: float, out: Record) -> None:
    """Write a `GEOMETRY`."""
    x, y = local(state[BX] - state[PX], state[BY] - state[PY], frame)
    distance = length(x, y)
    out.ball_x = x
    out.ball_y = y
    out.abs_ball_y = math.fabs(y)
    out.abs_bearing = math.fabs(math.atan2(y, x))
    out.distance = squash(distance)
    out.in_reach = distance <= reach
    out.reach_sharp = soft_sign(distance - reach, 0.04)
    out.reach_soft = soft_sign(distance - reach, 0.3)

    pvx, pvy = local(state[PVX], state[PVY], frame)
    out.pvx = pvx
    out.pvy = pvy
    out.abs_pvy = squash(math.fabs(pvy) * 10.0)
    out.player_speed = length(pvx, pvy)
    out.player_still = soft_sign(length(pvx, pvy), 0.05)

    bvx, bvy = local(state[BVX], state[BVY], frame)
    out.bvx = bvx
    out.bvy = bvy
    out.ball_speed = length(bvx, bvy)
    out.ball_still = soft_sign(length(bvx, bvy), 0.1)
    out.ball_heading = math.fabs(math.atan2(bvy, bvx))
    out.outward_speed = bvy if y > 0.0 else -bvy

    offset = y + bvy - pvy  # one cycle on, if both coast
    coast = length(x + bvx - pvx, offset)
    out.coast_distance = squash(coast)
    out.coast_reach = soft_sign(coast - reach, 0.15)
    out.offset_1 = offset
    out.abs_offset_1 = math.fabs(offset)

    goal_x, goal_y = local(-PITCH_HALF_LENGTH - state[PX], -state[PY], frame)
    goal = length(goal_x, goal_y) + 1e-6
    out.goal_cos = goal_x / goal
    out.goal_sin = goal_y / goal
    out.next_goal_angle = math.fabs(math.atan2(goal_y, goal_x))
    out.goal_distance = squash(goal)
    out.ball_goal_speed = (bvx * goal_x + bvy * goal_y) / goal

    cos, sin, side = frame
    edge = min(PITCH_HALF_LENGTH - math.fabs(state[BX]), PITCH_HALF_WIDTH - math.fabs(state[BY]))
    out.x = state[PX]
    out.y = state[PY] * side
    out.body_cos = cos
    out.body_sin = sin * side
    out.edge_distance = clamp(edge, -1.0, 6.0)
    out.mirrored = side
