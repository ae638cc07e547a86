"""Each action's parameters, and where the likeliest action takes player and ball."""

import math

from agent_bridge.model.encoder import ANGLE_UNIT, MAX_KICKS, POWER_UNIT, STEP_UNIT, Heads
from agent_bridge.model.expert import POOL
from agent_bridge.model.features.blocks import on_pitch
from agent_bridge.model.records import Record
from dribblecast_jit import Array, helper
from logparse.physics.forward import clamp, motion
from logparse.physics.inverse import kick_for
from logparse.physics.state import BVX, BVY, BX, BY, DASH, KICK, PX, PY, TURN, length

CANDIDATE = WEIGHT, X, Y = range(3)
"""A kick that he may make: its weight, and the ball's step in his body frame, in `STEP_UNIT`."""
MAX_CANDIDATES = POOL + MAX_KICKS
HARD_KICK = 1.5
"""A ball that leaves faster than this is passed or shot, not dribbled."""
_UNLIKELY = 0.02


@helper
def _is_hard(kicks: Array, k: int) -> bool:
    return bool(kicks[k, X] ** 2 + kicks[k, Y] ** 2 > (HARD_KICK / STEP_UNIT) ** 2)


@helper
def _likeliest_kick(kicks: Array, count: int) -> tuple[float, float]:
    """The geometric median of the likelier kind, hard or soft; a mean of all would be neither.

    A hard kick stays hard, however its possible directions cancel out.
    """
    balance = 0.0
    for k in range(count):
        balance += kicks[k, WEIGHT] if _is_hard(kicks, k) else -kicks[k, WEIGHT]
    x = y = speed = 0.0
    for rounds in range(4):  # Weiszfeld's, from the mean
        sum_x = sum_y = sum_speed = total = 0.0
        for k in range(count):
            if _is_hard(kicks, k) == (balance > 0.0):
                gap = length(kicks[k, X] - x, kicks[k, Y] - y) + 0.02 if rounds else 1.0
                weight = kicks[k, WEIGHT] / gap + 1e-12
                sum_x, sum_y = sum_x + weight * kicks[k, X], sum_y + weight * kicks[k, Y]
                sum_speed += weight * length(kicks[k, X], kicks[k, Y])
                total += weight
        x, y, speed = sum_x / total, sum_y / total, sum_speed / total
    stretch = speed / (length(x, y) + 1e-9) if balance > 0.0 else 1.0
    return x * stretch, y * stretch


@helper
def _kick_step(offered: Array, chance: float, kicks: Array, learned: int) -> tuple[float, float]:
    """Choose among the network's kicks and the first `learned` of `kicks`."""
    best = 0
    for at in range(0, len(offered), 3):
        best = at if offered[at] > offered[best] else best
    if chance < _UNLIKELY:  # not worth the time
        return float(offered[best + X]), float(offered[best + Y])
    total, count = 0.0, learned + len(offered) // 3
    for k in range(learned, count):
        at = 3 * (k - learned)
        kicks[k, WEIGHT] = math.exp(offered[at] - offered[best])
        kicks[k, X], kicks[k, Y] = offered[at + X], offered[at + Y]
        total += kicks[k, WEIGHT]
    for k in range(learned, count):
        kicks[k, WEIGHT] /= total
    return _likeliest_kick(kicks, count)


@helper
def choose_commands(
    encoding: Record, heads: Heads, track: Record, kicks: Array, learned: int
) -> None:
    """Complete an answer that has its probabilities. Of equally likely actions, the first wins."""
    answer, physics, state, side = (
        encoding.answer,
        encoding.physics,
        track.estimate,
        encoding.frame[2],
    )
    x, y = _kick_step(heads.kicks, answer.probs[KICK], kicks, learned)
    x, y = on_pitch(STEP_UNIT * x, STEP_UNIT * y, (encoding.frame[0], encoding.frame[1], side))
    power, answer.angles[KICK] = kick_for(state, x - state[BVX], y - state[BVY], physics)
    answer.powers[KICK] = min(power, physics.maxpower)
    answer.powers[DASH] = clamp(heads.dash[0] * POWER_UNIT, 0.0, physics.max_dash_power)
    answer.angles[DASH] = clamp(heads.dash[1] * side * ANGLE_UNIT, -180.0, 180.0)
    answer.powers[TURN] = 0.0
    answer.angles[TURN] = clamp(heads.turn[0] * side * ANGLE_UNIT, -180.0, 180.0)

    action = KICK if answer.probs[KICK] >= answer.probs[DASH] else DASH
    action = action if answer.probs[action] >= answer.probs[TURN] else TURN
    answer.action, answer.power, answer.angle = action, answer.powers[action], answer.angles[action]
    px, py, bx, by, _ = motion(state, action, answer.power, answer.angle, physics)
    answer.next_player[0], answer.next_player[1] = state[PX] + px, state[PY] + py
    answer.next_ball[0], answer.next_ball[1] = state[BX] + bx, state[BY] + by
