"""The best response to the dribbler, by fitted Q-iteration on imagined and recorded steps."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from agent_bridge.model.advice import rules
from agent_bridge.model.advice.adviser import HEAD, Adviser
from agent_bridge.model.advice.dribbler import MIXTURE_SIZE
from agent_bridge.model.advice.features import NAMES
from agent_bridge.model.advice.motion import MOVES
from agent_bridge.model.network import Network
from agent_bridge.training.advice.dribbler import Commands, mixtures_of
from agent_bridge.training.advice.imagination import Branches, branch, features_of, starts, varied
from agent_bridge.training.fitting import (
    Schedule,
    Wiring,
    chain,
    fit_network,
    forward,
    layer_values,
    new_network,
    wiring_of,
)
from dribblecast_jit import Array
from logparse.physics.parameters import Physics

_HIDDEN = (128, 128, 128)
_CONTESTS = 512
_IMAGINED, _REPLAYED = 12, 12
"""Batches of contests in each round."""
_STEPS_A_ROUND, _BATCH = 150, 256
_ROUNDS_KEPT = 3
_EXPLORING = 0.08
_ENDING = 0.025
"""The chance in each cycle that a contest is given up, so that no stalemate fills the data."""
_PLAYING_ON = 0.3
"""The chance that a contest goes on past a sure tackle: a foul may make that the better choice."""
_RANKING_WEIGHT = 20.0


def new_response(physics: Physics, rng: np.random.Generator) -> Network:
    """An untrained network."""
    inputs = features_of(starts(4096, physics, rng), physics)
    return new_network(NAMES, inputs, chain(_HIDDEN, {HEAD: len(MOVES)}), rng)


def _loss(values: dict[str, Any], targets: Any) -> Any:
    """All moves share one draw of the dribbler, so their differences are known best."""
    errors = jax.nn.sigmoid(values[HEAD]) - targets
    ranking = jnp.square(errors - errors.mean(axis=1, keepdims=True))
    level = optax.sigmoid_binary_cross_entropy(values[HEAD], targets)
    return (level + _RANKING_WEIGHT * ranking).mean()


@functools.partial(jax.jit, static_argnums=0)
def _best_values(wiring: Wiring, matrices: Any, centre: Any, spread: Any, inputs: Any) -> Any:
    logits = forward(wiring, matrices, (inputs - centre) / spread)[HEAD]
    return jax.nn.sigmoid(logits.max(axis=-1))


def _try_moves(
    response: Network, contests: Array, mixtures: Array, physics: Physics, rng: np.random.Generator
) -> tuple[Array, Array, Branches]:
    """What the defender sees of each contest, each move's value, and where each move leads."""
    seen, after = branch(contests, mixtures, physics, rng)
    matrices = {name: layer.matrix for name, layer in response.layers.items()}
    later = _best_values(
        wiring_of(response), matrices, response.centre, response.spread,
        after.features.reshape(-1, len(NAMES)),
    )  # fmt: skip
    return seen, after.won + after.kept * np.asarray(later).reshape(after.won.shape), after


def _replay(
    response: Network, recorded: Commands, physics: Physics, rng: np.random.Generator
) -> tuple[Array, Array]:
    """He chose without seeing the defender's move, so his recorded step answers every move."""
    rows = recorded.take(rng.integers(len(recorded.actions), size=_CONTESTS))
    contests = varied(rows.contests, physics, rng)
    return _try_moves(response, contests, rows.mixtures(), physics, rng)[:2]


def _imagine(
    adviser: Adviser, contests: Array, physics: Physics, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Play one cycle of every contest in place. Returns what was seen, and each move's value."""
    count, supported = len(contests), contests[:, rules.SUPPORTED] > 0
    mixtures = np.empty((count, MIXTURE_SIZE), np.float32)
    for rows, dribbler in ((~supported, adviser.lone), (supported, adviser.supported)):
        mixtures[rows] = mixtures_of(dribbler, contests[rows], physics)
    seen, values, after = _try_moves(adviser.response, contests, mixtures, physics, rng)

    moves = layer_values(adviser.response, seen, HEAD).argmax(axis=1)
    moves = np.where(rng.random(count) < _EXPLORING, rng.integers(len(MOVES), size=count), moves)
    chosen = np.arange(count), moves
    contests[:] = after.contests[chosen]
    goes_on = (after.kept[chosen] > 0) | (after.won[chosen] > 0) & (rng.random(count) < _PLAYING_ON)
    over = ~goes_on | (rng.random(count) < _ENDING)
    contests[over] = starts(int(over.sum()), physics, rng)
    return seen, values


def fit_response(
    adviser: Adviser,
    recorded: Commands,
    rounds: int,
    rate: float,
    physics: Physics,
    rng: np.random.Generator,
) -> Adviser:
    """Improve the adviser's response to its dribblers. The learning rate falls from `rate`.

    Imagined steps show where a plan leads. Recorded ones keep it from counting on blunders that
    only the learned dribbler makes.
    """
    contests = starts(_CONTESTS, physics, rng)
    recent: list[tuple[Array, Array]] = []
    for done in range(rounds):
        recent += [_imagine(adviser, contests, physics, rng) for _ in range(_IMAGINED)]
        recent += [_replay(adviser.response, recorded, physics, rng) for _ in range(_REPLAYED)]
        del recent[: -(_IMAGINED + _REPLAYED) * _ROUNDS_KEPT]
        inputs, targets = map(np.concatenate, zip(*recent, strict=True))
        schedule = Schedule(_STEPS_A_ROUND, _BATCH, rate * min(1.0, 1.5 * (1 - done / rounds)))
        response = fit_network(adviser.response, _loss, inputs, targets, schedule, rng)
        adviser = adviser._replace(response=response)
    return adviser
