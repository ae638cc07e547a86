"""An expert at work: it answers tracks, and remembers the lessons that it is given."""

from collections import defaultdict, deque
from typing import Any

import numpy as np

from agent_bridge.config import MAX_RESTARTS, Config
from agent_bridge.model import vote as v
from agent_bridge.model.expert import POOL, Expert, new_graph
from agent_bridge.model.records import ANSWER, CASE, LESSON, TRACK
from bg_core.insert import NEW_NODE, NO_ROOM
from bg_core.search import NO_DEADLINE, new_search, pool_entries
from bg_core.votes import INVERSE_DISTANCE, MAJORITY
from dribblecast_jit import Array, entry_point

_VOTES = {"nearby": v.NEARBY, "majority": MAJORITY, "distance": INVERSE_DISTANCE}
_BANDWIDTHS = {("body", "l1"): 2.0, ("body", "l2"): 0.5, ("raw", "l1"): 0.4, ("raw", "l2"): 0.2}
_FIRST_LIVE_WEIGHT = 0.25
_COMPILED: dict[str, tuple[Any, Any]] = {}


class Memory:
    """With the "nearby" vote, lessons go into a live graph of their own, where a large trained
    graph cannot drown them out. With the paper's votes they join a copy of the trained graph.
    """

    def __init__(self, expert: Expert, config: Config, physics: Array, seed: int) -> None:
        self.expert, self._config, self._physics = expert, config, physics
        size, self._nearby = expert.encoder.key_size, config.vote == "nearby"
        self.live = new_graph(config, size, seed, keep_all=True, label_size=3)
        self.trained = expert.trained
        if not self._nearby:
            self.trained = new_graph(config, size, seed)
            self.trained.restore(expert.trained.export())
            self.trained.make_room(config.capacity)
        self.voter = np.ones(1, v.VOTER)
        self.voter["vote"], self.voter["settle"] = _VOTES[config.vote], config.settle
        self.voter["most_restarts"] = config.restarts
        self.voter["bandwidth"] = _BANDWIDTHS[config.features, config.metric]
        self.voter["weights"] = 1.0, expert.encoder.blend.graph_weight, _FIRST_LIVE_WEIGHT
        self._ballot, self._answers = self._new_ballot(self.voter), np.zeros(1, ANSWER)
        self.answer = self._answers.view(np.float64).data
        """The last answer, as a row of numbers."""
        self._learner = self.live if self._nearby else self.trained
        self._search = self._ballot.in_live if self._nearby else self._ballot.in_trained
        self._learned: dict[int, bytes] = {}
        self._places: defaultdict[str, deque[int]] = defaultdict(deque)
        self._answer, self._store = _COMPILED.get(config.vote, (None, None))

    def _new_ballot(self, voter: Array) -> v.Ballot:
        bound = self.expert.encoder.bind(self._physics)
        in_trained, in_live = (new_search(self.live.width, MAX_RESTARTS, POOL) for _ in range(2))
        searches = in_trained, in_live._replace(query=in_trained.query)
        return v.Ballot(bound, voter, self.expert.guide, *searches)

    def warm_up(self) -> None:
        """Compile the kernels, or load them from the cache."""
        if self._config.vote not in _COMPILED:
            track, graph, learner = np.empty(1, TRACK), self.live.graph, self._learner
            answer = v.answer_tracks if self._nearby else v.answer_tracks_as_paper
            _COMPILED[self._config.vote] = (
                entry_point(answer, self._ballot, graph, graph, track, 0, 0, self._answers),
                entry_point(
                    v.store_lesson, self._ballot, graph, self._search, learner.rules,
                    learner.partners, np.empty(1, LESSON), 0,
                ),
            )  # fmt: skip
        self._answer, self._store = _COMPILED[self._config.vote]

    def judge(self, track: Array, restarts: int, deadline_ns: int) -> None:
        """Answer an array of one track into `answer`."""
        if self._answer is None:
            self.warm_up()
        trained, live = self.trained.graph, self.live.graph
        self._answer(self._ballot, trained, live, track, restarts, deadline_ns, self._answers)

    def judge_many(self, tracks: Array, restarts: int, out: Array) -> None:
        """Answer contiguous tracks into an array of `ANSWER`. Threads may do this side by side."""
        self.warm_up()
        ballot, graphs = self._new_ballot(self.voter.copy()), (self.trained.graph, self.live.graph)
        self._answer(ballot, *graphs, tracks, restarts, NO_DEADLINE, out)

    def learn(self, lesson: Array, group: str | None) -> None:
        """Answer the track of an array of one lesson, and learn from the difference.

        Each group has the whole capacity for itself. A lesson without one never gives way.
        """
        learner, places = self._learner, self._places[group] if group else deque()
        place = places[0] if len(places) >= self._config.capacity else NEW_NODE
        self.judge(lesson["track"], learner.rules.restarts, NO_DEADLINE)
        while True:
            arguments = learner.graph, self._search, learner.rules, learner.partners
            if (node := self._store(self._ballot, *arguments, lesson, place)) != NO_ROOM:
                break
            learner.grow()
        if node == place:
            places.rotate(-1)
        elif node >= 0 and node not in self._learned:
            places.append(node)
        if node >= 0:
            self._learned[node] = _case_of(lesson)

    def nearest_cases(self, count: int) -> list[tuple[float, bool, Any]]:
        """For the last answer's neighbours: distance, whether it was learned online, and `CASE`."""
        found = []
        for search in (self._ballot.in_trained, self._ballot.in_live):
            for node, gap in pool_entries(search):
                learned = search is self._search and node in self._learned
                case = np.frombuffer(self._learned[node], CASE) if learned else self.expert.cases
                distance = gap**0.5 if self._config.metric == "l2" else gap
                found.append((distance, learned, case[0 if learned else node]))
        return sorted(found, key=lambda entry: entry[0])[:count]


def _case_of(lesson: Array) -> bytes:
    one = lesson[0]
    state = one["track"]["query"]["state"]
    return np.array((state, one["action"], one["power"], one["angle"]), CASE).tobytes()
