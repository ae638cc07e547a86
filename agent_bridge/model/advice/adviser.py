"""The adviser: its networks as a model file holds them, and the advice that they give."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.model.advice import features, rules
from agent_bridge.model.advice.aim import aim_tackle
from agent_bridge.model.advice.dribbler import MIXTURE_SIZE
from agent_bridge.model.advice.lookahead import Bound, Desk, choose
from agent_bridge.model.advice.motion import DRAWS, MOVES
from agent_bridge.model.advice.reading import read_contest
from agent_bridge.model.advice.rules import DASH_RATE, DX, SUPPORTED
from agent_bridge.model.network import Network
from agent_bridge.model.parts import prefixed, within
from agent_bridge.model.records import TRACK
from bg_core.simd import clock_ns
from dribblecast_jit import Array, entry_point
from logparse.physics.parameters import make_physics
from logparse.physics.state import DASH, PX, PY

HEAD = "head"
"""The name of each network's last layer."""
HEAD_SIZES = {"lone": MIXTURE_SIZE, "supported": MIXTURE_SIZE, "response": len(MOVES)}

_CANDIDATES = 4
_MOST_SAMPLES = 8
_TRUST = 2.0
_SAMPLE_NS = 25_000
"""The time that must be left for each sample: several times what one takes."""
_LEAST_CHANCE = 0.02
_FREEZE_COST = 0.5
"""What the ten frozen cycles after a failed tackle cost, where a won ball is worth 1."""
_FOUL_COST = 0.5


class Adviser(NamedTuple):
    """How the opponent dribbles against a defender, and the best response to that."""

    lone: Network
    """The dribbler's next command when he has no team-mates, as in a duel."""
    supported: Network
    """The same in a match."""
    response: Network
    """The value of each of the defender's moves, as a logit."""

    def export(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A description for JSON, and the arrays."""
        described: dict[str, Any] = {}
        arrays: dict[str, Array] = {}
        for part, network in self._asdict().items():
            described[part], own = network.export()
            arrays |= prefixed(part, own)
        return described, arrays

    @classmethod
    def restore(cls, described: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Adviser":
        """The inverse of `export`. Raises `ValueError` for parts that do not fit together."""
        networks = {}
        for part, size in HEAD_SIZES.items():
            networks[part] = network = Network.restore(described[part], within(part, arrays))
            if HEAD not in network.layers or network.size(HEAD) != size:
                raise ValueError(f"the adviser's network {part} has no head of {size} numbers")
            if unknown := set(network.inputs) - set(features.NAMES):
                raise ValueError(f"the feature {min(unknown)} is unknown to this release")
        return cls(**networks)


class Counsel:
    """An adviser at work, with its own memory: one for each thread. Making one compiles it."""

    def __init__(self, adviser: Adviser, physics: Array | None = None) -> None:
        self._lone, self._supported, self._response = map(_bound, adviser)
        self._physics = (make_physics() if physics is None else physics)[0]
        self._contest = rules.make_contests(np.zeros(DX), np.zeros(DASH_RATE - DX))
        self._desk = Desk(
            np.zeros(len(features.NAMES), np.float32),
            np.zeros((3, rules.CONTEST_SIZE)),
            np.zeros(_CANDIDATES),
            np.zeros(_CANDIDATES, np.int64),
        )
        self._read = entry_point(read_contest, np.empty(1, TRACK), self._contest)
        self._choose = entry_point(choose, *self._arguments(0))
        self._power = float(self._physics["max_dash_power"])

    def _arguments(self, samples: int) -> tuple[Any, ...]:
        contest, draws = self._contest, _draws(_MOST_SAMPLES)
        dribbler = self._supported if contest.item(SUPPORTED) else self._lone
        return contest, dribbler, self._response, draws, samples, _TRUST, self._desk, self._physics

    def advise(self, track: Array, deadline_ns: int) -> dict[str, Any] | None:
        """A reply's `advice`, for an array of one `TRACK`; None if there is none to give."""
        if not self._read(track, self._contest):
            return None
        samples = max(0, min(_MOST_SAMPLES, (deadline_ns - clock_ns()) // _SAMPLE_NS))
        command, angle, value, success, foul = self._choose(*self._arguments(samples))
        chance = success * (1.0 - foul)
        gain = chance - _FREEZE_COST * (1.0 - success) - _FOUL_COST * success * foul
        if chance >= rules.SURE_TACKLE or gain > value:
            query = track[0]["query"]
            rivals = np.vstack([query["opponents"][:, :2], self._contest[[PX, PY]]])
            direction = aim_tackle(self._contest, query["teammates"], rivals, self._physics)
            return {"command": "tackle", "direction": direction, "chance": chance}
        if not value >= _LEAST_CHANCE:
            return None
        if command == DASH:
            return {"command": "dash", "power": self._power, "direction": angle, "chance": value}
        return {"command": "turn", "moment": angle, "chance": value}


def _bound(network: Network) -> Bound:
    runner = network.bind(features.NAMES)
    return Bound(runner, network.values(runner)[HEAD])


@functools.cache
def _draws(samples: int) -> Array:
    """The same for every query, so that advice is repeatable; each column is evenly spread."""
    evenly = np.tile((np.arange(samples) + 0.5) / samples, (DRAWS, 1))
    return np.ascontiguousarray(np.random.default_rng(0).permuted(evenly, axis=1).T)
