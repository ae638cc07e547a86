"""Features of an imagined chase, in which he dashes straight on while the ball rolls."""

import math

from agent_bridge.model.features.blocks import Frame, block, local, soft_sign, squash
from agent_bridge.model.records import Record
from dribblecast_jit import Array, helper
from logparse.physics.parameters import Physics
from logparse.physics.state import BVX, BVY, BX, BY, PVX, PVY, PX, PY, length

CHASE = block("""
    dash_x dash_distance_1 dash_reach dash_collision dash_distance_2 dash_distance_3
    dash_distance_4 offset_4 abs_offset_4 path_bearing abs_path_bearing
    closest closest_reach closest_step reach_step in_reach_steps lead
    front_miss front_step front_offset
    meet_step meet_offset abs_meet_offset meet_bearing abs_meet_bearing meet_reach turn_excess
""")

_HORIZON = 12


@helper
def write_chase(state: Array, frame: Frame, reach: float, physics: Physics, out: Record) -> None:
    """Write a `CHASE`."""
    x, y = local(state[BX] - state[PX], state[BY] - state[PY], frame)
    pvx, pvy = local(state[PVX], state[PVY], frame)
    bvx, bvy = local(state[BVX], state[BVY], frame)
    dash = physics.max_dash_power * physics.dash_power_rate
    out.dash_x = soft_sign(x + bvx - pvx - dash, 1.0)

    run, coasted, lead = 0.0, pvx, x  # `run` is how far the dashes have taken him
    closest, closest_step, reach_step, in_reach_steps = 99.0, 0, _HORIZON, 0
    front_miss, front_step, front_offset = 99.0, 0, 0.0
    meet_step, meet_x, meet_y = 0, 0.0, 0.0
    for step in range(1, _HORIZON + 1):
        pvx = min(pvx + dash, physics.player_speed_max)
        x, y, run = x + bvx - pvx, y + bvy - pvy, run + pvx - coasted
        pvx, pvy = pvx * physics.player_decay, pvy * physics.player_decay
        bvx, bvy = bvx * physics.ball_decay, bvy * physics.ball_decay
        coasted *= physics.player_decay
        gap = length(x, y)
        if step == 1:
            out.dash_distance_1 = squash(gap)
            out.dash_reach = soft_sign(gap - reach, 0.15)
            out.dash_collision = min(gap, 0.7)
        elif step == 2:
            out.dash_distance_2 = squash(gap)
        elif step == 3:
            out.dash_distance_3 = squash(gap)
        elif step == 4:
            out.dash_distance_4 = squash(gap)
            out.offset_4 = soft_sign(y, 2.0)
            out.abs_offset_4 = squash(math.fabs(y))
            out.path_bearing = math.atan2(y, x + run)
            out.abs_path_bearing = math.fabs(out.path_bearing)
        if gap < closest:
            closest, closest_step = gap, step
        miss = length(x - 0.5 * reach, y)  # dribblers aim for just ahead of their feet
        if miss < front_miss:
            front_miss, front_step, front_offset = miss, step, y
        lead = max(lead, x)
        if gap < reach:
            in_reach_steps += 1
            reach_step = min(reach_step, step)
        if meet_step == 0 and (length(x + run, y) - reach < run or step == _HORIZON):
            meet_step, meet_x, meet_y = step, x + run, y

    out.closest = squash(closest)
    out.closest_reach = soft_sign(closest - reach, 0.15)
    out.closest_step = closest_step
    out.reach_step = reach_step
    out.in_reach_steps = in_reach_steps
    out.lead = soft_sign(lead, 2.0)
    out.front_miss = squash(front_miss)
    out.front_step = front_step
    out.front_offset = soft_sign(math.fabs(front_offset), 1.0)

    bearing = math.atan2(meet_y, meet_x)  # of where he could first meet the ball, by any run
    allowed = max(0.22, min(1.0, reach / (length(meet_x, meet_y) + 1e-6)))
    out.meet_step = meet_step
    out.meet_offset = soft_sign(meet_y, 1.0)
    out.abs_meet_offset = squash(math.fabs(meet_y))
    out.meet_bearing = bearing
    out.abs_meet_bearing = math.fabs(bearing)
    out.meet_reach = soft_sign(math.fabs(meet_y) - reach, 0.2)
    out.turn_excess = math.fabs(bearing) - allowed
