"""How a contest moves on by one cycle, by the forward physics, and what that step is worth.

Both players choose at once. So the dribbler moves first, and each of the defender's `MOVES` is
tried on that one outcome. Chance comes in as a row of `DRAWS` uniform numbers.
"""

import math

import numpy as np

from agent_bridge.model.advice import rules
from agent_bridge.model.advice.dribbler import draw_command
from agent_bridge.model.advice.rules import DASH_RATE, DBODY, DECAY, DVX, DVY, DX, DY, INERTIA
from agent_bridge.model.sighting import position_error
from dribblecast_jit import Array, helper
from logparse.physics.forward import ball_distance, clamp, motion
from logparse.physics.parameters import Physics
from logparse.physics.state import (
    BODY,
    BVX,
    BVY,
    BX,
    BY,
    DASH,
    KICK,
    PITCH_HALF_LENGTH,
    PVX,
    PVY,
    PX,
    PY,
    TURN,
    length,
    polar,
    wrap,
)
from logparse.physics.tackles import foul_chance

_DASHES = (0, 20, -20, 45, -45, 80, -80, 120, -120, 155, -155, 180)
_TURNS = (0, 10, -10, 22, -22, 40, -40, 65, -65, 105, -105, 170)
MOVES = np.array([(DASH, way) for way in _DASHES] + [(TURN, by) for by in _TURNS], float)
"""Dashes at full power by direction, and turns by the rotation that is wanted."""

DRAWS = 14
_BALL_NOISE, _HIS_NOISE, _MY_NOISE, _BLUR = 3, 5, 7, 9
"""Where each use begins in a row of draws; the dribbler's command takes the first three."""
CONTEST_RANGE = 15.0
"""Further from the ball than this, a defender cannot contest it."""
_PASSED_BEYOND = 8.0
_CYCLE_COST, _METRE_COST = 0.02, 0.015
"""The share of a win's worth that is lost with each cycle, and each metre the ball gains."""
_SPEED_ERROR = 0.01
_SELF_ERROR = 0.08


@helper
def angle_of(contest: Array, move: int, mirror: float, physics: Physics) -> float:
    """The direction or the moment to send for one of `MOVES`."""
    angle = mirror * MOVES[move, 1]
    if MOVES[move, 0] == TURN:
        angle *= 1.0 + contest[INERTIA] * length(contest[DVX], contest[DVY])
    return clamp(angle, physics.minmoment, physics.maxmoment)


@helper
def move_defender(
    contest: Array, command: int, power: float, angle: float, physics: Physics, scratch: Array
) -> None:
    """Carry out the defender's dash or turn in place, free of noise. `scratch` holds a state."""
    scratch[PVX], scratch[PVY], scratch[BODY] = contest[DVX], contest[DVY], contest[DBODY]
    scratch[BVX] = scratch[BVY] = 0.0
    # His type enters as the power or moment that would move a player of `physics` alike.
    if command == DASH:
        power *= contest[DASH_RATE] / physics.dash_power_rate
    else:
        speed = length(contest[DVX], contest[DVY])
        angle *= (1.0 + physics.inertia_moment * speed) / (1.0 + contest[INERTIA] * speed)
    x, y, _, _, rotation = motion(scratch, command, power, angle, physics)
    contest[DX], contest[DY] = contest[DX] + x, contest[DY] + y
    contest[DVX], contest[DVY] = x * contest[DECAY], y * contest[DECAY]
    contest[DBODY] = wrap(contest[DBODY] + rotation)


@helper
def _noise(size: float, draws: Array, at: int) -> tuple[float, float]:
    return polar(size * draws[at], 360.0 * draws[at + 1])


