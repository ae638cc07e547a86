"""A k-d tree with online insertion, and with a range for each object."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bg_core import kd_build, kd_search
from bg_core.growable import Growable
from bg_core.kd_build import LEAF_SIZE, LEFT, MAX_DEPTH, RIGHT, Tree
from bg_core.kd_search import LARGEST_VALUE
from bg_core.search import NO_DEADLINE
from bg_core.simd import padded
from dribblecast_jit import Array, entry_point


class Neighbours(NamedTuple):
    """Points by their order of insertion: nearest first, and of equally near ones the oldest."""

    distances: Array
    ids: Array
    complete: bool = True
    """False if the deadline ended the search."""


class KDTree:
    """Exact Euclidean search. A point consists of objects of `object_size` numbers each.

    >>> tree = KDTree([[0, 0], [3, 4]])
    >>> tree.insert([9, 9])
    >>> found = tree.query([3, 0], 2)
    >>> found.ids.tolist(), found.distances.tolist()
    ([0, 1], [3.0, 4.0])
    """

    def __init__(self, points: ArrayLike, object_size: int = 1) -> None:
        """Build a balanced tree of a (points, dimensions) matrix, which may have no rows."""
        given = np.asarray(points, np.float64)
        if given.ndim != 2 or object_size < 1 or not given.shape[1] or given.shape[1] % object_size:
            raise ValueError("points must be a matrix whose width is a multiple of object_size")
        self.dimensions, self.object_size, self._count = given.shape[1], int(object_size), 0
        self.width = padded(self.dimensions)
        objects = self.dimensions // self.object_size
        self._no_ranges, self._all_counted = np.full(objects, np.inf), np.ones(objects, bool)
        self._query: Any = None
        self._parts = (
            Growable("f8", self.width), Growable("i8", 4), Growable("f8", 2, self.width),
            Growable("i4", LEAF_SIZE), Growable("i8"), Growable("i8"),
        )  # fmt: skip
        self._stack = np.empty((MAX_DEPTH, 3), np.int64)
        self._store(given)
        self.arrays.spare[0] = 1
        kd_build.build(self.arrays, 0, np.arange(len(given)), self._stack)

    def __len__(self) -> int:
        return self._count

    def _store(self, points: Array) -> None:
        if (
            points.shape[1:] != (self.dimensions,)
            or not np.abs(points).max(initial=0) < LARGEST_VALUE
        ):
            raise ValueError(f"points must be rows of {self.dimensions} finite numbers")
        count = self._count + len(points)
        nodes = 4 * count // LEAF_SIZE + 4  # no leaf is less than half full
        for part, size in zip(
            self._parts, (count, nodes, nodes, nodes, nodes + 2, count), strict=True
        ):
            part.reserve(size)
        self.arrays = Tree(*(part.array for part in self._parts[:-1]))
        self.arrays.points[self._count : count, : self.dimensions] = points
        self._count = count

    def insert(self, points: ArrayLike) -> None:
        """Add one point or several. No subtree ever gets more than 70% of its parent's points."""
        first = self._count
        self._store(np.atleast_2d(np.asarray(points, np.float64)))
        kd_build.insert(self.arrays, first, self._count, self._parts[-1].array, self._stack)

    @property
    def depth(self) -> int:
        """The most steps from the root to a leaf."""
        level, depth = np.zeros(1, np.int64), 0
        while len(inner := level[self.arrays.nodes[level, LEFT] > 0]):
            level, depth = self.arrays.nodes[inner][:, [LEFT, RIGHT]].ravel(), depth + 1
        return depth

    def query(
        self,
        point: ArrayLike,
        count: int = 1,
        *,
        ranges: ArrayLike | None = None,
        counted: ArrayLike | None = None,
        deadline_ns: int = NO_DEADLINE,
    ) -> Neighbours:
        """The `count` nearest points whose objects all lie within `ranges` of the query's.

        `ranges` is one distance, or one for each object, where infinity sets no limit. `counted`
        is a mask of the objects that the distance is taken over. The deadline is CLOCK_MONOTONIC.
        """
        if count < 1:
            raise ValueError("count must be at least 1")
        size, empty = min(count, self._count) or 1, np.empty
        distances, ids = empty(size), empty(size, np.int64)
        arguments = (
            self.arrays, *self._asked(point, ranges, counted), self.object_size, deadline_ns,
            np.zeros((3, self.width)), empty(self.width, np.int64), empty((MAX_DEPTH, 2)),
            distances, ids,
        )  # fmt: skip
        self._query = self._query or entry_point(kd_search.query, *arguments)
        found, complete = self._query(*arguments)
        if found < 0:
            raise ValueError("a query must be finite, and a range cannot be negative or NaN")
        return Neighbours(distances[:found], ids[:found], complete)

    def brute_force(
        self,
        point: ArrayLike,
        count: int = 1,
        *,
        ranges: ArrayLike | None = None,
        counted: ArrayLike | None = None,
    ) -> Neighbours:
        """The same answer as `query`, by looking at every point."""
        query, limits, mask = self._asked(point, ranges, counted)
        squares = np.square(self.arrays.points[: self._count, : self.dimensions] - query)
        by_object = squares.reshape(self._count, len(mask), self.object_size).sum(axis=2)
        ids = np.flatnonzero((by_object <= limits**2).all(axis=1))
        distances = np.sqrt(by_object[ids] @ mask)
        order = np.argsort(distances, kind="stable")[:count]
        return Neighbours(distances[order], ids[order])

    def _asked(
        self, point: ArrayLike, ranges: ArrayLike | None, counted: ArrayLike | None
    ) -> tuple[Array, Array, Array]:
        query = np.ascontiguousarray(point, np.float64)
        limits = self._no_ranges if ranges is None else np.ascontiguousarray(ranges, np.float64)
        mask = self._all_counted if counted is None else np.ascontiguousarray(counted, bool)
        if limits.size == 1:
            limits = limits.repeat(len(self._no_ranges))
        if (
            query.shape != (self.dimensions,)
            or not limits.shape == mask.shape == self._no_ranges.shape
        ):
            raise ValueError(
                f"a query is {self.dimensions} finite numbers; ranges and counted go by object"
            )
        return query, limits, mask
