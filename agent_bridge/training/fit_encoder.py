"""Fitting an encoder: network, then trees, then the key that the graphs search."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.model import encoder as e
from agent_bridge.model.encoder import Encoder, Layer
from agent_bridge.model.prior import assemble
from agent_bridge.training import network, trees
from agent_bridge.training.examples import Examples
from agent_bridge.training.network import Schedule
from dribblecast_jit import Array

_MANY_ROWS = 75_000
_SURE_LEAD = 8.0
"""A query skips the trees where the network's best score leads by this much."""
_DOUBT_FACTOR = 30.0
_EASY_SHARE = 0.03
_KEY_FEATURES, _KEY_COMPONENTS = 16, 13
_KEY_SCORE_WEIGHT = 0.15
_KEY_SAMPLE = 20_000


class Recipe(NamedTuple):
    """Settings by kind and amount of data, chosen on the training recordings."""

    schedule: Schedule
    rounds: int
    boosting: dict[str, Any]
    network_share: float
    sharpness: float
    """Scales the class scores, so that the probabilities hold on other games."""
    graph_weight: float
    sift: bool = False
    """Give the trees few of the rows that the network is sure of."""

    @property
    def ticks(self) -> int:
        """How many times fitting will report progress."""
        return self.schedule.steps + self.rounds


def _for_views(copies: float, examples: int) -> Recipe:
    boosting = {
        "learning_rate": 0.12, "num_leaves": 48, "feature_fraction": 0.4, "max_bin": 63,
        "lambda_l2": copies, "min_data_in_leaf": int(10 * copies + 20),
    }  # fmt: skip
    return Recipe(Schedule(min(2000, examples // 60), 512, 0.2, 0.3), 80, boosting, 0.5, 0.88, 0.2)


def _for_many_rows(examples: int) -> Recipe:
    boosting = {
        "learning_rate": 0.1, "num_leaves": 100, "feature_fraction": 0.5, "lambda_l2": 5,
        "min_data_in_leaf": 10,
    }  # fmt: skip
    schedule = Schedule(min(5000, 1000 + examples // 100), 1024, 0.0, 0.01)
    return Recipe(schedule, 240, boosting, 0.15, 1.0, 0.35, sift=True)


def _for_few_rows(rows: int, examples: int) -> Recipe:
    copies = examples / rows
    boosting = {
        "learning_rate": 0.06, "num_leaves": 48, "feature_fraction": 0.6,
        "feature_fraction_bynode": 0.5, "lambda_l2": copies,
        "min_data_in_leaf": int(min(12, rows / 300 + 2) * copies),
    }  # fmt: skip
    noise = 0.45 if copies > 4 else 0.2 if copies > 2 else 0.05
    schedule = Schedule(600 + min(2400, examples // 30), 256, noise, min(2 * noise, 0.4))
    sharpness = min(1.0, 0.75 + rows / 100_000)
    return Recipe(
        schedule, 160, boosting, min(0.4 if copies > 4 else 0.3, rows / 14_000), sharpness, 0.1
    )


def choose_recipe(rows: int, examples: int, exact: bool, effort: float) -> Recipe:
    """`rows` counts real transitions, `examples` their copies too."""
    if not exact:
        recipe = _for_views(examples / rows, examples)
    else:
        recipe = _for_many_rows(examples) if rows >= _MANY_ROWS else _for_few_rows(rows, examples)
    return recipe._replace(
        schedule=recipe.schedule._replace(steps=max(50, int(recipe.schedule.steps * effort))),
        rounds=max(8, int(recipe.rounds * effort)),
        boosting={
            **recipe.boosting,
            "learning_rate": min(0.4, recipe.boosting["learning_rate"] / effort),
        },
    )


def fit_encoder(
    examples: Examples, recipe: Recipe, rng: np.random.Generator, tick: Callable[[], object]
) -> Encoder:
    """An encoder for features like those of `examples`."""
    features, actions = examples.features, examples.actions
    matrices = network.fit_network(
        features, actions, examples.parameters, recipe.schedule, rng, tick
    )
    weights = None
    if recipe.sift:
        chances = _chances(matrices, features, actions)
        kept = rng.random(len(chances)) < chances
        features, actions, weights = features[kept], actions[kept], 1 / chances[kept]
    options = {**recipe.boosting, "num_iterations": recipe.rounds, "seed": int(rng.integers(2**31))}
    flat = trees.flatten(trees.fit_booster(features, actions, weights, options, tick))

    layers, source, target = [], 0, e.HIDDEN
    for matrix in matrices[:-1]:
        layers.append(Layer(source, target, matrix, relu=True))
        source, target = target, target + matrix.shape[1]
    # The last hidden layer lies right behind the features and scores: the key reads all three.
    layers[-1] = layers[-1]._replace(target=e.HIDDEN)
    layers.append(Layer(e.HIDDEN, e.OUTPUTS, matrices[-1]))
    sample = examples.features[rng.integers(len(examples.features), size=_KEY_SAMPLE)]
    layers.append(
        Layer(0, e.KEY, _key_matrix(sample, network.forward(matrices, sample)[-2], flat.gains))
    )
    shares = recipe.sharpness * np.array([recipe.network_share, 1 - recipe.network_share])
    settings = np.array([*shares, _SURE_LEAD, recipe.graph_weight, trees.DEPTH])
    return assemble(
        layers, roots=flat.roots, links=flat.links, values=flat.values, settings=settings
    )


def _chances(matrices: list[Array], features: Array, actions: Array) -> Array:
    pieces = np.array_split(features, len(features) // 8192 + 1)
    shares = np.vstack(
        [network.class_probabilities(network.forward(matrices, p)[-1]) for p in pieces]
    )
    doubt = 1 - shares[np.arange(len(actions)), actions]
    return np.asarray(np.minimum(_DOUBT_FACTOR * doubt + _EASY_SHARE, 1.0))


def _key_matrix(features: Array, hidden: Array, gains: Array) -> Array:
    """The most useful features, the main axes of the last hidden layer, and the class scores.

    The features keep apart what an unknown team may treat differently; the rest brings together
    what the known one treats alike. Features and axes each get a total variance of 1.
    """
    matrix = np.zeros((e.HIDDEN + hidden.shape[1] + 1, _KEY_FEATURES + _KEY_COMPONENTS + 3))
    best = np.argsort(-gains, kind="stable")[:_KEY_FEATURES]
    weights = (gains[best] + 1e-9) ** 0.25
    spread = features[:, best].std(axis=0) + 0.01
    matrix[best, range(_KEY_FEATURES)] = weights / np.linalg.norm(weights) / spread
    variances, axes = np.linalg.eigh(np.cov(hidden.T))
    matrix[e.HIDDEN : -1, _KEY_FEATURES:-3] = (
        axes[:, -_KEY_COMPONENTS:] / (variances.sum() + 0.01) ** 0.5
    )
    matrix[e.SCORES : e.SCORES + 3, -3:] = _KEY_SCORE_WEIGHT * np.eye(3)
    return matrix
