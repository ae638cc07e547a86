"""Choosing a move: the learned values, refined by playing the best of them one cycle ahead."""

import math
from typing import NamedTuple

from agent_bridge.model.advice import rules
from agent_bridge.model.advice.dribbler import COMPONENT_ACTIONS, COMPONENTS, weigh
from agent_bridge.model.advice.features import describe, mirror_of
from agent_bridge.model.advice.jit import kernel
from agent_bridge.model.advice.motion import MOVES, angle_of, answer, blur, move_dribbler, outcome
from agent_bridge.model.advice.rules import CONTEST_SIZE, DX, DY
from agent_bridge.model.network import Runner, run
from dribblecast_jit import Array, helper
from logparse.physics.parameters import Physics
from logparse.physics.state import DASH
from logparse.physics.tackles import foul_chance, tackle_chance


class Bound(NamedTuple):
    """A network that is ready to run, and the head that it fills."""

    runner: Runner
    head: Array


class Desk(NamedTuple):
    """Working memory."""

    features: Array
    contests: Array
    """Three: after the dribbler's step, after the defender's, and one for scratch."""
    scores: Array
    """One for each of `MOVES`."""
    candidates: Array
    """The moves that are played ahead."""


@helper
def _chance(logit: float) -> float:
    return 1.0 / (1.0 + math.exp(-logit))


@helper
def copy_contest(target: Array, source: Array) -> None:
    """Kernels cannot assign slices."""
    for k in range(CONTEST_SIZE):
        target[k] = source[k]


@helper
def _value(contest: Array, response: Bound, features: Array, physics: Physics) -> float:
    describe(contest, physics, features)
    run(response.runner, features)
    most = response.head[0]
    for move in range(len(MOVES)):
        most = max(most, response.head[move])
    return _chance(most)


@helper
def _tackle(
    contest: Array, mixture: Array, draws: Array, truth: Array, physics: Physics
) -> tuple[float, float]:
    """The chances that a tackle succeeds and that it is called a foul, over what may be true."""
    success = foul = dashing = 0.0
    for k in range(COMPONENTS):
        dashing += mixture[k] * (COMPONENT_ACTIONS[k] == DASH)
    for sample in range(len(draws)):
        copy_contest(truth, contest)
        blur(truth, draws[sample])
        ahead, aside = rules.ball_from_defender(truth)
        success += tackle_chance(ahead, aside, physics) / len(draws)
        foul += dashing * foul_chance(truth, truth[DX], truth[DY], physics) / len(draws)
    return success, foul


@kernel
def choose(
    contest: Array,
    dribbler: Bound,
    response: Bound,
    draws: Array,
    samples: int,
    trust: float,
    desk: Desk,
    physics: Physics,
) -> tuple[int, float, float, float, float]:
    """The best dash or turn, its angle and value; and a tackle's chances of success and foul.

    The first `samples` rows of `draws` are played ahead, and the learned value counts as `trust`
    samples more.
    """
    features, scores, candidates = desk.features, desk.scores, desk.candidates
    moved, answered, scratch = desk.contests[0], desk.contests[1], desk.contests[2]
    mirror = mirror_of(contest)
    _value(contest, response, features, physics)
    run(dribbler.runner, features)
    weigh(contest, dribbler.head)
    for rank in range(len(candidates)):
        best = 0
        for move in range(len(MOVES)):
            best = move if response.head[move] > response.head[best] else best
        candidates[rank], scores[rank] = best, trust * _chance(response.head[best])
        response.head[best] = -math.inf

    for sample in range(samples):
        copy_contest(moved, contest)
        move_dribbler(moved, dribbler.head, draws[sample], physics)
        blur(moved, draws[sample])
        for rank in range(len(candidates)):
            copy_contest(answered, moved)
            answer(answered, candidates[rank], mirror, draws[sample], physics, scratch)
            won, kept = outcome(contest, answered, physics)
            scores[rank] += kept * _value(answered, response, features, physics) if kept else won

    best = 0
    for rank in range(len(candidates)):
        best = rank if scores[rank] > scores[best] else best
    move, value = candidates[best], scores[best] / (trust + samples)
    success, foul = _tackle(contest, dribbler.head, draws, scratch, physics)
    return int(MOVES[move, 0]), angle_of(contest, move, mirror, physics), value, success, foul
