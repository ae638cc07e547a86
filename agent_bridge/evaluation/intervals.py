"""Shares and means with intervals that allow for the likeness of cycles in one spell or game."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from dribblecast_jit import Array

RISK = 0.05


@dataclass(frozen=True)
class Share:
    """How often something happened.

    >>> alone = Share.among(np.arange(100) < 30)
    >>> clumped = Share.among(np.arange(100) < 30, np.arange(100) // 10)
    >>> [round(bound, 2) for bound in (*alone.interval(), *clumped.interval())]
    [0.22, 0.4, 0.1, 0.62]
    """

    hits: int
    of: int
    worth: float
    """The number of independent trials that would tell as much."""

    @classmethod
    def among(cls, hits: Array, *groupings: Array) -> "Share":
        """The share of true values in a mask. Each grouping labels the trials that belong
        together, and the one that leaves the least evidence counts.
        """
        count, trials = int(hits.sum()), len(hits)
        if 0 < count < trials:
            spread = max((_variance_of_mean(hits, g) for g in groupings), default=0.0)
            worth = min(trials, hits.var() / spread) if spread else trials
        else:  # Equal outcomes cannot show their likeness, so the first grouping is taken as whole.
            worth = len(np.unique(groupings[0])) if groupings else trials
        return cls(count, trials, float(worth))

    def opposite(self) -> "Share":
        """How often it did not happen."""
        return Share(self.of - self.hits, self.of, self.worth)

    def without(self, part: "Share") -> "Share":
        """The share among the trials that are not in `part`."""
        rest = self.of - part.of
        return Share(self.hits - part.hits, rest, self.worth * rest / max(self.of, 1))

    def interval(self, risk: float = RISK) -> tuple[float, float]:
        """Wilson's interval, which misses the truth with about this chance."""
        if not self.of:
            return 0.0, 1.0
        share, weight = self.hits / self.of, _quantile(risk) ** 2 / self.worth
        half = math.sqrt(weight * share * (1 - share) + weight**2 / 4)
        low, high = ((share + weight / 2 + way * half) / (1 + weight) for way in (-1, 1))
        return max(0.0, low), min(1.0, high)


def mean_and_margin(values: Array, games: Array) -> tuple[float, float | None]:
    """The mean, and half the width of its 95% interval; None from fewer than five values."""
    if len(values) < 5:
        return float(values.mean()), None
    spread = max(_variance_of_mean(values, g) for g in (np.arange(len(values)), games))
    return float(values.mean()), _quantile(RISK) * math.sqrt(spread)


def _quantile(risk: float) -> float:
    return NormalDist().inv_cdf(1 - risk / 2)


def _variance_of_mean(values: Array, groups: Array) -> float:
    """The cluster-robust estimate, or 0 for a single group, which gives none."""
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], values - values.mean())
    if len(sums) < 2:
        return 0.0
    return float(np.square(sums).sum() * len(sums) / (len(sums) - 1) / len(values) ** 2)
