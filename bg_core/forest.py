"""The boundary forest of Mathy and others (2015), on the graph's storage, distance and votes."""

from typing import Any

import numpy as np

from bg_core.estimator import Estimator
from bg_core.insert import append_edge, differs, room_needed
from bg_core.jit import kernel
from bg_core.search import (
    DEGREE,
    DISTANCES,
    EDGES_USED,
    NO_DEADLINE,
    NODES,
    SQUARED,
    START,
    STORED,
    WALKS,
    Graph,
    Search,
)  # fmt: skip
from bg_core.simd import copy_into, now_ns, separation
from bg_core.store import UNBOUNDED, Store, span_places
from bg_core.votes import tally
from dribblecast_jit import Array, f32, helper, i64, u64

_POINT = 3
"""The column of `spans` that says which point a node stands for. Node t is the root of tree t."""
_EDGE_SLACK = 4096


@helper
def _descend(graph: Graph, tree: int, query: Array, most_children: int) -> tuple[int, float, int]:
    """Returns the locally closest node, its gap, and how many distances that took."""
    spans, squared = graph.spans, graph.status[SQUARED] != 0
    node, distances = tree, 1
    gap = separation(graph.points, i64(spans[node, _POINT]), query, squared)
    while True:
        start, children = spans[node, START], spans[node, DEGREE]
        best, best_gap = node, gap if children < most_children else f32(np.inf)
        for at in range(start, start + children):
            child = i64(graph.edges[u64(at)])
            child_gap = separation(graph.points, i64(spans[u64(child), _POINT]), query, squared)
            if child_gap < best_gap:
                best, best_gap = child, child_gap
        distances += children
        if best == node:
            return node, gap, distances
        node, gap = best, best_gap


@kernel
def _grow_tree(
    graph: Graph, tree: int, most_children: int, epsilon: float, points: Array, labels: Array,
    order: Array, places: Array,
) -> int:  # fmt: skip
    """Offer rows to one tree. `places` notes where each is stored. Returns how many found room."""
    spans, status = graph.spans, graph.status
    for done in range(len(order)):
        row, node = order[done], tree
        if spans[tree, _POINT] >= 0:
            parent = _descend(graph, tree, points[row], most_children)[0]
            if not differs(graph.labels[spans[parent, _POINT]], labels[row], epsilon):
                continue
            node = status[NODES]
            if node == len(spans) or status[EDGES_USED] + room_needed(spans, parent) > len(
                graph.edges
            ):
                return done
            append_edge(spans, graph.edges, status, parent, node)
            status[NODES] += 1
        if places[row] < 0:
            places[row] = status[STORED]
            status[STORED] += 1
            copy_into(graph.points[places[row]], points[row])
            copy_into(graph.labels[places[row]], labels[row])
        spans[node, _POINT] = places[row]
    return len(order)


@kernel
def _decide_rows(
    graph: Graph, search: Search, vote: int, trees: int, most_children: int, deadline_ns: int,
    queries: Array, totals: Array, effort: Array,
) -> None:  # fmt: skip
    for row in range(len(queries)):
        copy_into(search.query, queries[row])
        search.status[DISTANCES] = 0
        for tree in range(trees):
            if tree and deadline_ns != NO_DEADLINE and now_ns() >= deadline_ns:
                break
            node, gap, distances = _descend(graph, tree, search.query, most_children)
            search.ends[tree], search.end_gaps[tree] = graph.spans[node, _POINT], gap
            search.status[WALKS] = tree + 1
            search.status[DISTANCES] += distances
        weight = tally(graph, search, 0, vote, totals[row])
        for k in range(totals.shape[1]):
            totals[row, k] /= weight
        effort[row, 0], effort[row, 1] = search.status[WALKS], search.status[DISTANCES]


class BoundaryForest(Estimator):
    """Each tree learns each batch in an order of its own. In a prediction, `restarts` counts trees.

    max_children: the paper's k. A node with that many children cannot end a descent.
    The other parameters are those of `BoundaryGraph`.

    >>> forest = BoundaryForest(5).fit([[0, 0], [0, 1], [5, 5]], ["near", "near", "far"])
    >>> forest.predict([[1, 1], [4, 6]]).tolist()
    ['near', 'far']
    """

    def __init__(
        self,
        trees: int = 50,
        max_children: int | None = None,
        *,
        metric: str = "l1",
        weights: Any = None,
        vote: str = "majority",
        epsilon: float = 0.0,
        seed: int = 0,
        threads: int = 1,
    ) -> None:
        self.trees, self.max_children = trees, max_children
        self.metric, self.weights, self.vote, self.epsilon = metric, weights, vote, epsilon
        self.seed, self.threads = seed, threads

    def stored(self, trees: int | None = None) -> int:
        """How many rows are held by at least one tree, or by one of the first `trees`."""
        graph, level, held = self.store_.graph, np.arange(self._walks(trees)), []
        while len(level):
            starts, degrees, _, points = graph.spans[level].T
            held.append(points)
            level = graph.edges[span_places(starts, degrees)]
        return int((np.unique(np.concatenate(held)) >= 0).sum())

    def _new_store(self, dimensions: int, label_size: int, epsilon: float) -> Store:
        self._trees, self._epsilon = int(self.trees), float(epsilon)
        self._children = UNBOUNDED if self.max_children is None else int(self.max_children)
        if min(self._trees, self._children) < 1:
            raise ValueError("trees and max_children must be at least 1")
        self._rng = np.random.default_rng(self.seed)
        store = Store(dimensions, label_size, squared=self.metric == "l2", seed=self.seed)
        store.reserve(1, self._trees, _EDGE_SLACK)
        store.graph.spans[: self._trees, _POINT] = -1
        return store

    def _insert(self, points: Array, labels: Array) -> None:
        store, places = self.store_, np.full(len(points), -1)
        if not len(points):
            return
        points = np.pad(points, ((0, 0), (0, store.width - store.dimensions)))
        store.status[NODES] = max(len(store), self._trees)
        store.reserve(int(store.status[STORED]) + len(points), 0, 0)
        for tree in range(self._trees):
            order = self._rng.permutation(len(points))
            while len(order):
                done = _grow_tree(
                    store.graph, tree, self._children, self._epsilon, points, labels, order, places
                )
                order = order[done:]
                if len(order):
                    no_node = len(store) == len(store.graph.spans)
                    store.reserve(0, len(store) + 1, 0 if no_node else len(store.graph.edges) + 1)

    def _walks(self, restarts: int | None) -> int:
        return self._trees if restarts is None else min(int(restarts), self._trees)

    def _decide(
        self, search: Search, walks: int, _settle: bool, deadline_ns: int, *rows: Array
    ) -> None:
        _decide_rows(
            self.store_.graph, search, self._vote, walks, self._children, deadline_ns, *rows
        )
