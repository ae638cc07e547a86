"""Building a k-d tree, and keeping it balanced as points are added."""

from typing import NamedTuple

from bg_core.jit import kernel
from dribblecast_jit import Array, helper

LEAF_SIZE = 24
MAX_DEPTH = 128
LEFT, RIGHT, COUNT, AXIS = range(4)
"""Columns of `Tree.nodes`. Node 0 is the root, so a leaf has 0 as its left child."""
_BALANCE = 0.7


class Tree(NamedTuple):
    """Each node has the tight box of its points, which prunes far better than a split plane."""

    points: Array
    nodes: Array
    boxes: Array
    """(nodes, 2, dimensions): the low and the high corner."""
    members: Array
    """(nodes, LEAF_SIZE): a leaf's points."""
    spare: Array
    """How many nodes were ever used, how many are free again, and then those."""


@helper
def _take_node(spare: Array) -> int:
    if spare[1] == 0:
        spare[0] += 1
        return spare[0] - 1
    spare[1] -= 1
    return spare[2 + spare[1]]


@helper
def _enclose(box: Array, point: Array, first: bool) -> None:
    for axis in range(len(point)):
        box[0, axis] = point[axis] if first else min(box[0, axis], point[axis])
        box[1, axis] = point[axis] if first else max(box[1, axis], point[axis])


@helper
def _partition(points: Array, ids: Array, axis: int, middle: int) -> None:
    """Quickselect: order `ids` so that none before `middle` lies above any behind it."""
    low, high, luck = 0, len(ids) - 1, len(ids)
    while low < high:
        luck = (luck * 1103515245 + 12345) & 0x7FFFFFFF
        pivot, i, k = points[ids[low + luck % (high - low + 1)], axis], low, high
        while i <= k:
            while points[ids[i], axis] < pivot:
                i += 1
            while points[ids[k], axis] > pivot:
                k -= 1
            if i <= k:
                ids[i], ids[k] = ids[k], ids[i]
                i, k = i + 1, k - 1
        low, high = (i if middle > k else low), (k if middle < i else high)


@kernel
def build(tree: Tree, root: int, ids: Array, stack: Array) -> None:
    """Make `root` a balanced tree of `ids`, halving each box across its longest side."""
    stack[0, 0], stack[0, 1], stack[0, 2] = root, 0, len(ids)
    depth = 1
    while depth:
        depth -= 1
        node, first, last = stack[depth, 0], stack[depth, 1], stack[depth, 2]
        box, own = tree.boxes[node], ids[first:last]
        for k in range(len(own)):
            _enclose(box, tree.points[own[k]], k == 0)
        tree.nodes[node, COUNT], tree.nodes[node, LEFT] = len(own), 0
        if len(own) <= LEAF_SIZE:
            for k in range(len(own)):
                tree.members[node, k] = own[k]
            continue
        axis = 0
        for other in range(box.shape[1]):
            if box[1, other] - box[0, other] > box[1, axis] - box[0, axis]:
                axis = other
        middle = first + len(own) // 2
        _partition(tree.points, own, axis, len(own) // 2)
        tree.nodes[node, AXIS] = axis
        for side, start, end in ((LEFT, first, middle), (RIGHT, middle, last)):
            stack[depth, 0] = tree.nodes[node, side] = _take_node(tree.spare)
            stack[depth, 1], stack[depth, 2] = start, end
            depth += 1


@helper
def _dissolve(tree: Tree, root: int, ids: Array, stack: Array) -> int:
    """List the points under `root`, and free the nodes below it. Returns how many points."""
    count, depth = 0, 1
    stack[0, 0] = root
    while depth:
        depth -= 1
        node = stack[depth, 0]
        if tree.nodes[node, LEFT]:
            stack[depth, 0], stack[depth + 1, 0] = tree.nodes[node, LEFT], tree.nodes[node, RIGHT]
            depth += 2
        else:
            for k in range(tree.nodes[node, COUNT]):
                ids[count] = tree.members[node, k]
                count += 1
        if node != root:
            tree.spare[2 + tree.spare[1]] = node
            tree.spare[1] += 1
    return count


@kernel
def insert(tree: Tree, first: int, last: int, ids: Array, stack: Array) -> None:
    """Add stored points one by one. The highest node that one would unbalance is built anew."""
    nodes = tree.nodes
    for number in range(first, last):
        node, point = 0, tree.points[number]
        while nodes[node, LEFT]:
            left, right, axis = nodes[node, LEFT], nodes[node, RIGHT], nodes[node, AXIS]
            above, below = (
                point[axis] - tree.boxes[left, 1, axis],
                tree.boxes[right, 0, axis] - point[axis],
            )
            goes_left = above < below or (
                above == below and nodes[left, COUNT] <= nodes[right, COUNT]
            )
            child = left if goes_left else right
            if nodes[child, COUNT] + 1 > _BALANCE * (nodes[node, COUNT] + 1):
                break
            _enclose(tree.boxes[node], point, False)
            nodes[node, COUNT] += 1
            node = child
        if nodes[node, LEFT] or nodes[node, COUNT] == LEAF_SIZE:
            count = _dissolve(tree, node, ids, stack)
            ids[count] = number
            build(tree, node, ids[: count + 1], stack)
        else:
            _enclose(tree.boxes[node], point, nodes[node, COUNT] == 0)
            tree.members[node, nodes[node, COUNT]] = number
            nodes[node, COUNT] += 1