@helper
def _collide(
    contest: Array, one: int, one_pace: int, other: int, other_pace: int, touch: float
) -> None:
    """Push two objects apart if they overlap. Each is given by its place in the contest."""
    x, y = contest[other] - contest[one], contest[other + 1] - contest[one + 1]
    gap = length(x, y)
    if 0.0 < gap < touch:
        for axis, part in enumerate((x, y)):
            push = part * (touch - gap) / (2.0 * gap)
            contest[one + axis] -= push
            contest[other + axis] += push
            contest[one_pace + axis] *= -0.1
            contest[other_pace + axis] *= -0.1


@helper
def move_dribbler(contest: Array, mixture: Array, draws: Array, physics: Physics) -> None:
    """Move him and the ball in place, by a command drawn from his mixture."""
    action, power, angle = draw_command(contest, mixture, draws, physics)
    px, py, bx, by, rotation = motion(contest, action, power, angle, physics)
    # What he acts on has its noise in the mixture already.
    x, y = _noise((action != KICK) * physics.ball_rand * length(bx, by), draws, _BALL_NOISE)
    bx, by = bx + x, by + y
    x, y = _noise((action != DASH) * physics.player_rand * length(px, py), draws, _HIS_NOISE)
    px, py = px + x, py + y
    contest[PX], contest[PY] = contest[PX] + px, contest[PY] + py
    contest[BX], contest[BY] = contest[BX] + bx, contest[BY] + by
    contest[PVX], contest[PVY] = px * physics.player_decay, py * physics.player_decay
    contest[BVX], contest[BVY] = bx * physics.ball_decay, by * physics.ball_decay
    contest[BODY] = wrap(contest[BODY] + rotation)
    _collide(contest, PX, PVX, BX, BVX, physics.player_size + physics.ball_size)


@helper
def answer(
    contest: Array, move: int, mirror: float, draws: Array, physics: Physics, scratch: Array
) -> None:
    """Make one of `MOVES` in place, in a contest whose dribbler has moved."""
    x, y = contest[DX], contest[DY]
    angle = angle_of(contest, move, mirror, physics)
    move_defender(contest, int(MOVES[move, 0]), physics.max_dash_power, angle, physics, scratch)
    x, y = _noise(physics.player_rand * length(contest[DX] - x, contest[DY] - y), draws, _MY_NOISE)
    contest[DX], contest[DY] = contest[DX] + x, contest[DY] + y
    _collide(contest, PX, PVX, DX, DVX, 2.0 * physics.player_size)


@helper
def outcome(before: Array, after: Array, physics: Physics) -> tuple[float, float]:
    """What a step wins at once, and the share of the next contest's value that it keeps."""
    kept = 1.0 - _CYCLE_COST - _METRE_COST * max(0.0, before[BX] - after[BX])
    won = rules.worth(after, physics)
    if 0.0 < won < 1.0 and after[rules.SUPPORTED]:  # a match has a referee
        won *= 1.0 - foul_chance(after, after[DX], after[DY], physics)
    gone = (
        ball_distance(after) > _PASSED_BEYOND
        or length(after[BX] - after[DX], after[BY] - after[DY]) > CONTEST_RANGE
        or abs(after[BX]) > PITCH_HALF_LENGTH
    )
    return kept * won, 0.0 if won or gone else kept


@helper
def blur(contest: Array, draws: Array) -> None:
    """If the contest is a view, add errors like those of sight: mostly along the line of sight."""
    if not contest[rules.VIEWED]:
        return
    for k, (at, pace) in enumerate(((PX, PVX), (BX, BVX))):
        x, y = contest[at] - contest[DX], contest[at + 1] - contest[DY]
        distance = length(x, y) + 0.01
        along = (position_error(distance) - _SELF_ERROR / 2) * (2 * draws[_BLUR + k] - 1) / distance
        faster = _SPEED_ERROR * (2.0 * draws[_BLUR + 2 + k] - 1.0)
        across = _SELF_ERROR * math.cos(math.pi * draws[_BLUR + 4]) / (2 * distance)
        contest[at] += along * x - across * y
        contest[at + 1] += along * y + across * x
        contest[pace] += faster * x
        contest[pace + 1] += faster * y
