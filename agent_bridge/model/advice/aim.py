"""Where to send a tackled ball."""

import numpy as np

from agent_bridge.model.advice.rules import DBODY, ball_from_defender
from dribblecast_jit import Array
from logparse.physics.parameters import Physics
from logparse.physics.state import BVX, BVY, BX, BY, PITCH_HALF_LENGTH, PITCH_HALF_WIDTH, bearing
from logparse.physics.tackles import tackle_push

_WAYS = np.arange(-120.0, 121.0, 15.0)
_CYCLES = np.arange(1.0, 26.0)
_RUN, _REACH, _REACTION = 0.9, 1.0, 1.5
"""A player's metres a cycle, his reach, and the cycles before he is under way."""
_SAFE_LEAD = 4.0
"""A team-mate who gets to the ball this many cycles before any opponent is sure of it."""
_GROUND = 0.5
"""What each metre a cycle towards the other goal is worth, in cycles of lead."""
_GOAL_LINE_COST = 20.0


def aim_tackle(contest: Array, teammates: Array, opponents: Array, physics: Physics) -> float:
    """The direction after which a team-mate is likeliest to get the ball, or else that clears it.

    Both sides are rows of (x, y); rows of NaN are ignored.
    """
    push = tackle_push(_WAYS, bearing(*ball_from_defender(contest)))
    pace = complex(contest[BVX], contest[BVY]) + push * np.exp(
        1j * np.radians(contest[DBODY] + _WAYS)
    )
    kept = physics["ball_decay"]
    paths = complex(contest[BX], contest[BY]) + np.outer(pace, (1 - kept**_CYCLES) / (1 - kept))
    inside = (abs(paths.real) < PITCH_HALF_LENGTH) & (abs(paths.imag) < PITCH_HALF_WIDTH)
    ours, theirs = (_first_there(paths, inside, side) for side in (teammates, opponents))
    behind = (paths.real < -PITCH_HALF_LENGTH).any(axis=1)
    lead = np.clip(theirs - ours, -_SAFE_LEAD, _SAFE_LEAD)
    return float(_WAYS[np.argmax(lead + _GROUND * pace.real - _GOAL_LINE_COST * behind)])


def _first_there(paths: Array, inside: Array, players: Array) -> Array:
    """For each path, the first cycle in which one of the players can have the ball."""
    places = players[:, 0] + 1j * players[:, 1]
    gaps = abs(paths[:, :, None] - places[np.isfinite(places)]).min(axis=2, initial=np.inf)
    reached = inside & (gaps <= _REACH + _RUN * np.maximum(_CYCLES - _REACTION, 0))
    return np.asarray(np.where(reached, _CYCLES, 2 * _CYCLES[-1]).min(axis=1))
