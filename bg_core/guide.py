"""A head start for a walk: a small k-d tree that names a node near the query."""

import numpy as np

from dribblecast_jit import Array, helper, i64, u64

MAX_DEPTH = 13
_ENTRY = np.dtype([("pick", "i4"), ("threshold", "f4")])


def build_guide(points: Array) -> Array:
    """Halve an even sample of the points at medians, down to one a cell.

    Entry i has the children 2i and 2i + 1. It picks the axis to split on, or as a leaf its point.
    """
    leaves = 1 << min(max(len(points) - 1, 0).bit_length(), MAX_DEPTH)
    guide = np.zeros(2 * leaves, _ENTRY)
    cells = np.arange(leaves)[None] * len(points) // leaves
    while len(cells) < leaves:
        members, half = points[cells], cells.shape[1] // 2
        axes = np.abs(members - members.mean(axis=1, keepdims=True)).sum(axis=1).argmax(axis=1)
        values = points[cells, axes[:, None]]
        order = np.argsort(values, axis=1, kind="stable")
        level = guide[len(cells) : 2 * len(cells)]
        level["pick"] = axes
        level["threshold"] = np.take_along_axis(values, order[:, half - 1 : half + 1], 1).mean(1)
        cells = np.take_along_axis(cells, order, 1).reshape(-1, half)
    guide["pick"][leaves:] = cells[:, 0]
    return guide


@helper
def guided_start(guide: Array, query: Array) -> int:
    """The point in whose cell the query lies."""
    at = u64(1)
    while at < u64(len(guide) // 2):
        at += at + u64(query[u64(guide[at]["pick"])] > guide[at]["threshold"])
    return i64(guide[at]["pick"])
