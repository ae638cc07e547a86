"""Fitting the encoder's network: class scores, and each action's parameters."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agent_bridge.training.optimizer import Soap
from dribblecast_jit import Array
from logparse.physics.state import ACTIONS

HIDDEN_SIZES = (64, 64, 32)
_CLASSES = len(ACTIONS)
_RATE = 6e-3
_WARM_UP_STEPS = 30
_PARAMETER_WEIGHT = 0.3
_HUBER_WIDTH = 0.05
_NOISE_BATCHES = 16


class Schedule(NamedTuple):
    """How long to train, and how hard to regularise."""

    steps: int
    batch: int
    noise: float
    """Added to the standardised inputs."""
    decay: float


def fit_network(
    features: Array,
    actions: Array,
    parameters: Array,
    schedule: Schedule,
    rng: np.random.Generator,
    tick: Callable[[], object],
) -> list[Array]:
    """Weight matrices, biases in their last rows, that take the features as they are.

    Parameters get an absolute loss, so the network answers with their median; NaN is skipped.
    """
    mean, spread = features.mean(axis=0, dtype=np.float64), features.std(axis=0) + 1e-2
    inputs = ((features - mean.astype(np.float32)) / spread).astype(np.float32, copy=False)
    targets = np.full((len(inputs), _CLASSES, 2), np.nan, np.float32)
    targets[np.arange(len(inputs)), actions] = parameters
    targets = np.hstack(
        [np.eye(_CLASSES, dtype=np.float32)[actions], targets.reshape(len(inputs), -1)]
    )

    sizes = (inputs.shape[1], *HIDDEN_SIZES, targets.shape[1])
    layers = [
        np.vstack([rng.normal(0, rows**-0.5, (rows, columns)), np.zeros(columns)], dtype=np.float32)
        for rows, columns in itertools.pairwise(sizes)
    ]
    layers[-1] *= 0.1
    optimizers = [Soap(layer) for layer in layers]
    batch = schedule.batch
    noise = schedule.noise * rng.standard_normal((_NOISE_BATCHES * batch, sizes[0]), np.float32)
    for step in range(schedule.steps):
        rows, offset = rng.integers(len(inputs), size=batch), rng.integers(len(noise) - batch)
        values = forward(layers, inputs.take(rows, axis=0) + noise[offset : offset + batch])
        slope = _loss_slope(values.pop(), targets.take(rows, axis=0))
        rate = _RATE * min((step + 1) / _WARM_UP_STEPS, 1, 1.3 * (1 - step / schedule.steps))
        for layer, optimizer, below in reversed(list(zip(layers, optimizers, values, strict=True))):
            gradient = np.vstack([below.T @ slope, np.ones(batch, np.float32) @ slope])
            if layer is not layers[0]:
                slope = slope @ layer[:-1].T
                slope *= below > 0
            optimizer.step(gradient, rate, schedule.decay)
        tick()

    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return layers


def forward(layers: list[Array], inputs: Array) -> list[Array]:
    """The inputs and every layer's outputs."""
    values = [inputs]
    for layer in layers:
        outputs = values[-1] @ layer[:-1]
        outputs += layer[-1]
        values.append(outputs if layer is layers[-1] else np.maximum(outputs, 0, out=outputs))
    return values


def class_probabilities(outputs: Array) -> Array:
    """Softmax of the network's class scores."""
    scores = np.ascontiguousarray(outputs[:, :_CLASSES].T)
    shares = np.exp(np.maximum(scores - scores.max(axis=0), -20))
    return np.asarray((shares / shares.sum(axis=0)).T)


def _loss_slope(outputs: Array, targets: Array) -> Array:
    slope = np.clip((outputs - targets) / _HUBER_WIDTH, -1, 1) * np.float32(_PARAMETER_WEIGHT)
    slope[np.isnan(slope)] = 0
    slope[:, :_CLASSES] = class_probabilities(outputs) - targets[:, :_CLASSES]
    return np.asarray(slope / len(slope))
