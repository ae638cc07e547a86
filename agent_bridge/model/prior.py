"""Encoders that need no fitting: the answer of an untrained model, and the paper's scaling."""

import numpy as np

from agent_bridge.model import encoder as e
from agent_bridge.model.encoder import Encoder, Layer
from agent_bridge.model.features import GEOMETRY
from dribblecast_jit import Array
from logparse.physics.state import DASH, KICK, TURN

_STATE_LIMITS = np.array([52.5, 34.0, 52.5, 34.0, 0.42, 0.42, 2.8, 2.8, 180.0])
_USUAL_PARAMETERS = np.array([[0.6, 0.0], [1.0, 0.0], [0.0, 0.0]])

# Rounded from the weights that training on the helios drills gives these features.
_KEY_WEIGHTS = {
    "in_reach": 1.5, "reach_soft": 1.0, "ball_x": 0.5, "turn_excess": 1.0, "lead": 1.0,
    "front_step": 0.08, "abs_path_bearing": 0.6, "coast_distance": 1.0, "next_goal_angle": 0.3,
    "coast_reach": 0.4, "abs_offset_4": 0.6, "outward_speed": 0.8, "player_speed": 1.2,
    "ball_speed": 0.5, "dash_distance_1": 0.8, "abs_bearing": 0.2, "abs_pvy": 0.5,
}  # fmt: skip


def assemble(layers: list[Layer], **trees: Array) -> Encoder:
    """An encoder from its layers, the key's last. Without trees, the network alone scores."""
    tiles, weights = e.pack_layers(layers)
    none = {
        "roots": np.empty(0, np.uint32), "links": np.empty(0, np.uint32),
        "values": np.empty(0, np.float32), "settings": np.array([1.0, 0.0, 0.0, 1.0, 0.0]),
    }  # fmt: skip
    return e.checked_encoder({"tiles": tiles, "weights": weights, **none, **trees})


def _outputs(inputs: int, scores: Array, parameters: Array) -> Array:
    matrix = np.zeros((inputs + 1, 9))
    matrix[-1] = [*scores, *parameters.ravel()]
    return matrix


def rule_encoder() -> Encoder:
    """Kick if the ball is in reach; else dash, or turn if the ball's path lies far to one side."""
    size = len(GEOMETRY)
    outputs = _outputs(size, np.array([-3.0, 1.5, -0.5]), _USUAL_PARAMETERS)
    outputs[GEOMETRY.index("in_reach"), [KICK, DASH, TURN]] = 4.5, -1.5, -1.0
    outputs[GEOMETRY.index("turn_excess"), TURN] = 1.0
    outputs[GEOMETRY.index("meet_bearing"), 4 + 2 * TURN] = 2.0 / np.pi
    key = np.zeros((size + 1, len(_KEY_WEIGHTS)))
    for column, (name, weight) in enumerate(_KEY_WEIGHTS.items()):
        key[GEOMETRY.index(name), column] = weight
    return assemble([Layer(0, e.OUTPUTS, outputs), Layer(0, e.KEY, key)])


def scaling_encoder(states: Array | None = None, parameters: Array = _USUAL_PARAMETERS) -> Encoder:
    """Scale each of the nine numbers to its range in `states`, or else to its range in play."""
    states = np.array([-_STATE_LIMITS, _STATE_LIMITS]) if states is None else states
    scale = 1.0 / np.where(np.ptp(states, axis=0) > 0, np.ptp(states, axis=0), 1.0)
    key = np.vstack([np.diag(scale), -states.min(axis=0) * scale])
    outputs = _outputs(0, np.log([0.2, 0.7, 0.1]), parameters)
    return assemble([Layer(0, e.OUTPUTS, outputs), Layer(0, e.KEY, key)])
