"""Fitting the network that scores each team-mate as the receiver of a pass."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
import optax

from agent_bridge.model.forecast.passes import OPTION_NAMES
from agent_bridge.model.forecast.paths import OWN
from agent_bridge.model.forecast.reading import HEADS
from agent_bridge.model.network import Layer, Network
from agent_bridge.training.fitting import Schedule, chain, fit_network, layer_values, new_network
from agent_bridge.training.forecast.examples import Examples
from dribblecast_jit import Array

GIVEN = OPTION_NAMES.index("mate.given")
_LAYERS = (64, 32)
_COPIES = 3
_VIEW_WEIGHT = 0.15
_WEIGHTS_BY_WAIT = np.array([0.08, 1.0, 0.55, 0.55, 0.15])
"""For a pass that is under way, played now, in one cycle, in two, and later."""
_ABSENT = -1e4
_PIECE = 4096


def _loss(values: dict[str, Any], targets: Any) -> Any:
    given, receiver = targets
    scores = jnp.where(given, values["score"][..., 0], _ABSENT)
    return optax.softmax_cross_entropy_with_integer_labels(scores, receiver).mean()


def _inputs_of(network: Network, options: Array) -> Array:
    return options.take([OPTION_NAMES.index(name) for name in network.inputs], axis=-1)


def fit_receivers(
    examples: Examples, base: Network | None, schedule: Schedule, rng: np.random.Generator,
    tick: Callable[[int], object],
) -> Network:  # fmt: skip
    """Go on from `base`, or start afresh. Without any pass, all team-mates are alike."""
    passes = np.flatnonzero(examples.taken != OWN)
    if not len(passes):
        return base or Network.plain((), {"score": Layer((), np.zeros((1, 1), np.float32))})
    if base is None:
        mates = examples.options[passes[:: len(passes) // 10_000 + 1]]
        base = new_network(
            OPTION_NAMES, mates[mates[..., GIVEN] > 0], chain(_LAYERS, HEADS["receiver"]), rng
        )
    wait = np.clip(examples.release_in[passes], -1, 3).astype(int)
    weights = _WEIGHTS_BY_WAIT[wait + 1] * np.where(examples.exact[passes], 1.0, _VIEW_WEIGHT)
    # Each is repeated by its weight, so that an even draw from them is a weighted one.
    drawn = np.repeat(passes, (weights * _COPIES + rng.random(len(passes))).astype(int))
    options = examples.options[drawn if len(drawn) else (drawn := passes)]
    targets = options[..., GIVEN] > 0, examples.taken[drawn]
    return fit_network(base, _loss, _inputs_of(base, options), targets, schedule, rng, tick)


def receiver_chances(network: Network, options: Array) -> Array:
    """(examples, 11): the chance of each team-mate, given a pass; all zero where there is none."""
    chances = np.zeros(options.shape[:2], np.float32)
    for first in range(0, len(options), _PIECE):
        piece = options[first : first + _PIECE]
        given = piece[..., GIVEN] > 0
        scores = np.full(given.shape, _ABSENT, np.float32)
        scores[given] = layer_values(
            network, _inputs_of(network, piece[given]).astype("f4"), "score"
        )[:, 0]
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        chances[first : first + _PIECE] = given * odds / odds.sum(axis=1, keepdims=True)
    return chances
