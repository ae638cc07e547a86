"""SOAP (Vyas and others, 2024): Adam in the eigenbasis of a layer's gradient statistics.

On networks this small it costs little more than Adam, and needs several times fewer steps.
"""

import numpy as np

from dribblecast_jit import Array

_MOMENTUM = 0.9
_MEMORY = 0.99
_REFRESH_STEPS = 50


class Soap:
    """Updates one weight matrix in place."""

    def __init__(self, weights: Array) -> None:
        self._weights = weights
        self._mean = np.zeros_like(weights)
        self._square = np.zeros_like(weights)
        self._statistics = [np.zeros((size, size), np.float32) for size in weights.shape]
        self._bases = [np.eye(size, dtype=np.float32) for size in weights.shape]
        self._steps = 0

    def step(self, gradient: Array, rate: float, decay: float) -> None:
        """Take one step, with decoupled weight decay on all but the last row, the biases."""
        if self._steps % 2 == 0:
            for statistic, side in zip(self._statistics, (gradient, gradient.T), strict=True):
                statistic *= _MEMORY**2
                statistic += side @ side.T
        if self._steps % _REFRESH_STEPS == 0 or self._steps in (4, 10, 20):
            self._refresh()
        self._steps += 1
        left, right = self._bases
        turned = left.T @ gradient @ right
        self._mean *= _MOMENTUM
        self._mean += turned
        turned *= turned
        turned += 1e-20  # also keeps dead units from decaying into slow denormal numbers
        self._square *= _MEMORY
        self._square += turned
        update = np.sqrt(self._square)
        update += 1e-7
        np.divide(self._mean, update, out=update)
        unbiased = (1 - _MOMENTUM) / (1 - _MOMENTUM**self._steps)
        unbiased *= ((1 - _MEMORY**self._steps) / (1 - _MEMORY)) ** 0.5
        update *= rate * unbiased
        self._weights[:-1] *= 1 - rate * decay
        self._weights -= left @ update @ right.T

    def _refresh(self) -> None:
        """Move to the present eigenbases, and carry both moments over."""
        bases = [
            np.linalg.eigh(statistic + 1e-12 * np.eye(len(statistic), dtype=np.float32))[1]
            for statistic in self._statistics
        ]
        left, right = (new.T @ old for new, old in zip(bases, self._bases, strict=True))
        self._mean = left @ self._mean @ right.T
        self._square = (left * left) @ self._square @ (right * right).T
        self._bases = bases
