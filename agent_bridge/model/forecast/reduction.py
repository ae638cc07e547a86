"""From many candidate paths to a few distinct ones: weighted k-means on where they lead."""

from typing import NamedTuple

import numpy as np

from agent_bridge.model.forecast import paths as p
from agent_bridge.model.forecast.recall import MOST_CANDIDATES, Candidates
from dribblecast_jit import Array, f32, helper

MAX_SCENARIOS = 32
_MARKS = 6
_PLAYER_WEIGHT = 2.0
_HALF_WAY_WEIGHT = 1.5
_SAME = 0.05**2
"""Paths whose marks are this near, squared, are one."""
_ROUNDS = 2


class Groups(NamedTuple):
    """Candidates in groups. A *mark* is a coordinate by which paths are told apart."""

    paths: Array
    weights: Array
    passing: Array
    """The part of each group's weight that is in passes to a team-mate."""
    marks: Array
    """(marks, candidates)"""
    centres: Array
    gaps: Array
    members: Array

    @classmethod
    def allocate(cls) -> "Groups":
        """Working memory."""
        return cls(
            np.zeros((MAX_SCENARIOS, p.PATH_SIZE), np.float32),
            np.zeros(MAX_SCENARIOS),
            np.zeros(MAX_SCENARIOS),
            np.zeros((_MARKS, MOST_CANDIDATES), np.float32),
            np.zeros(_MARKS, np.float32),
            np.zeros(MOST_CANDIDATES, np.float32),
            np.zeros(MOST_CANDIDATES, np.int32),
        )


@helper
def _write_marks(path: Array, half_way: int, end: int, out: Array) -> None:
    for axis in range(2):
        out[axis] = path[4 * half_way + p.BALL_X + axis] * _HALF_WAY_WEIGHT
        out[2 + axis] = path[4 * end + p.BALL_X + axis]
        out[4 + axis] = path[4 * end + p.PLAYER_X + axis] * _PLAYER_WEIGHT


@helper
def _claim(groups: Groups, group: int, count: int) -> None:
    """Move into a group all candidates that are nearer to `centres` than to their own."""
    marks, gaps, members = groups.marks, groups.gaps, groups.members
    a, b, c, d, e, f = groups.centres
    for k in range(count):
        gap = (marks[0, k] - a) * (marks[0, k] - a) + (marks[1, k] - b) * (marks[1, k] - b)
        gap += (marks[2, k] - c) * (marks[2, k] - c) + (marks[3, k] - d) * (marks[3, k] - d)
        gap += (marks[4, k] - e) * (marks[4, k] - e) + (marks[5, k] - f) * (marks[5, k] - f)
        members[k] = group if gap < gaps[k] else members[k]
        gaps[k] = min(gap, gaps[k])


@helper
def _average(candidates: Candidates, count: int, groups: Groups, used: int) -> None:
    for group in range(used):
        groups.weights[group] = groups.passing[group] = 0.0
        for at in range(p.PATH_SIZE):
            groups.paths[group, at] = 0.0
    for k in range(count):
        group, weight = groups.members[k], candidates.weights[k]
        groups.weights[group] += weight
        groups.passing[group] += weight * (candidates.options[k] != p.OWN)
        total, path = groups.paths[group], candidates.paths[k]
        for at in range(p.PATH_SIZE):
            total[at] += weight * path[at]
    for group in range(used):
        scale = f32(1.0 / max(groups.weights[group], 1e-30))
        for at in range(p.PATH_SIZE):
            groups.paths[group, at] *= scale


@helper
def group_candidates(
    candidates: Candidates, count: int, horizon: int, wanted: int, groups: Groups
) -> int:
    """Make up to `wanted` groups. Returns how many; some may have come out empty."""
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
            if loss > most and groups.gaps[k] > _SAME:
                worst, most = k, loss
        if worst < 0:
            break
        _write_marks(candidates.paths[worst], half_way, end, groups.centres)
        _claim(groups, used, count)
        used += 1
    _average(candidates, count, groups, used)

    for _ in range(_ROUNDS):
        for k in range(count):
            groups.gaps[k] = 1e30
        for group in range(used):
            if groups.weights[group] > 0.0:
                _write_marks(groups.paths[group], half_way, end, groups.centres)
                _claim(groups, group, count)
        _average(candidates, count, groups, used)
    return used
