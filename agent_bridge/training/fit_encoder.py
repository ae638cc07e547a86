"""Fitting an encoder: network, then trees, then the key that the graphs search."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from agent_bridge.model.encoder import Blend, Encoder
from agent_bridge.model.network import INPUTS, Layer, Network
from agent_bridge.model.trees import NO_TREES, Trees
from agent_bridge.training import boosting
from agent_bridge.training.examples import Examples
from agent_bridge.training.fitting import chain, fit_network, layer_values, new_network
from agent_bridge.training.recipes import Recipe
from dribblecast_jit import Array
from logparse.physics.state import ACTIONS, DASH, KICK, TURN

_HIDDEN = (64, 64, 32)
_KICKS = 8
_INFORMED = "scene.reach_known"
_HEADS = {"action": len(ACTIONS), "dash": 2, "turn": 1, "kicks": 3 * _KICKS}
_PARAMETER_WEIGHT = 1.2
_KICK_WEIGHT = 0.8
_HUBER_WIDTH = 0.05
_SURE_LEAD = 8.0
_DOUBT_FACTOR = 30.0
_EASY_SHARE = 0.03
_KEY_FEATURES, _KEY_COMPONENTS = 16, 13
_KEY_SCORE_WEIGHT = 0.15
_KEY_SAMPLE = 20_000


def _loss(values: dict[str, Any], targets: Any) -> Any:
    """Cross-entropy; an absolute loss for dash and turn, so that they give medians; and the energy
    score for the kicks, which spreads them over what he may do. Unknown parameters are skipped.
    """
    actions, parameters = targets
    known, parameters = jnp.isfinite(parameters), jnp.nan_to_num(parameters)
    dash = optax.huber_loss(values["dash"], parameters, delta=_HUBER_WIDTH) * known
    turn = optax.huber_loss(values["turn"], parameters[:, 1:], delta=_HUBER_WIDTH) * known[:, 1:]
    misses = jnp.where(actions == DASH, dash.sum(axis=1), turn[:, 0] * (actions == TURN))

    scores, x, y = values["kicks"].T.reshape(-1, 3, len(actions)).transpose(1, 0, 2)
    chances = jax.nn.softmax(scores, axis=0)

    def size(x: Any, y: Any) -> Any:
        return jnp.sqrt(x * x + y * y + 1e-4)

    apart = (chances * chances[:, None] * size(x - x[:, None], y - y[:, None])).sum(axis=(0, 1))
    energy = (chances * size(x - parameters[:, 0], y - parameters[:, 1])).sum(axis=0) - apart / 2
    return jnp.mean(
        optax.softmax_cross_entropy_with_integer_labels(values["action"], actions)
        + _PARAMETER_WEIGHT * misses / _HUBER_WIDTH
        + _KICK_WEIGHT * energy * ((actions == KICK) & known[:, 0])
    )


def fit_encoder(
    names: Sequence[str],
    examples: Examples,
    recipe: Recipe,
    rng: np.random.Generator,
    tick: Callable[[int], object],
    base: Encoder | None = None,
) -> Encoder:
    """An encoder for the features of `examples`, which have these names.

    With a base, its network is tuned, and new trees correct its own.
    """
    features, actions = examples.features, examples.actions
    if base:
        layers = {name: layer for name, layer in base.network.layers.items() if name != "key"}
        network = base.network._replace(layers=layers)
    else:
        network = new_network(names, features, chain(_HIDDEN, _HEADS), rng)
    targets = actions, examples.parameters
    network = fit_network(network, _loss, features, targets, recipe.schedule, rng, tick)
    earlier = NO_TREES
    if base and recipe.base_share:
        earlier = base.trees._replace(scores=base.trees.scores * np.float32(recipe.base_share))
    trees, gains = _fit_trees(network, examples, recipe, earlier, rng, tick)
    sample = features[rng.integers(len(features), size=_KEY_SAMPLE)]
    network = network._replace(layers={**network.layers, "key": _key(network, sample, gains)})
    shares = recipe.sharpness * recipe.network_share, recipe.sharpness * (1 - recipe.network_share)
    blend = Blend(*shares, _SURE_LEAD, recipe.graph_weight, _KEY_SCORE_WEIGHT)
    return Encoder(network, earlier.followed_by(trees), blend)


def _fit_trees(
    network: Network,
    examples: Examples,
    recipe: Recipe,
    earlier: Trees,
    rng: np.random.Generator,
    tick: Callable[[int], object],
) -> tuple[Trees, Array]:
    """The new trees, and how much each feature helped."""
    features, actions = examples.features, examples.actions
    common = {"num_iterations": recipe.rounds, "seed": int(rng.integers(2**31))}

    def boost(rows: Any, options: dict[str, Any], weights: Array | None = None) -> Any:
        return boosting.boost(
            features[rows], actions[rows], weights, options | common, tick, earlier
        )

    if recipe.sift:
        shares = np.asarray(jax.nn.softmax(layer_values(network, features, "action")))
        doubt = 1 - shares[np.arange(len(actions)), actions]
        chances = np.minimum(_DOUBT_FACTOR * doubt + _EASY_SHARE, 1.0)
        kept = rng.random(len(chances)) < chances
        trees, gains = boost(kept, recipe.boosting, 1 / chances[kept])
    elif recipe.informed and _INFORMED in network.inputs:
        flag = network.inputs.index(_INFORMED)
        unset, gains = boost(features[:, flag] == 0, recipe.boosting)
        trees = boosting.either(flag, unset, boost(features[:, flag] > 0, recipe.informed)[0])
    else:
        trees, gains = boost(slice(None), recipe.boosting)
    return boosting.flatten(trees), gains


def _key(network: Network, sample: Array, gains: Array) -> Layer:
    """The most useful features, the main axes of the last hidden layer, and room for the scores.

    The features keep apart what an unknown team may treat differently; the rest brings together
    what the known one treats alike. Features and axes each get a total variance of 1.
    """
    (last,) = network.layers["action"].sources
    hidden, inputs = layer_values(network, sample, last), len(network.inputs)
    matrix = np.zeros((inputs + hidden.shape[1] + 1, _KEY_FEATURES + _KEY_COMPONENTS + 3), "f4")
    best = np.argsort(-gains, kind="stable")[:_KEY_FEATURES]
    weights = (gains[best] + 1e-9) ** 0.25
    spread = (sample[:, best].std(axis=0) + 0.01) / network.spread[best]
    matrix[best, range(_KEY_FEATURES)] = weights / np.linalg.norm(weights) / spread
    variances, axes = np.linalg.eigh(np.cov(hidden.T))
    matrix[inputs:-1, _KEY_FEATURES:-3] = (
        axes[:, -_KEY_COMPONENTS:] / (variances.sum() + 0.01) ** 0.5
    )
    return Layer((INPUTS, last), matrix)
