"""Encoders that need no fitting: the answer of an untrained model, and the paper's scaling."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agent_bridge.model.encoder import Encoder
from agent_bridge.model.features import RAW_NAMES
from agent_bridge.model.network import INPUTS, Layer, Network
from dribblecast_jit import Array

USUAL_PARAMETERS = {"kicks": [0.0, 0.6, 0.0], "dash": [1.0, 0.0], "turn": [0.0]}
_STATE_LIMITS = np.array([52.5, 34.0, 52.5, 34.0, 0.42, 0.42, 2.8, 2.8, 180.0])
_KEY_SIZE = 32

# Rounded from the weights that training on the helios drills gives these features.
_KEY_WEIGHTS = {
    "geometry.in_reach": 1.5, "geometry.reach_soft": 1.0, "geometry.ball_x": 0.5,
    "chase.turn_excess": 1.0, "chase.lead": 1.0, "chase.front_step": 0.08,
    "chase.abs_path_bearing": 0.6, "geometry.coast_distance": 1.0, "geometry.next_goal_angle": 0.3,
    "geometry.coast_reach": 0.4, "chase.abs_offset_4": 0.6, "geometry.outward_speed": 0.8,
    "geometry.player_speed": 1.2, "geometry.ball_speed": 0.5, "chase.dash_distance_1": 0.8,
    "geometry.abs_bearing": 0.2, "geometry.abs_pvy": 0.5,
}  # fmt: skip


def _constants(values: Mapping[str, Sequence[float]]) -> dict[str, Layer]:
    return {name: Layer((), np.array([row], np.float32)) for name, row in values.items()}


def rule_encoder() -> Encoder:
    """Kick if the ball is in reach; else dash, or turn if the ball's path lies far to one side."""
    names = [*_KEY_WEIGHTS, "chase.meet_bearing"]

    def linear(bias: Sequence[float], weights: Mapping[str, Any]) -> Layer:
        rows = [weights.get(name, np.zeros(len(bias))) for name in names]
        return Layer((INPUTS,), np.array([*rows, bias], np.float32))

    scores = {"geometry.in_reach": [4.5, -1.5, -1.0], "chase.turn_excess": [0.0, 0.0, 1.0]}
    axes = zip(_KEY_WEIGHTS.items(), np.eye(_KEY_SIZE), strict=False)
    layers = {
        "action": linear([-3.0, 1.5, -0.5], scores),
        "turn": linear([0.0], {"chase.meet_bearing": [2.0 / np.pi]}),
        "key": linear([0.0] * _KEY_SIZE, {name: weight * axis for (name, weight), axis in axes}),
    }
    return Encoder(Network.plain(names, _constants(USUAL_PARAMETERS) | layers))


def scaling_encoder(
    states: Array | None = None, parameters: Mapping[str, Sequence[float]] = USUAL_PARAMETERS
) -> Encoder:
    """Scale each of the nine numbers to its range in `states`, or else to its range in play."""
    states = np.array([-_STATE_LIMITS, _STATE_LIMITS]) if states is None else states
    scale = 1.0 / np.where(np.ptp(states, axis=0) > 0, np.ptp(states, axis=0), 1.0)
    key = Layer((INPUTS,), np.vstack([np.diag(scale), -states.min(axis=0) * scale]).astype("f4"))
    heads = _constants({"action": np.log([0.2, 0.7, 0.1]).tolist(), **parameters})
    return Encoder(Network.plain(RAW_NAMES, {**heads, "key": key}))
