"""What training leaves for one kind of query, exact or viewed: an encoder and a graph of cases."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agent_bridge.config import Config
from agent_bridge.model.encoder import Encoder
from agent_bridge.model.parts import prefixed, within
from agent_bridge.model.records import CASE, columns_of, from_columns
from bg_core.guide import build_guide
from bg_core.insert import Rules
from bg_core.store import UNBOUNDED, GraphStore
from dribblecast_jit import Array
from logparse.physics.state import ACTIONS

POOL = 16
"""How many of the nearest nodes that the walks saw take part in a vote."""
_CLASS_EPSILON = 0.5


def new_graph(
    config: Config, key_size: int, seed: int, *, keep_all: bool = False, label_size: int = 1
) -> GraphStore:
    """An empty graph that grows as the settings say."""
    links = max(config.links, 2) if keep_all else config.links
    degree = config.max_degree or UNBOUNDED
    rules = Rules(config.train_restarts, _CLASS_EPSILON, links, keep_all, degree, UNBOUNDED)
    squared = config.metric == "l2"
    return GraphStore(key_size, label_size, rules, squared=squared, seed=seed, pool=POOL)


class Expert:
    """It never changes, so any number of models can share it."""

    def __init__(self, encoder: Encoder, trained: GraphStore, cases: Array) -> None:
        """`cases` holds a `CASE` for each node."""
        self.encoder, self.trained, self.cases = encoder, trained, cases
        self.guide = build_guide(trained.graph.points[: len(trained)])
        """Names the node at which the first walk starts."""

    @classmethod
    def without_cases(cls, encoder: Encoder, config: Config, seed: int = 0) -> "Expert":
        """An expert whose graph is empty."""
        return cls(encoder, new_graph(config, encoder.key_size, seed), np.empty(0, CASE))

    def export(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A description for JSON, and the arrays."""
        described, arrays = self.encoder.export()
        arrays |= prefixed("graph", self.trained.export())
        return described, arrays | prefixed("cases", columns_of(self.cases))

    @classmethod
    def restore(
        cls, described: Mapping[str, Any], arrays: Mapping[str, Array], config: Config, seed: int
    ) -> "Expert":
        """The inverse of `export`. Raises `ValueError` for parts that do not fit together."""
        encoder = Encoder.restore(described, arrays)
        trained = new_graph(config, encoder.key_size, seed)
        trained.restore(within("graph", arrays))
        cases = from_columns(CASE, within("cases", arrays))
        actions = np.append(arrays["graph.labels"], cases["action"])
        if len(cases) != len(trained) or not np.isin(actions, range(len(ACTIONS))).all():
            raise ValueError("the cases do not fit the graph")
        return cls(encoder, trained, cases)
