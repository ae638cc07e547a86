"""The owner of a graph's memory."""

from collections.abc import Callable, Mapping

import numpy as np

from bg_core.growable import Growable
from bg_core.insert import Rules, insert_rows
from bg_core.search import (
    DEGREE,
    EDGES_USED,
    NODES,
    ROOM,
    ROWS_SEEN,
    SEED,
    SQUARED,
    START,
    STORED,
    Graph,
    Search,
    new_search,
)  # fmt: skip
from bg_core.simd import padded
from dribblecast_jit import Array, entry_point

UNBOUNDED = 2**31 - 1
_SPAN_COLUMNS = 4
_EDGE_SLACK = 4096


def span_places(starts: Array, degrees: Array) -> Array:
    """The places in the edge pool of several nodes' edges, one node after another."""
    return np.arange(degrees.sum()) + np.repeat(starts - (np.cumsum(degrees) - degrees), degrees)


class Store:
    """Points, labels and edge lists in growable arrays. `graph` is replaced when they grow."""

    def __init__(self, dimensions: int, label_size: int, *, squared: bool, seed: int) -> None:
        self.dimensions = dimensions
        self.width = padded(dimensions)
        self.status = np.zeros(6, np.int64)
        self.status[SEED], self.status[SQUARED] = seed % 2**62, squared
        self._points = Growable("f4", self.width)
        self._labels = Growable("f4", label_size)
        self._spans = Growable("i4", _SPAN_COLUMNS)
        self._edges = Growable("i4")
        self.graph = self._view()

    def _view(self) -> Graph:
        parts = (self._points, self._labels, self._spans, self._edges)
        return Graph._make([*(part.array for part in parts), self.status])

    def __len__(self) -> int:
        return int(self.status[NODES])

    def reserve(self, points: int, nodes: int, edges: int) -> None:
        """Make room for this many in all."""
        if edges > UNBOUNDED // 2:
            raise MemoryError(f"a graph holds at most {UNBOUNDED // 2:,} edge slots")
        try:
            self._spans.reserve(nodes)
            self._points.reserve(points)
            self._labels.reserve(points)
            self._edges.reserve(edges)
        finally:
            self.graph = self._view()


class GraphStore(Store):
    """A boundary graph that can be grown, stored and loaded."""

    def __init__(
        self, dimensions: int, label_size: int, rules: Rules, *, squared: bool, seed: int, pool: int
    ) -> None:
        super().__init__(dimensions, label_size, squared=squared, seed=seed)
        self.rules = rules
        self._search: Search = new_search(self.width, rules.restarts, pool if rules.links else 0)
        self.partners = np.empty(rules.restarts + padded(pool), np.int64)
        self._insert_rows: Callable[..., int] | None = None

    def insert(self, points: Array, labels: Array) -> Array:
        """Learn rows in order. Returns the node that each became, or -1."""
        points = np.require(points, np.float32, ("C", "W"))
        labels = np.require(labels, np.float32, ("C", "W"))
        if points.shape[1] > self.width or labels.shape != (
            len(points),
            self.graph.labels.shape[1],
        ):
            raise ValueError("points or labels do not fit this graph")
        nodes, done = np.empty(len(points), np.int64), 0
        while True:
            arguments = (
                self.graph, self._search, self.rules, points[done:], labels[done:], self.partners,
                nodes[done:],
            )  # fmt: skip
            self._insert_rows = self._insert_rows or entry_point(insert_rows, *arguments)
            done += self._insert_rows(*arguments)
            if done == len(points):
                return nodes
            self.grow()

    def grow(self) -> None:
        """Make more room, after an insertion found none."""
        nodes, edges = len(self) + 1, len(self.graph.edges)
        if nodes <= len(self.graph.spans):
            edges += _EDGE_SLACK
        self.reserve(nodes, nodes, max(edges, _EDGE_SLACK))

    def make_room(self, nodes: int) -> None:
        """Grow ahead of so many more nodes, since copying a large graph later would be a pause."""
        edges = int(self.status[EDGES_USED])
        self.reserve(len(self) + nodes, len(self) + nodes, 2 * edges + _EDGE_SLACK)

    def export(self) -> dict[str, Array]:
        """A compact copy of the graph."""
        graph, nodes = self.graph, len(self)
        degrees = graph.spans[:nodes, DEGREE].copy()
        edges = graph.edges[span_places(graph.spans[:nodes, START], degrees)]
        counts = self.status[[ROWS_SEEN, STORED]]
        points, labels = graph.points[:nodes, : self.dimensions], graph.labels[:nodes]
        return {
            "points": points.copy(), "labels": labels.copy(), "degrees": degrees, "edges": edges,
            "counts": counts,
        }  # fmt: skip

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Take over what `export` gave. Kernels check no bounds, so every index is checked here."""
        points, labels, degrees, edges = (
            arrays[n] for n in ("points", "labels", "degrees", "edges")
        )
        nodes, (seen, stored) = len(points), arrays["counts"].tolist()
        if not (
            points.shape == (nodes, self.dimensions)
            and labels.shape == (nodes, self.graph.labels.shape[1])
            and degrees.dtype == edges.dtype == np.int32
            and degrees.shape == (nodes,)
            and edges.shape == (degrees.sum(),)
            and degrees.min(initial=0) >= 0
            and 0 <= edges.min(initial=0) <= edges.max(initial=0) < max(nodes, 1)
            and nodes <= stored <= seen < 2**62
            and np.isfinite(points).all()
            and np.isfinite(labels).all()
        ):
            raise ValueError("the graph's arrays do not fit together")
        spans = np.zeros((nodes, _SPAN_COLUMNS), np.int32)
        spans[:, START] = np.cumsum(degrees) - degrees
        spans[:, DEGREE] = spans[:, ROOM] = degrees
        self._points.fill(np.pad(points, ((0, 0), (0, self.width - self.dimensions))))
        self._labels.fill(labels)
        self._spans.fill(spans)
        self._edges.fill(edges)
        self.status[[NODES, EDGES_USED, ROWS_SEEN, STORED]] = nodes, len(edges), seen, stored
        self.graph = self._view()

    def compact(self) -> None:
        """Pack the edge lists. Worth it after a large batch."""
        self.restore(self.export())
