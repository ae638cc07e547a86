"""Fitting the dribbler's next command to recorded contests."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from agent_bridge.model.advice import features, rules
from agent_bridge.model.advice.adviser import HEAD
from agent_bridge.model.advice.dribbler import (
    COMPONENT_ACTIONS,
    COMPONENTS,
    LEAST_SPREAD,
    MIXTURE_SIZE,
    effect_of,
)
from agent_bridge.model.network import Network
from agent_bridge.training.advice.imagination import features_of
from agent_bridge.training.advice.jit import kernel
from agent_bridge.training.fitting import Schedule, chain, fit_network, layer_values, new_network
from dribblecast_jit import Array
from logparse import Dataset
from logparse.physics.forward import ball_distance
from logparse.physics.parameters import Physics
from logparse.physics.state import KICK, TURN

_HIDDEN = (192, 192, 192)
_READ = [
    name
    for name in features.NAMES
    if name not in ("dash_rate", "decay", "inertia", "reach", "viewed", "supported")
]
"""The recordings do not vary these, or do not tell them."""
_IN_REACH_WEIGHT = 2
"""Rows with the ball in his reach are drawn this much oftener: his choices there decide duels."""


class Commands(NamedTuple):
    """Recorded contests, and the dribbler's command in each."""

    contests: Array
    actions: Array
    effects: Array
    kickable: Array

    def take(self, rows: Any) -> "Commands":
        """Those picked by a slice, mask or index array."""
        return Commands(*(column[rows] for column in self))

    def mixtures(self) -> Array:
        """Mixtures that are certain of each recorded command."""
        parts = np.full((len(self.actions), 5, COMPONENTS), -50.0, np.float32)
        parts[:, 0][self.actions[:, None] == COMPONENT_ACTIONS] = 0.0
        parts[:, 1:3] = self.effects[:, :, None]
        return parts.reshape(-1, MIXTURE_SIZE)


@kernel
def _effects(
    contests: Array, actions: Array, parameters: Array, physics: Physics, out: Array
) -> None:
    for i in range(len(contests)):
        power = 0.0 if actions[i] == TURN else parameters[i, 0]
        out[i, 0], out[i, 1] = effect_of(contests[i], actions[i], power, parameters[i, 1], physics)
        out[i, 2] = ball_distance(contests[i]) <= contests[i, rules.HIS_REACH]


def commands_in(dataset: Dataset, physics: Physics) -> Commands:
    """The rows that tell both the nearest defender's state and the command's parameters."""
    contests = rules.make_contests(dataset.states, dataset.nearest_defender)
    reach = dataset["reach"]
    contests[:, rules.HIS_REACH] = np.where(np.isnan(reach), contests[:, rules.HIS_REACH], reach)
    contests[:, rules.SUPPORTED] = ~np.isnan(dataset["opponents"][:, :, 0]).all(axis=1)
    actions, found = dataset.actions, np.empty((len(dataset), 3), np.float32)
    _effects(contests, actions, dataset.parameters, physics, found)
    known = np.isfinite(contests).all(axis=1) & np.isfinite(found).all(axis=1)
    kickable = found[:, 2] > 0
    rows = Commands(contests, actions, found[:, :2], kickable)
    return rows.take(known & (kickable | (actions != KICK)))


def _surprise(values: dict[str, Any], targets: Any) -> Any:
    """The mean negative log-likelihood, but for a constant."""
    actions, effects, kickable = targets
    parts = values[HEAD].reshape(-1, 5, COMPONENTS)
    possible = kickable[:, None] | (COMPONENT_ACTIONS != KICK)
    logits = jax.nn.log_softmax(jnp.where(possible, parts[:, 0], -1e4))
    spreads = LEAST_SPREAD + jnp.exp(jnp.minimum(parts[:, 3:], 1.0))
    misses = (effects[:, :, None] - parts[:, 1:3]) / spreads
    fits = logits - (misses**2 / 2 + jnp.log(spreads)).sum(axis=1)
    own = actions[:, None] == COMPONENT_ACTIONS
    return -jax.nn.logsumexp(jnp.where(own, fits, -1e9), axis=1).mean()


def _inputs(network_inputs: Any, contests: Array, physics: Physics) -> Array:
    return features_of(contests, physics)[:, [features.NAMES.index(n) for n in network_inputs]]


def mixtures_of(network: Network, contests: Array, physics: Physics) -> Array:
    """The network's mixture for each contest."""
    return layer_values(network, _inputs(network.inputs, contests, physics), HEAD)


def surprise(network: Network, rows: Commands, physics: Physics) -> float:
    """How badly the network foresees these commands, in nats a row."""
    return float(jax.jit(_surprise)({HEAD: mixtures_of(network, rows.contests, physics)}, rows[1:]))


def new_dribbler(rows: Commands, physics: Physics, rng: np.random.Generator) -> Network:
    """An untrained network whose components start at effects that were recorded."""
    inputs = _inputs(_READ, rows.contests, physics)
    network = new_network(_READ, inputs, chain(_HIDDEN, {HEAD: MIXTURE_SIZE}), rng)
    # A duel never varies some features, and a match must not then look absurd.
    network = network._replace(spread=np.maximum(network.spread, 0.1))
    bias = network.layers[HEAD].matrix[-1].reshape(5, COMPONENTS)
    bias[3:] = -1.0
    for component, action in enumerate(COMPONENT_ACTIONS):
        if len(effects := rows.effects[rows.actions == action]):
            bias[1:3, component] = rng.choice(effects)
    return network


def fit_dribbler(
    network: Network, rows: Commands, schedule: Schedule, physics: Physics, rng: np.random.Generator
) -> Network:
    """Go on from a new or a fitted network."""
    counts = np.where(rows.kickable, _IN_REACH_WEIGHT, 1)
    rows = rows.take(np.repeat(np.arange(len(counts)), counts))
    inputs = _inputs(network.inputs, rows.contests, physics)
    return fit_network(network, _surprise, inputs, rows[1:], schedule, rng)
