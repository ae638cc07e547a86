"""A forecaster at work: it answers tracks, and remembers the sequels that it is given."""

import functools
from typing import Any

import numpy as np

from agent_bridge.config import MAX_RESTARTS
from agent_bridge.errors import DribblecastError
from agent_bridge.model.forecast.forecaster import Forecaster, new_graph
from agent_bridge.model.forecast.paths import MAX_HORIZON, PATH_SIZE
from agent_bridge.model.forecast.reading import KEY_SIZE, SCENE, describe_scenes, new_reader
from agent_bridge.model.forecast.recall import POOL, Candidates, Recall, make_node
from agent_bridge.model.forecast.reduction import MAX_SCENARIOS, Groups
from agent_bridge.model.forecast.scenarios import OUTLOOK, look_ahead
from agent_bridge.model.forecast.sequels import Chronicle
from agent_bridge.model.records import LESSON, TRACK, blank
from bg_core.search import NO_DEADLINE, new_search
from dribblecast_jit import Array, entry_point
from logparse.physics.kicks import KINDS

DEFAULT_SCENARIOS = 8
DEFAULT_RESTARTS = 2
_FINISH_NS, _NS_A_PLACE = 40_000, 200
"""What is kept back from a deadline: to group the paths, and to hand over each place."""
_LARGEST_HALF = 6e4
_BLANK_SCENE = bytes(SCENE.itemsize)


class Foresight:
    """It holds up to `capacity` learned sequels. It is not thread-safe."""

    def __init__(self, forecaster: Forecaster, capacity: int) -> None:
        self.forecaster = forecaster
        self.live = new_graph(max(capacity, 1))
        self._reader = new_reader(forecaster.networks, forecaster.runners, forecaster.physics)
        self._search = new_search(self.live.width, MAX_RESTARTS, POOL)
        self._candidates, self._groups = Candidates.allocate(), Groups.allocate()
        self._scene_bytes, self._outlook = bytearray(_BLANK_SCENE), np.zeros(1, OUTLOOK)
        self._scene = np.frombuffer(self._scene_bytes, SCENE)
        self._chances, self._kinds, self._places, self._release = (
            self._outlook[name].squeeze(0) for name in ("chances", "kinds", "places", "release")
        )
        self._recall = Recall(
            forecaster.trained.graph, self.live.graph, forecaster.guide, self._search
        )

    @functools.cached_property
    def _describe(self) -> Any:
        return entry_point(describe_scenes, np.empty(1, TRACK), self._reader.physics, self._scene)

    @functools.cached_property
    def _look_ahead(self) -> Any:
        memory = self._reader, self._recall, self._candidates, self._groups
        return entry_point(
            look_ahead, *memory, np.empty(1, TRACK), self._scene, 0, 0, 0, 0, self._outlook
        )

    @functools.cached_property
    def _make_node(self) -> Any:
        vector = np.empty(1, np.float32)
        return entry_point(
            make_node, self._reader, self._candidates, self._scene, blank(LESSON), vector, vector
        )

    def warm_up(self) -> None:
        """Compile the kernels, or load them from the cache."""
        _ = self._describe, self._look_ahead, self._make_node
        Chronicle().note(blank(TRACK), self._reader.physics)
        new_graph().insert(np.zeros((1, KEY_SIZE)), np.zeros((1, PATH_SIZE)))

    @property
    def restarts(self) -> int:
        """The r_a that the last forecast reached for its likeliest option."""
        return int(self._outlook["restarts"][0])

    def _read(self, track: Array) -> None:
        self._scene_bytes[:] = _BLANK_SCENE
        self._describe(track, self._reader.physics, self._scene)

    def forecast(
        self,
        track: Array,
        horizon: int,
        count: int | None = None,
        restarts: int = 0,
        deadline_ns: int = NO_DEADLINE,
    ) -> dict[str, Any]:
        """The reply's `scenarios`, `release` and `receivers` for an array of one `TRACK`."""
        count = DEFAULT_SCENARIOS if count is None else count
        for name, value, most in (
            ("horizon", horizon, MAX_HORIZON),
            ("scenarios", count, MAX_SCENARIOS),
        ):
            if not isinstance(value, int | np.integer) or not 1 <= value <= most:
                raise DribblecastError(f"{name} must be a whole number from 1 to {most}")
        self._read(track)
        made = self._look_ahead(
            self._reader, self._recall, self._candidates, self._groups, track, self._scene, horizon,
            count, restarts or DEFAULT_RESTARTS,
            deadline_ns - _FINISH_NS - 2 * _NS_A_PLACE * int(horizon) * int(count), self._outlook,
        )  # fmt: skip
        described = (
            self._chances.tolist(),
            self._kinds.tolist(),
            self._places[:made, :, :horizon].tolist(),
        )
        return {
            "scenarios": [
                {"p": chance, "kind": KINDS[kind], "ball": ball, "player": player}
                for chance, kind, (ball, player) in zip(*described, strict=False)
            ],
            "release": self._release.item(),
            "receivers": [chance for chance in self._reader.receivers.tolist() if chance],
        }

    def nodes_for(self, sequels: Array) -> tuple[Array, Array]:
        """The keys and labels under which sequels are stored, as precise as a file holds them."""
        sequels = np.require(sequels, LESSON, ("C", "W"))
        keys, labels = (np.empty((len(sequels), size), "f4") for size in (KEY_SIZE, PATH_SIZE))
        for row in range(len(sequels)):
            sequel = sequels[row : row + 1]
            self._read(sequel["track"])
            self._make_node(
                self._reader, self._candidates, self._scene, sequel, keys[row], labels[row]
            )
        sound = (np.abs(np.hstack([keys, labels])) < _LARGEST_HALF).all(axis=1)
        return keys[sound].astype(np.float16), labels[sound].astype(np.float16)

    def learn(self, sequels: Array) -> None:
        """Learn lessons that are sequels."""
        if len(sequels):
            self.live.insert(*self.nodes_for(sequels))
            self._recall = self._recall._replace(live=self.live.graph)
