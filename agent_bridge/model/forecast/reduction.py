"""From many candidate paths to a few distinct ones: each is the mean of a group of like ones."""

from typing import NamedTuple

import numpy as np

from agent_bridge.model.forecast import paths as p
from agent_bridge.model.forecast.recall import MOST_CANDIDATES, Candidates
from dribblecast_jit import Array, f32, helper

MAX_SCENARIOS = 32
_MARKS = 6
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
            np.zeros(_MARKS, np.float32),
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
        _write_marks(candidates.paths[worst], half_way, end, groups.centres)
        _claim(groups, used, count)
        groups.options[used] = candidates.options[worst]
        used += 1
    for group in range(used):
        _average(candidates, count, groups, group)
    return used
