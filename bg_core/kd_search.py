"""Exact search in a k-d tree: the nearest points among those within a range of each object."""

import math
from typing import NamedTuple

from bg_core.jit import kernel
from bg_core.kd_build import COUNT, LEFT, RIGHT, Tree
from bg_core.search import NO_DEADLINE
from bg_core.simd import LANES, box_separation, now_ns, prefetch
from dribblecast_jit import Array, helper, i64, u64

LARGEST_VALUE = 1e100
NO_BOUND = 1e300
_NODES_PER_CLOCK_READING = 32


class Probe(NamedTuple):
    """A query. An object is `size` consecutive axes, such as the x and y of one player."""

    point: Array
    weights: Array
    """For each axis: 1 if it counts towards the distance, else 0."""
    starts: Array
    """The first axis of each object that has a range."""
    limits: Array
    """The squares of those ranges."""
    size: int


@helper
def _measure(low: Array, high: Array, probe: Probe) -> float:
    """The squared distance to a box, or infinity if all of it is out of some object's range.

    One routine serves boxes and points, so that they round alike.
    """
    point = probe.point
    for k in range(len(probe.starts)):
        total = 0.0
        for axis in range(u64(probe.starts[k]), u64(probe.starts[k] + probe.size)):
            gap = max(low[axis] - point[axis], point[axis] - high[axis], 0.0)
            total += gap * gap
        if total > probe.limits[k]:
            return math.inf
    return box_separation(low, high, point, probe.weights)


@helper
def _sink(gaps: Array, ids: Array, count: int, gap: float, number: int) -> None:
    """Put a point in place of the worst of a heap."""
    at = 0
    while 2 * at + 1 < count:
        child = 2 * at + 1
        if child + 1 < count and (gaps[child + 1], ids[child + 1]) > (gaps[child], ids[child]):
            child += 1
        if (gaps[child], ids[child]) <= (gap, number):
            break
        gaps[at], ids[at] = gaps[child], ids[child]
        at = child
    gaps[at], ids[at] = gap, number


@kernel
def search(
    tree: Tree, probe: Probe, bound: float, deadline_ns: int, stack: Array, gaps: Array, ids: Array
) -> tuple[int, bool]:
    """Write the nearest points no further than the root of `bound`, nearest and oldest first.

    Returns how many, and whether the search was completed in time.
    """
    for k in range(len(ids)):
        gaps[k], ids[k] = bound, len(tree.points)
    stack[0, 0], stack[0, 1] = 0, 0.0
    depth, visited, width = 1, 0, tree.points.shape[1]
    while depth:
        visited += 1
        if (
            deadline_ns != NO_DEADLINE
            and visited % _NODES_PER_CLOCK_READING == 0
            and now_ns() > deadline_ns
        ):
            break
        depth -= 1
        node = int(stack[depth, 0])
        if stack[depth, 1] > gaps[0]:
            continue
        near, far = tree.nodes[node, LEFT], tree.nodes[node, RIGHT]
        if near:
            near_gap = _measure(tree.boxes[near, 0], tree.boxes[near, 1], probe)
            far_gap = _measure(tree.boxes[far, 0], tree.boxes[far, 1], probe)
            if far_gap < near_gap:
                near, far, near_gap, far_gap = far, near, far_gap, near_gap
            stack[depth, 0], stack[depth, 1] = far, far_gap
            stack[depth + 1, 0], stack[depth + 1, 1] = near, near_gap
            depth += 2
            continue
        for k in range(tree.nodes[node, COUNT]):
            # With ranges, the first object rules most points out; without, all of each is read.
            for axis in range(0, 1 if len(probe.starts) else width, LANES):
                prefetch(tree.points, tree.members[node, k] * width + axis)
        for k in range(tree.nodes[node, COUNT]):
            number = i64(tree.members[node, k])
            gap = _measure(tree.points[number], tree.points[number], probe)
            if (gap, number) < (gaps[0], ids[0]):
                _sink(gaps, ids, len(ids), gap, number)

    found = 0
    for last in range(len(ids) - 1, -1, -1):
        gap, number = gaps[0], ids[0]
        _sink(gaps, ids, last, gaps[last], ids[last])
        gaps[last], ids[last] = math.sqrt(gap), number
        found += number < len(tree.points)
    return found, depth == 0


@kernel
def query(
    tree: Tree, point: Array, ranges: Array, counted: Array, size: int, deadline_ns: int,
    reals: Array, starts: Array, stack: Array, gaps: Array, ids: Array,
) -> tuple[int, bool]:  # fmt: skip
    """`search` for an unpadded point, with `reals` as three zeroed rows.

    Finds -1 for bad numbers.
    """
    limited = 0
    for number in range(len(ranges)):
        if not ranges[number] >= 0.0:
            return -1, False
        if ranges[number] < LARGEST_VALUE:
            starts[limited], reals[2, limited] = number * size, ranges[number] ** 2
            limited += 1
        for axis in range(number * size, (number + 1) * size):
            if not math.fabs(point[axis]) < LARGEST_VALUE:
                return -1, False
            reals[0, axis], reals[1, axis] = point[axis], counted[number]
    probe = Probe(reals[0], reals[1], starts[:limited], reals[2, :limited], size)
    return search(tree, probe, NO_BOUND, deadline_ns, stack, gaps, ids)
