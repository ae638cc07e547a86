"""Many imagined contests at once: their starts, and every move tried in each."""

from typing import NamedTuple

import numpy as np

from agent_bridge.model.advice import rules
from agent_bridge.model.advice.dribbler import weigh
from agent_bridge.model.advice.features import NAMES, describe, mirror_of
from agent_bridge.model.advice.lookahead import copy_contest
from agent_bridge.model.advice.motion import DRAWS, MOVES, answer, blur, move_dribbler, outcome
from agent_bridge.model.advice.rules import CONTEST_SIZE, DBODY, DVX, DVY, DX, DY
from agent_bridge.training.advice.jit import kernel
from dribblecast_jit import Array
from logparse.physics.parameters import Physics
from logparse.physics.state import BVX, BVY, BX, BY, PVX, PVY, PX, PY

_ANYWHERE, _SUPPORTED, _VIEWED, _OTHER_TYPE = 0.35, 0.7, 0.5, 0.25
"""Shares of the starts. Only those from anywhere may be supported."""


class Branches(NamedTuple):
    """Each contest after each move."""

    contests: Array
    features: Array
    """As the defender will see them."""
    won: Array
    kept: Array


def starts(count: int, physics: Physics, rng: np.random.Generator) -> Array:
    """Those of a duel, and running starts from anywhere; for all kinds of defender and view."""
    contests = rules.duel_starts(count, rng)
    anywhere = rng.random(count) < _ANYWHERE
    contests[anywhere] = _scattered(contests[anywhere], rng)
    contests[:, rules.SUPPORTED] = anywhere & (rng.random(count) < _SUPPORTED)
    contests[:, rules.HIS_REACH] += rng.uniform(-0.1, 0.1, count) * contests[:, rules.SUPPORTED]
    return varied(contests, physics, rng)


def varied(contests: Array, physics: Physics, rng: np.random.Generator) -> Array:
    """Give some of the defenders another type, and some a view of their own. Works in place."""
    count = len(contests)
    contests[:, rules.VIEWED] = rng.random(count) < _VIEWED
    decay = rng.uniform(-0.1, 0.1, count)
    differences = np.column_stack([
        rng.uniform(-0.002, 0.0008, count), decay, physics["inertia_moment_delta_factor"] * decay,
        rng.uniform(-0.1, 0.1, count),
    ])  # fmt: skip
    other = (contests[:, rules.SUPPORTED] > 0) | (rng.random(count) < _OTHER_TYPE)
    contests[other, rules.DASH_RATE : rules.HIS_REACH] += differences[other]
    return contests


def _scattered(contests: Array, rng: np.random.Generator) -> Array:
    def around(low: float, high: float, degrees: Array) -> Array:
        radians = np.radians(degrees)
        sizes = rng.uniform(low, high, (len(contests), 1))
        return np.asarray(sizes * np.column_stack([np.cos(radians), np.sin(radians)]))

    count = len(contests)
    place = rng.uniform((-45, -30), (45, 30), (count, 2))
    his_body, line = rng.normal(180, 70, count), rng.normal(180, 80, count)
    my_body = line + rng.normal(180, 90, count)
    contests[:, [PX, PY]], contests[:, [PVX, PVY]] = place, around(0, 0.35, his_body)
    contests[:, [BX, BY]] = place + around(0.4, 1.5, his_body + rng.normal(0, 50, count))
    contests[:, [BVX, BVY]] = around(0, 0.8, his_body + rng.normal(0, 20, count))
    contests[:, [DX, DY]] = place + around(2, 12, line)
    contests[:, [DVX, DVY]] = around(0, 0.4, my_body)
    contests[:, rules.BODY], contests[:, DBODY] = his_body, my_body
    return contests


@kernel
def _describe_all(contests: Array, physics: Physics, out: Array) -> None:
    for i in range(len(contests)):
        describe(contests[i], physics, out[i])


def features_of(contests: Array, physics: Physics) -> Array:
    """(contests, len(NAMES))"""
    out = np.empty((len(contests), len(NAMES)), np.float32)
    _describe_all(contests, physics, out)
    return out


@kernel
def _branch(
    contests: Array,
    mixtures: Array,
    draws: Array,
    physics: Physics,
    work: Array,
    seen: Array,
    out: Branches,
) -> None:
    moved, view, scratch = work[0], work[1], work[2]
    for i in range(len(contests)):
        copy_contest(view, contests[i])
        blur(view, draws[i, 0])
        describe(view, physics, seen[i])
        mirror = mirror_of(view)
        weigh(contests[i], mixtures[i])
        copy_contest(moved, contests[i])
        move_dribbler(moved, mixtures[i], draws[i, 1], physics)
        for move in range(len(MOVES)):
            after = out.contests[i, move]
            copy_contest(after, moved)
            answer(after, move, mirror, draws[i, 1], physics, scratch)
            out.won[i, move], out.kept[i, move] = outcome(contests[i], after, physics)
            copy_contest(view, after)
            blur(view, draws[i, 1])
            describe(view, physics, out.features[i, move])


def branch(
    contests: Array, mixtures: Array, physics: Physics, rng: np.random.Generator
) -> tuple[Array, Branches]:
    """What the defender sees of each contest, and what one drawn step makes of each move."""
    shape = len(contests), len(MOVES)
    seen = np.empty((len(contests), len(NAMES)), np.float32)
    branches = Branches(
        np.empty((*shape, CONTEST_SIZE)),
        np.empty((*shape, len(NAMES)), np.float32),
        np.empty(shape, np.float32),
        np.empty(shape, np.float32),
    )
    draws = rng.random((len(contests), 2, DRAWS))
    _branch(contests, mixtures, draws, physics, np.zeros((3, CONTEST_SIZE)), seen, branches)
    return seen, branches
