"""The rules of a duel, the same on the server and in imagination.

A *contest* is a vector: the nine numbers of the state, then what is known of the defender. As
everywhere, the dribbler attacks -x.
"""

import math

import numpy as np

from dribblecast_jit import Array, helper
from logparse.physics.parameters import Physics
from logparse.physics.state import BODY, BX, BY, PITCH_HALF_WIDTH, PX, PY, length
from logparse.physics.tackles import tackle_chance, turned

DX, DY, DVX, DVY, DBODY = range(BODY + 1, BODY + 6)
DASH_RATE, DECAY, INERTIA, REACH = range(DBODY + 1, DBODY + 5)
"""The defender's type."""
HIS_REACH = REACH + 1
"""The dribbler's kickable distance."""
VIEWED = HIS_REACH + 1
"""1 if the state is a player's own view, 0 if it is exact."""
SUPPORTED = VIEWED + 1
"""1 if the dribbler has team-mates on the pitch."""
CONTEST_SIZE = SUPPORTED + 1

STANDARD_TYPE = (0.006, 0.4, 5.0, 1.085)
SURE_TACKLE = 0.8
"""From this chance on, a duel counts as ended by a tackle."""
DUEL_CYCLES = 40
DUEL_METRES = 15.0
"""A duel is lost once the ball is this far past the dribbler's start."""


def make_contests(states: Array, defenders: Array) -> Array:
    """Exact contests of two lone players of type 0. A defender is (x, y, vx, vy, body)."""
    contests = np.zeros((*np.shape(states)[:-1], CONTEST_SIZE))
    contests[..., :DX], contests[..., DX:DASH_RATE] = states, defenders
    contests[..., DASH_RATE:VIEWED] = *STANDARD_TYPE, STANDARD_TYPE[-1]
    return contests


def duel_starts(count: int, rng: np.random.Generator) -> Array:
    """The dribbler in midfield with the ball at his feet, and the defender 4 to 8 m before him."""
    player = rng.uniform(0, 25, count) + 1j * rng.uniform(-15, 15, count)
    heading, line = (math.pi + rng.uniform(-most, most, count) for most in (1.0, 1.3))
    ball = player + 0.6 * np.exp(1j * heading)
    defender = player + rng.uniform(4, 8, count) * np.exp(1j * line)
    contests = make_contests(np.zeros((count, DX)), np.zeros(DASH_RATE - DX))
    for x, y, place in ((PX, PY, player), (BX, BY, ball), (DX, DY, defender)):
        contests[:, x], contests[:, y] = place.real, place.imag
    contests[:, BODY] = np.angle(ball - player, deg=True)
    contests[:, DBODY] = np.angle(player - defender, deg=True)
    return contests


@helper
def ball_from_defender(contest: Array) -> tuple[float, float]:
    """The ball's place in the defender's body frame."""
    return turned(contest[BX] - contest[DX], contest[BY] - contest[DY], contest[DBODY])


@helper
def worth(contest: Array, physics: Physics) -> float:
    """1 if the ball is won, the chance of a sure tackle, or 0 while the duel goes on."""
    ahead, aside = ball_from_defender(contest)
    if length(ahead, aside) <= contest[REACH] or abs(contest[BY]) > PITCH_HALF_WIDTH:
        return 1.0
    chance = tackle_chance(ahead, aside, physics)
    return chance if chance >= SURE_TACKLE else 0.0
