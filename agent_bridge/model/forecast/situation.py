"""Features of the whole scene, which the forecaster reads besides the model's own.

They are on the pitch, mirrored so that he is on its +y half. A stored network finds them by name,
so never change what a name means.
"""

from agent_bridge.model.features.blocks import block, feature_set, soft_sign
from agent_bridge.model.forecast.lanes import lane_to, mirror_of, nearest_defender, offside_line
from agent_bridge.model.records import TEAM_SIZE, Record
from dribblecast_jit import Array, helper
from logparse.physics.state import (
    BODY,
    BVX,
    BVY,
    BX,
    BY,
    GOAL_HALF_WIDTH,
    PITCH_HALF_LENGTH,
    PVX,
    PVY,
    PX,
    PY,
    length,
    polar,
)

_SECTORS = 8
_NUMBERS = block(" ".join(f"{unum}" for unum in range(1, TEAM_SIZE + 1)))
SITUATION, SITUATION_NAMES = feature_set(
    number=_NUMBERS,
    flank=_NUMBERS,
    room=block(" ".join(f"{sector}" for sector in range(_SECTORS))),
    pitch=block("""
        exact ball_x ball_y pvx pvy bvx bvy marker_x marker_y offside_gap
        room_ahead room_for_ball shot_near shot_far shot_centre in_box
    """),
)

_FLANK, _ROOM = (SITUATION_NAMES.index(name) for name in ("flank.1", "room.0"))
_DIRECTIONS = tuple(polar(1.0, 360.0 * sector / _SECTORS) for sector in range(_SECTORS))


@helper
def write_situation(track: Record, defenders: Array, out: Record) -> None:
    """Write a `SITUATION`."""
    state, mirror, unum, values = track.estimate, mirror_of(track), track.query.unum, out.values
    for k in range(TEAM_SIZE):
        values[k] = unum == k + 1
        values[_FLANK + k] = mirror * (unum == k + 1)
    for sector in range(_SECTORS):
        x, y = _DIRECTIONS[sector]
        values[_ROOM + sector] = soft_sign(nearest_defender(defenders, 4.0 * x, 4.0 * y)[2], 4.0)

    pitch = out.pitch
    pitch.exact = track.query.exact
    pitch.ball_x, pitch.ball_y = state[BX] - state[PX], (state[BY] - state[PY]) * mirror
    pitch.pvx, pitch.pvy = state[PVX], state[PVY] * mirror
    pitch.bvx, pitch.bvy = state[BVX], state[BVY] * mirror
    x, y, gap, _ = nearest_defender(defenders, 0.0, 0.0)
    pitch.marker_x, pitch.marker_y = x / (gap + 2.0), y / (gap + 2.0)
    pitch.offside_gap = soft_sign(offside_line(track, defenders), 10.0)
    x, y = polar(8.0, state[BODY] * mirror)
    pitch.room_ahead = lane_to(defenders, x, y, 1.1)
    pitch.room_for_ball = lane_to(
        defenders, 8.0 * pitch.bvx, 8.0 * pitch.bvy, 1.0 + length(pitch.bvx, pitch.bvy)
    )
    x, y = -PITCH_HALF_LENGTH - state[BX], -state[BY] * mirror
    in_range = length(x, y) < 25.0
    pitch.shot_near = lane_to(defenders, x, y + GOAL_HALF_WIDTH - 1.0, 2.9) if in_range else -1.0
    pitch.shot_far = lane_to(defenders, x, y - GOAL_HALF_WIDTH + 1.0, 2.9) if in_range else -1.0
    pitch.shot_centre = lane_to(defenders, x, y, 2.9) if in_range else -1.0
    pitch.in_box = soft_sign(length(x, y) - 18.0, 3.0)
