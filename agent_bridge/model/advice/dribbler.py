"""The dribbler's next command, given the defender: a mixture of normal distributions.

Each component belongs to one action, and spreads over that action's *effect*, in his body frame:
the ball's next step for a kick, his acceleration for a dash, and his rotation for a turn.
"""

import math

import numpy as np

from agent_bridge.model.advice.features import mirror_of
from agent_bridge.model.advice.rules import HIS_REACH
from dribblecast_jit import Array, helper
from logparse.physics.forward import ball_distance, dash_rate, kick_rate, motion
from logparse.physics.parameters import Physics
from logparse.physics.state import BODY, BVX, BVY, DASH, KICK, PVX, PVY, TURN, bearing, length
from logparse.physics.tackles import turned

COMPONENT_ACTIONS = np.repeat([KICK, DASH, TURN], [12, 3, 4])
COMPONENTS = len(COMPONENT_ACTIONS)
MIXTURE_SIZE = 5 * COMPONENTS
"""For all components in turn: a logit, two means, and the logarithms of two spreads."""
LEAST_SPREAD = 0.02
_QUARTER_TURN = 90.0


@helper
def effect_of(
    contest: Array, action: int, power: float, angle: float, physics: Physics
) -> tuple[float, float]:
    """What a command does, as the mixture describes it."""
    px, py, bx, by, rotation = motion(contest, action, power, angle, physics)
    if action == TURN:
        return mirror_of(contest) * rotation / _QUARTER_TURN, 0.0
    x, y = (bx, by) if action == KICK else (px - contest[PVX], py - contest[PVY])
    ahead, aside = turned(x, y, contest[BODY])
    return ahead, mirror_of(contest) * aside


@helper
def command_of(
    contest: Array, action: int, first: float, second: float, physics: Physics
) -> tuple[float, float]:
    """The power and angle with this effect: the inverse of `effect_of`."""
    mirror = mirror_of(contest)
    if action == TURN:
        inertia = 1.0 + physics.inertia_moment * length(contest[PVX], contest[PVY])
        return 0.0, mirror * first * _QUARTER_TURN * inertia
    x, y = first, mirror * second
    if action == KICK:
        ahead, aside = turned(contest[BVX], contest[BVY], contest[BODY])
        x, y = x - ahead, y - aside
    angle = bearing(x, y)
    rate = kick_rate(contest, physics) if action == KICK else dash_rate(angle, physics)
    return min(length(x, y) / rate, physics.maxpower), angle


@helper
def weigh(contest: Array, mixture: Array) -> None:
    """Turn a mixture's logits into chances, in place. He cannot kick a ball out of reach."""
    kickable = ball_distance(contest) <= contest[HIS_REACH]
    most, total = -math.inf, 0.0
    for k in range(COMPONENTS):
        if COMPONENT_ACTIONS[k] == KICK and not kickable:
            mixture[k] = -math.inf
        most = max(most, mixture[k])
    for k in range(COMPONENTS):
        mixture[k] = math.exp(mixture[k] - most)
        total += mixture[k]
    for k in range(COMPONENTS):
        mixture[k] /= total


@helper
def draw_command(
    contest: Array, mixture: Array, draws: Array, physics: Physics
) -> tuple[int, float, float]:
    """An action, power and angle from a mixture that was weighed, by three uniform `draws`."""
    k, left = 0, draws[0] - mixture[0]
    while left >= 0.0 and k < COMPONENTS - 1:
        k += 1
        left -= mixture[k]
    radius, angle = math.sqrt(-2.0 * math.log(1.0 - draws[1])), 2.0 * math.pi * draws[2]
    first_spread = LEAST_SPREAD + math.exp(min(mixture[3 * COMPONENTS + k], 1.0))
    second_spread = LEAST_SPREAD + math.exp(min(mixture[4 * COMPONENTS + k], 1.0))
    first = mixture[COMPONENTS + k] + first_spread * radius * math.cos(angle)
    second = mixture[2 * COMPONENTS + k] + second_spread * radius * math.sin(angle)
    power, angle = command_of(contest, COMPONENT_ACTIONS[k], first, second, physics)
    return COMPONENT_ACTIONS[k], power, angle
