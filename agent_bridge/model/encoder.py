"""The encoder: from a track to the actions' scores, their parameters, and a key to search for.

A small network gives all three. Boosted trees score the actions too, unless it is all but certain.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.model.features import FEATURES, NAMES, describe
from agent_bridge.model.features.blocks import body_frame
from agent_bridge.model.network import Network, Runner, run
from agent_bridge.model.parts import prefixed, within
from agent_bridge.model.records import ANSWER, Record, record
from agent_bridge.model.tracking import is_dribbling
from agent_bridge.model.trees import ABREAST, NO_TREES, Trees, score_trees
from bg_core.simd import copy_into
from dribblecast_jit import Array, helper
from logparse.physics.parameters import PHYSICS
from logparse.physics.state import ACTIONS, DASH, KICK, TURN

POWER_UNIT, ANGLE_UNIT, STEP_UNIT = 100.0, 180.0, 1.5
"""What a 1 from the network stands for: a power, degrees, and the metres of the ball's step."""
MAX_KICKS = 16
_SCORE_FLOOR = -7.0


class Heads(NamedTuple):
    """The layers that every encoder's network has, under these names."""

    action: Array
    """The scores of kick, dash and turn."""
    dash: Array
    """Its power and direction."""
    turn: Array
    """Its moment."""
    kicks: Array
    """For each kick that he may make: its score, and the ball's step in his body frame.

    The step is what a kicker chooses; power and direction follow from it by physics.
    """
    key: Array
    """What the graphs search for."""


class Blend(NamedTuple):
    """How an encoder's sources count."""

    network_share: float = 1.0
    tree_share: float = 0.0
    sure_lead: float = 0.0
    """The trees are skipped where the network's best score leads by this much."""
    graph_weight: float = 1.0
    """Of the trained graph's evidence, until learning moves it."""
    key_score_weight: float = 0.0
    """The log-probabilities, times this, are added to the last three numbers of the key."""


ENCODING = record(
    ("features", FEATURES),
    ("cursors", "u4", ABREAST),
    ("physics", record(*PHYSICS.descr)),
    ("blend", record(*((name, "f8") for name in Blend._fields))),
    ("mirrors", "?"),  # whether the network's angles are for the mirrored pitch
    ("frame", "f8", 3),  # the body frame of the network's parameters
    ("prior", "f8", len(ACTIONS)),  # the encoder's probabilities
    ("scores", "f8", len(ACTIONS)),  # their logarithms, floored
    ("answer", ANSWER),
)
"""The settings for one query, and what has been worked out about it so far."""


class BoundEncoder(NamedTuple):
    """An encoder laid out for kernels, with its working memory. Each thread needs its own."""

    runner: Runner
    heads: Heads
    trees: Trees
    encoding: Array


class Encoder:
    """A network with the layers of `Heads`, trees on the same inputs, and their blend."""

    def __init__(
        self, network: Network, trees: Trees = NO_TREES, blend: Blend | None = None
    ) -> None:
        self.network, self.trees, self.blend = network, trees, blend or Blend()
        action, dash, turn, kicks, self.key_size = map(network.size, Heads._fields)
        if (action, dash, turn, kicks % 3) != (3, 2, 1, 0) or not (
            0 < kicks <= 3 * MAX_KICKS and self.key_size >= 3 and np.isfinite(self.blend).all()
        ):
            raise ValueError("the encoder's heads are not of the right sizes")
        self.mirrors = not all(name.startswith("raw.") for name in network.inputs)
        self._runner = network.bind(NAMES)

    def bind(self, physics: Array) -> BoundEncoder:
        """New working memory. The weights are shared."""
        runner, encoding = self._runner.twin(), np.zeros(1, ENCODING)
        encoding["physics"], encoding["blend"], encoding["mirrors"] = (
            physics,
            self.blend,
            self.mirrors,
        )
        values = self.network.values(runner)
        return BoundEncoder(
            runner, Heads(*(values[name] for name in Heads._fields)), self.trees, encoding
        )

    def export(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A description for JSON, and the arrays."""
        network, arrays = self.network.export()
        arrays = prefixed("network", arrays) | prefixed("trees", self.trees.export())
        return {"network": network, "blend": self.blend._asdict()}, arrays

    @classmethod
    def restore(cls, described: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Encoder":
        """The inverse of `export`. Raises `ValueError` for parts that do not fit together."""
        network = Network.restore(described["network"], within("network", arrays))
        trees = Trees.restore(within("trees", arrays), len(network.inputs))
        return cls(network, trees, Blend(**{n: float(v) for n, v in described["blend"].items()}))


@helper
def softmax(first: float, second: float, third: float, out: Array) -> None:
    """Write three probabilities."""
    top = max(first, second, third)
    out[0], out[1], out[2] = math.exp(first - top), math.exp(second - top), math.exp(third - top)
    total = out[0] + out[1] + out[2]
    for k in range(3):
        out[k] /= total


@helper
def encode_features(bound: BoundEncoder, key: Array) -> None:
    """From the features in the encoding, fill in heads and scores, and write the key."""
    encoding, scores = bound.encoding[0], bound.heads.action
    run(bound.runner, encoding.features.values)
    blend = encoding.blend
    kick, dash, turn = float(scores[KICK]), float(scores[DASH]), float(scores[TURN])
    top = max(kick, dash, turn)
    runner_up = kick + dash + turn - top - min(kick, dash, turn)
    if top - runner_up < blend.sure_lead:
        trees = score_trees(bound.trees, bound.runner.activations, encoding.cursors)
        kick = blend.network_share * kick + blend.tree_share * trees[KICK]
        dash = blend.network_share * dash + blend.tree_share * trees[DASH]
        turn = blend.network_share * turn + blend.tree_share * trees[TURN]
    softmax(kick, dash, turn, encoding.prior)
    copy_into(key, bound.heads.key)
    for k in range(3):
        encoding.scores[k] = max(math.log(encoding.prior[k]), _SCORE_FLOOR)
        key[len(bound.heads.key) - 3 + k] += blend.key_score_weight * encoding.scores[k]


@helper
def encode_track(bound: BoundEncoder, track: Record, key: Array) -> None:
    """Describe a track, and encode it."""
    encoding = bound.encoding[0]
    describe(track, encoding.physics, encoding.features)
    cos, sin, side = body_frame(track)
    copy_into(encoding.frame, (cos, sin, side if encoding.mirrors else 1.0))
    encoding.answer.dribbling = is_dribbling(track.query)
    encode_features(bound, key)
