"""An encoder with its graphs: what answers one kind of query, exact or viewed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agent_bridge.config import MAX_RESTARTS, Config
from agent_bridge.model import vote as v
from agent_bridge.model.answer import ANSWER_ROOM
from agent_bridge.model.batch import answer_rows
from agent_bridge.model.encoder import GRAPH_WEIGHT, Encoder, checked_encoder, new_work
from agent_bridge.model.observe import ACTION
from agent_bridge.model.perceive import perceive
from agent_bridge.model.query import EXACT
from agent_bridge.model.track import new_track
from agent_bridge.model.workspace import Workspace
from bg_core.growable import Growable
from bg_core.guide import build_guide
from bg_core.insert import NO_ROOM, Rules
from bg_core.pinned import Pinned
from bg_core.search import NO_DEADLINE, new_search, pool_entries
from bg_core.store import UNBOUNDED, GraphStore
from bg_core.votes import INVERSE_DISTANCE, MAJORITY
from dribblecast_jit import Array, entry_point
from logparse.physics.state import ACTIONS

KEY_SIZES = {"body": 32, "raw": 9}
CASE_SIZE = EXACT + 3
"""A stored case: the state, then action, power and angle."""

_VOTES = {"nearby": v.NEARBY, "majority": MAJORITY, "distance": INVERSE_DISTANCE}
_BANDWIDTHS = {("body", "l1"): 2.0, ("body", "l2"): 0.5, ("raw", "l1"): 0.4, ("raw", "l2"): 0.2}
_FIRST_LIVE_WEIGHT = 0.25
_CLASS_EPSILON = 0.5


class Expert:
    """With the "nearby" vote, lessons go into a live graph of their own, where a large trained
    graph cannot drown them out. With the paper's votes they join the trained graph.
    """

    def __init__(self, config: Config, encoder: Encoder, physics: Array, seed: int) -> None:
        self.encoder = encoder
        self.physics = physics
        self._config = config
        self.trained = _new_graph(config, seed, live=False)
        self.live = _new_graph(config, seed, live=True)
        self.trained_cases = np.empty((0, CASE_SIZE), np.float32)
        self._learned_cases = Growable("f4", CASE_SIZE)
        self.dials = np.ones(v.DIALS)
        self.dials[v.TRAINED_WEIGHT] = encoder.settings[GRAPH_WEIGHT]
        self.dials[v.LIVE_WEIGHT] = _FIRST_LIVE_WEIGHT
        self.dials[v.VOTE] = _VOTES[config.vote]
        self.dials[v.MOST_RESTARTS], self.dials[v.SETTLE] = config.restarts, config.settle
        self.dials[v.BANDWIDTH] = _BANDWIDTHS[config.features, config.metric]
        self._learner = self.live if config.vote == "nearby" else self.trained
        self._perceive: Any = None
        self._vote: Any = None
        self._absorb: Any = None
        self._workspace = self._new_workspace(build_guide(self.trained.graph.points))
        space = self._workspace.value
        self.answer = space.answer
        self._learner_search = space.in_live if self._learner is self.live else space.in_trained
        self._adopt_trained()

    def _adopt_trained(self) -> None:
        """Take the trained graph as finished. The paper's votes start every walk at random."""
        nearby, held = self._learner is self.live, len(self._learner)
        most = held + self._config.capacity
        self._rules = self._learner.rules._replace(protected=held, max_nodes=most)
        guide = build_guide(self.trained.graph.points[: len(self.trained) if nearby else 0])
        self._workspace = Pinned(self._workspace.value._replace(guide=guide))

    def _new_workspace(self, guide: Array) -> Pinned[Workspace]:
        in_trained, in_live = (new_search(self.trained.width, MAX_RESTARTS, v.POOL) for _ in "ab")
        in_live = in_live._replace(query=in_trained.query)
        raw = self._config.features == "raw"
        fixed = self.encoder, self.physics, raw, self.dials, guide
        return Pinned(Workspace(*fixed, *new_work(), in_trained, in_live, np.zeros(ANSWER_ROOM)))

    def compile_perception(self) -> None:
        """Compile the encoder's kernel, or load it from the cache."""
        self._perceive = entry_point(perceive, self._workspace, self.answer)

    def compile_graphs(self) -> None:
        """Compile the kernels that search and grow the graphs, or load them from the cache."""
        learner, vector = self._learner, self.answer
        vote = v.vote_nearby if learner is self.live else v.vote_by_walks
        self._vote = entry_point(vote, self._workspace, *[learner.pinned] * 2, vector, 0, 0)
        self._absorb = entry_point(
            v.absorb,
            learner.graph,
            self._learner_search,
            self._rules,
            learner.partners,
            *[vector] * 3,
        )

    def judge(self, track: Array, restarts: int, deadline_ns: int) -> None:
        """Answer the track's last query into `answer`."""
        space = self._workspace
        self._perceive(space, track)
        self._vote(space, self.trained.pinned, self.live.pinned, track, restarts, deadline_ns)

    def judge_rows(self, queries: Array, first: int, restarts: int, out: Array) -> None:
        """Answer `queries` from `first` on into `out`. Threads may do this side by side."""
        graphs = self.trained.pinned, self.live.pinned
        workspace = self._new_workspace(self._workspace.value.guide)
        answer_rows(workspace, *graphs, new_track(), restarts, queries, first, out)

    def learn(self, lesson: Array) -> None:
        """Answer the lesson's state, and learn from the difference."""
        learner, rules = self._learner, self._rules
        self.judge(lesson, rules.restarts, NO_DEADLINE)
        while True:
            node = self._absorb(
                learner.graph, self._learner_search, rules, learner.partners, self.dials,
                self.answer, lesson,
            )  # fmt: skip
            if node != NO_ROOM:
                break
            learner.grow()
        if node >= 0:
            self._learned_cases.reserve(node - rules.protected + 1)
            case = self._learned_cases.array[node - rules.protected]
            case[:EXACT], case[EXACT:] = lesson[:EXACT], lesson[ACTION:]

    def nearest_cases(self, count: int) -> list[tuple[float, bool, list[float]]]:
        """Distance, whether it was learned online, and the case, for the last answer's
        neighbours.
        """
        found, space = [], self._workspace.value
        for store, search in ((self.trained, space.in_trained), (self.live, space.in_live)):
            for node, gap in pool_entries(search):
                place = node - self._rules.protected
                learned = bool(store is self._learner and place >= 0)
                case = self._learned_cases.array[place] if learned else self.trained_cases[node]
                found.append(
                    (gap**0.5 if self._config.metric == "l2" else gap, learned, case.tolist())
                )
        return sorted(found, key=lambda entry: entry[0])[:count]

    def finish_training(self, nodes: Array, cases: Array) -> None:
        """Take each inserted row's node and case, and keep those nodes from being displaced."""
        added = len(self.trained) - len(self.trained_cases)
        self.trained_cases = np.pad(self.trained_cases, ((0, added), (0, 0)))
        self.trained_cases[nodes[nodes >= 0]] = cases[nodes >= 0]  # equal rows may share a node
        self.trained.compact()
        self._adopt_trained()

    def export(self) -> dict[str, Array]:
        """The encoder and the trained graph, without any lessons."""
        graph = self.trained.export(len(self.trained_cases))
        return {**self.encoder._asdict(), **graph, "cases": self.trained_cases}

    @classmethod
    def restore(
        cls, config: Config, arrays: Mapping[str, Array], physics: Array, seed: int
    ) -> "Expert":
        """The inverse of `export`. Raises `ValueError` for arrays that do not fit together."""
        expert = cls(config, checked_encoder(arrays), physics, seed)
        expert.trained.restore(arrays)
        expert.trained_cases = cases = arrays["cases"].astype(np.float32, copy=False)
        if cases.shape != (len(expert.trained), CASE_SIZE) or not all(
            np.isin(labels, range(len(ACTIONS))).all()
            for labels in (arrays["labels"], cases[:, EXACT])
        ):
            raise ValueError("the cases do not fit the graph")
        expert._adopt_trained()
        return expert


def _new_graph(config: Config, seed: int, *, live: bool) -> GraphStore:
    rules = Rules(
        config.train_restarts, _CLASS_EPSILON, max(config.links, 2) if live else config.links, live,
        config.max_degree or UNBOUNDED, UNBOUNDED, 0,
    )  # fmt: skip
    size, squared = KEY_SIZES[config.features], config.metric == "l2"
    return GraphStore(size, 1, rules, squared=squared, seed=seed, pool=v.POOL)
