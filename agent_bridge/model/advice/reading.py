"""From a client's track to the contest in which his defender is."""

import math

from agent_bridge.model.advice.jit import kernel
from agent_bridge.model.advice.motion import CONTEST_RANGE
from agent_bridge.model.advice.rules import (
    DASH_RATE,
    DX,
    DY,
    HIS_REACH,
    STANDARD_TYPE,
    SUPPORTED,
    VIEWED,
)
from agent_bridge.model.records import TEAM_SIZE, X
from bg_core.simd import copy_into
from dribblecast_jit import Array
from logparse.physics.forward import ball_distance
from logparse.physics.state import (
    BALL_POS_AGE,
    BX,
    BY,
    MAX_DRIBBLE_DISTANCE,
    PITCH_HALF_LENGTH,
    PITCH_HALF_WIDTH,
    length,
)

_OLDEST_BALL = 5
_SURELY_OUT = 0.5
"""A view can place a ball that is in play this far beyond a line."""
_LOOSE_BALL = 1.5 * MAX_DRIBBLE_DISTANCE


@kernel
def read_contest(track: Array, contest: Array) -> bool:
    """Write the contest of an array of one track. Returns whether the ball can be contested."""
    query = track[0].query
    copy_into(contest, track[0].estimate)
    copy_into(contest[DX:], query.defender)
    if math.isnan(query.defender_type[0]):
        copy_into(contest[DASH_RATE:], STANDARD_TYPE)
    else:
        copy_into(contest[DASH_RATE:], query.defender_type)
    contest[HIS_REACH] = STANDARD_TYPE[-1] if math.isnan(query.reach) else query.reach
    contest[VIEWED], contest[SUPPORTED] = not query.exact, False
    for k in range(TEAM_SIZE):
        if not math.isnan(query.opponents[k, X]):
            contest[SUPPORTED] = True
    return (
        length(contest[BX] - contest[DX], contest[BY] - contest[DY]) <= CONTEST_RANGE
        and ball_distance(contest) <= _LOOSE_BALL
        and abs(contest[BX]) <= PITCH_HALF_LENGTH + _SURELY_OUT
        and abs(contest[BY]) <= PITCH_HALF_WIDTH + _SURELY_OUT
        and not query.ages[BALL_POS_AGE] > _OLDEST_BALL
    )
