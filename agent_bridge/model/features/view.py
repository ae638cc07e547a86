"""Features of a view: how old it is, and from where it was taken."""

import math

from agent_bridge.model.features.blocks import Frame, block, local, soft_sign, squash
from agent_bridge.model.records import Record
from agent_bridge.model.sighting import line_of_sight
from dribblecast_jit import helper
from logparse.physics.forward import ball_distance
from logparse.physics.state import (
    BALL_POS_AGE,
    BALL_VEL_AGE,
    BODY_AGE,
    BX,
    BY,
    FACE_AGE,
    POS_AGE,
    PX,
    PY,
    VEL_AGE,
    length,
)

VIEW = block("""
    pos_age vel_age body_age face_age ball_pos_age ball_vel_age player_fresh ball_fresh
    body_guessed kick_flag observer_known observer_distance observer_near
    sight_cos sight_sin sight_cos_2 sight_sin_2 ball_along ball_across
    seen_distance player_doubt ball_doubt
""")


@helper
def write_view(track: Record, frame: Frame, out: Record) -> None:
    """Write a `VIEW`."""
    ages = track.query.ages
    out.pos_age = soft_sign(ages[POS_AGE], 3.0)
    out.vel_age = soft_sign(ages[VEL_AGE], 3.0)
    out.body_age = soft_sign(ages[BODY_AGE], 3.0)
    out.face_age = soft_sign(ages[FACE_AGE], 3.0)
    out.ball_pos_age = soft_sign(ages[BALL_POS_AGE], 3.0)
    out.ball_vel_age = soft_sign(ages[BALL_VEL_AGE], 3.0)
    out.player_fresh = ages[POS_AGE] == 0.0
    out.ball_fresh = ages[BALL_POS_AGE] == 0.0
    out.body_guessed = ages[FACE_AGE] > 100.0
    out.kick_flag = track.query.kicked

    ux, uy, distance = line_of_sight(track.query)
    sight_x, sight_y = local(ux, uy, frame)
    out.observer_known = length(ux, uy)
    out.observer_distance = min(distance, 20.0)
    out.observer_near = min(distance, 4.0)
    out.sight_cos = sight_x
    out.sight_sin = sight_y
    out.sight_cos_2 = sight_x * sight_x - sight_y * sight_y
    out.sight_sin_2 = sight_x * sight_y

    x, y = track.estimate[BX] - track.estimate[PX], track.estimate[BY] - track.estimate[PY]
    out.ball_along = squash(math.fabs(x * ux + y * uy))
    out.ball_across = squash(math.fabs(y * ux - x * uy))
    out.seen_distance = squash(ball_distance(track.query.state))
    out.player_doubt = soft_sign(track.player_variance, 0.1)
    out.ball_doubt = soft_sign(track.ball_variance, 0.05)
