"""The boundary graph of Gabel and Sommer (2022)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bg_core.estimator import Estimator
from bg_core.growable import Growable
from bg_core.insert import Rules
from bg_core.search import Search, new_search
from bg_core.store import UNBOUNDED, GraphStore
from bg_core.votes import decide_rows, nearest_rows
from dribblecast_jit import Array, entry_point

_COMPACT_AFTER_ROWS = 10_000
_LEAST_POOL = 16


class BoundaryGraph(Estimator):
    """With the defaults, this is the paper's algorithm.

    train_restarts: r_t, the random walks for each row that is learned.
    restarts: r_a, the most walks for each answer.
    metric: "l1" or "l2", after each column is multiplied by its weight.
    weights: None, a number for each column, or "range" to scale by the first rows that it learns.
    vote: "majority", "distance" (inverse-distance vote) or "shepard" (regression).
    epsilon: in regression, how far apart two labels must be to count as different.
    links: also join a new node to this many of the nearest, whatever their labels. A row is then
        stored if any of its 16 nearest has another label. This helps `kneighbors` greatly.
    keep_all: store every row, for retrieval.
    max_degree, max_nodes: bounds on memory. At `max_nodes`, the oldest node gives way.

    >>> graph = BoundaryGraph().fit([[0, 0], [0, 1], [5, 5]], ["near", "near", "far"])
    >>> graph.predict([[1, 1], [4, 6]]).tolist()
    ['near', 'far']
    """

    def __init__(
        self,
        train_restarts: int = 50,
        restarts: int = 50,
        *,
        metric: str = "l1",
        weights: Any = None,
        vote: str = "majority",
        epsilon: float = 0.0,
        links: int = 0,
        keep_all: bool = False,
        max_degree: int | None = None,
        max_nodes: int | None = None,
        seed: int = 0,
        threads: int = 1,
    ) -> None:
        self.train_restarts, self.restarts = train_restarts, restarts
        self.metric, self.weights, self.vote, self.epsilon = metric, weights, vote, epsilon
        self.links, self.keep_all, self.max_degree, self.max_nodes = (
            links,
            keep_all,
            max_degree,
            max_nodes,
        )
        self.seed, self.threads = seed, threads

    def __len__(self) -> int:
        return 0 if self.store_ is None else len(self.store_)

    def __bool__(self) -> bool:
        return True

    def _new_store(self, dimensions: int, label_size: int, epsilon: float) -> GraphStore:
        bounds = [
            UNBOUNDED if bound is None else int(bound)
            for bound in (self.max_degree, self.max_nodes)
        ]
        if min(self.train_restarts, self.links + 1, *bounds) < 1:
            raise ValueError("train_restarts, max_degree and max_nodes must be at least 1, links 0")
        rules = Rules(
            int(self.train_restarts), float(epsilon), int(self.links), bool(self.keep_all),
            bounds[0], bounds[1],
        )  # fmt: skip
        self._rows, self._rows_seen = Growable("i8"), 0
        self._decide_rows: Any = None
        pool, squared = max(self.links, _LEAST_POOL), self.metric == "l2"
        return GraphStore(dimensions, label_size, rules, squared=squared, seed=self.seed, pool=pool)

    def _insert(self, points: Array, labels: Array) -> None:
        nodes = self.store_.insert(points, labels)
        self._rows.reserve(len(self))
        self._rows.array[nodes[nodes >= 0]] = self._rows_seen + np.flatnonzero(nodes >= 0)
        self._rows_seen += len(points)
        if len(points) >= max(_COMPACT_AFTER_ROWS, len(self) // 2):
            self.store_.compact()

    def _walks(self, restarts: int | None) -> int:
        return int(self.restarts if restarts is None else restarts)

    def _decide(
        self, search: Search, walks: int, settle: bool, deadline_ns: int, *rows: Array
    ) -> None:
        arguments = (self.store_.graph, search, self._vote, walks, settle, deadline_ns, *rows)
        self._decide_rows = self._decide_rows or entry_point(decide_rows, *arguments)
        self._decide_rows(*arguments)

    @property
    def rows_(self) -> Array:
        """For each node, the number of the row that it stores, counted over all that were
        learned.
        """
        return self._rows.array[: len(self)].copy()

    @property
    def edges_(self) -> Array:
        """(edges, 2): the pairs of rows that are joined, each once."""
        graph = self.store_.export()
        pairs = np.column_stack([np.repeat(np.arange(len(self)), graph["degrees"]), graph["edges"]])
        return np.unique(np.sort(self.rows_[pairs], axis=1), axis=0)

    def kneighbors(
        self, rows: ArrayLike, count: int = 5, *, restarts: int | None = None
    ) -> tuple[Array, Array]:
        """Distances and row numbers of the nearest nodes that the walks saw; else inf and -1."""
        if count < 1 or self._walks(restarts) < 1:
            raise ValueError("count and restarts must be at least 1")
        shape = (len(np.asarray(rows)), count)
        distances, nodes = np.full(shape, np.inf), np.full(shape, -1)
        if len(self):
            search = new_search(self.store_.width, self._walks(restarts), count)
            nearest_rows(
                self.store_.graph, search, len(search.ends), self._scaled(rows), distances, nodes
            )
            nodes = np.where(nodes >= 0, self._rows.array[nodes], -1)
        return distances, nodes
