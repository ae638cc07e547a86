"""What training leaves for forecasts: three networks, and a graph of sequels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agent_bridge.model.forecast.paths import PATH_SIZE
from agent_bridge.model.forecast.reading import HEADS, KEY_SIZE, bind_networks
from agent_bridge.model.forecast.recall import POOL
from agent_bridge.model.network import Network
from agent_bridge.model.parts import prefixed, within
from bg_core.guide import build_guide
from bg_core.insert import Rules
from bg_core.store import UNBOUNDED, GraphStore
from dribblecast_jit import Array

_HALVED = ("points", "labels")


def new_graph(capacity: int = UNBOUNDED) -> GraphStore:
    """An empty graph that keeps every sequel. Beyond `capacity`, the oldest gives way."""
    rules = Rules(
        restarts=4, epsilon=0.0, links=6, keep_all=True, max_degree=20, max_nodes=capacity
    )
    return GraphStore(KEY_SIZE, PATH_SIZE, rules, squared=True, seed=0, pool=POOL)


class Forecaster:
    """It never changes, so any number of models can share it. `Foresight` puts it to work."""

    def __init__(
        self, networks: Mapping[str, Network], physics: Array, trained: GraphStore | None = None
    ) -> None:
        self.networks, self.physics = dict(networks), physics
        self.runners = bind_networks(networks)
        self.trained = new_graph() if trained is None else trained
        self.guide = build_guide(self.trained.graph.points[: len(self.trained)])

    def export(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A description for JSON, and the arrays."""
        graph = self.trained.export()
        graph |= {name: graph[name].astype(np.float16) for name in _HALVED}
        described, arrays = {}, prefixed("graph", graph)
        for name, network in self.networks.items():
            described[name], own = network.export()
            arrays |= prefixed(name, own)
        return described, arrays

    @classmethod
    def restore(
        cls, described: Mapping[str, Any], arrays: Mapping[str, Array], physics: Array
    ) -> "Forecaster":
        """The inverse of `export`. Raises `ValueError` for parts that do not fit together."""
        networks = {name: Network.restore(described[name], within(name, arrays)) for name in HEADS}
        trained = new_graph()
        trained.restore(within("graph", arrays))
        return cls(networks, physics, trained)
