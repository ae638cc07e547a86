"""From many candidate paths to a few distinct ones: each is the mean of a group of like ones."""

from typing import NamedTuple

import numpy as np

from agent_bridge.model.forecast import paths as p
from agent_bridge.model.forecast.recall import MOST_CANDIDATES, Candidates
from dribblecast_jit import Array, f32, helper
from logparse.physics.state import length

MAX_SCENARIOS = 32
_MARKS = 6
_BALANCING_ROUNDS = 24
_SAME = 0.05**2
"""Paths whose marks are this near, squared, are one."""


class Groups(NamedTuple):
    """Candidates in groups. A *mark* is a coordinate by which paths are told apart."""

    paths: Array
    weights: Array
    options: Array
    marks: Array
    """(marks, candidates)"""
    centres: Array
    """(groups, marks)"""
    distances: Array
    misses: Array
    """Each group's mean distance to the candidates."""
    spreads: Array
    gaps: Array
    members: Array

    @classmethod
    def allocate(cls) -> "Groups":
        """Working memory."""
        return cls(
            np.zeros((MAX_SCENARIOS, p.PATH_SIZE), np.float32),
            np.zeros(MAX_SCENARIOS),
            np.zeros(MAX_SCENARIOS, np.int64),
            np.zeros((_MARKS, MOST_CANDIDATES), np.float32),
            np.zeros((MAX_SCENARIOS, _MARKS), np.float32),
            np.zeros((MAX_SCENARIOS, MAX_SCENARIOS)),
            np.zeros(MAX_SCENARIOS),
            np.zeros(MAX_SCENARIOS),
            np.zeros(MOST_CANDIDATES, np.float32),
            np.zeros(MOST_CANDIDATES, np.int32),
        )


@helper
def _write_marks(path: Array, half_way: int, end: int, out: Array) -> None:
    for axis in range(2):
        out[axis] = path[4 * half_way + p.BALL_X + axis]
        out[2 + axis] = path[4 * end + p.BALL_X + axis]
        out[4 + axis] = path[4 * end + p.PLAYER_X + axis]


@helper
def _claim(groups: Groups, group: int, count: int) -> None:
    """Move into a group all candidates that are nearer to its centre than to their own."""
    marks, gaps, members = groups.marks, groups.gaps, groups.members
    a, b, c, d, e, f = groups.centres[group]
    for k in range(count):
        gap = (marks[0, k] - a) * (marks[0, k] - a) + (marks[1, k] - b) * (marks[1, k] - b)
        gap += (marks[2, k] - c) * (marks[2, k] - c) + (marks[3, k] - d) * (marks[3, k] - d)
        gap += (marks[4, k] - e) * (marks[4, k] - e) + (marks[5, k] - f) * (marks[5, k] - f)
        members[k] = group if gap < gaps[k] else members[k]
        gaps[k] = min(gap, gaps[k])


@helper
def _average(candidates: Candidates, count: int, groups: Groups, group: int) -> None:
    """Its path is the mean of one option only, since half a pass is nothing that he could do."""
    mean, weight, averaged = groups.paths[group], 0.0, f32(0.0)
    for at in range(p.PATH_SIZE):
        mean[at] = 0.0
    for k in range(count):
        if groups.members[k] == group:
            weight += candidates.weights[k]
            if candidates.options[k] == groups.options[group]:
                averaged += candidates.weights[k]
                share, path = candidates.weights[k] / averaged, candidates.paths[k]
                for at in range(p.PATH_SIZE):
                    mean[at] += share * (path[at] - mean[at])
    groups.weights[group] = weight


@helper
def _mean_distance(marks: Array, weights: Array, count: int, centre: Array) -> float:
    """From `centre` to weighted columns of marks, summed over the three places in them."""
    total = f32(0.0)
    for at in range(0, _MARKS, 2):
        for k in range(count):
            x, y = marks[at, k] - centre[at], marks[at + 1, k] - centre[at + 1]
            total += weights[k] * np.sqrt(x * x + y * y)
    return total


@helper
def _balance(groups: Groups, used: int) -> None:
    """Shift weight between the groups so as to lower their expected energy score.

    At its least, each group's `misses` exceeds its mean distance to the groups by the same amount.
    """
    weights, misses, spreads = groups.weights, groups.misses, groups.spreads
    for _ in range(_BALANCING_ROUNDS):
        excess = total = 0.0
        for group in range(used):
            spread = 0.0
            for other in range(used):
                spread += groups.distances[group, other] * weights[other]
            spreads[group] = spread
            excess += weights[group] * (misses[group] - spread)
        for group in range(used):
            weights[group] *= max((spreads[group] + excess) / (misses[group] + 1e-9), 0.5)
            total += weights[group]
        for group in range(used):
            weights[group] /= total


@helper
def _measure(candidates: Candidates, count: int, groups: Groups, used: int) -> None:
    """Fill in `misses` and `distances`, and let the groups' weights sum to 1."""
    total, centres = 0.0, groups.centres
    for group in range(used):
        total += groups.weights[group]
    for group in range(used):
        groups.weights[group] /= total
        miss = _mean_distance(groups.marks, candidates.weights, count, centres[group])
        groups.misses[group] = miss / total
        for other in range(group + 1):
            distance = 0.0
            for at in range(0, _MARKS, 2):
                x = centres[group, at] - centres[other, at]
                distance += length(x, centres[group, at + 1] - centres[other, at + 1])
            groups.distances[group, other] = groups.distances[other, group] = distance


@helper
def group_candidates(
    candidates: Candidates, count: int, horizon: int, wanted: int, groups: Groups
) -> int:
    """Make up to `wanted` groups. Returns how many. The first is of the likeliest option."""
    half_way = end = 0
    for knot in range(len(p.KNOTS)):
        half_way += 2 * p.KNOTS[knot] < horizon
        end += p.KNOTS[knot] < horizon
    for k in range(count):
        _write_marks(candidates.paths[k], half_way, end, groups.marks[:, k])
        groups.gaps[k], groups.members[k] = 1e30, 0

    used = 0
    while used < wanted:  # each group starts at the candidate that is served worst
        worst, most = -1, f32(0.0)
        for k in range(count):
            loss = candidates.weights[k] * np.sqrt(groups.gaps[k])
            allowed = used > 0 or candidates.options[k] == candidates.options[0]
            if loss > most and groups.gaps[k] > _SAME and allowed:
                worst, most = k, loss
        if worst < 0:
            break
        _write_marks(candidates.paths[worst], half_way, end, groups.centres[used])
        _claim(groups, used, count)
        groups.options[used] = candidates.options[worst]
        used += 1
    for group in range(used):
        _average(candidates, count, groups, group)
        _write_marks(groups.paths[group], half_way, end, groups.centres[group])
    _measure(candidates, count, groups, used)
    _balance(groups, used)
    return used
