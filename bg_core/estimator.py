"""What the boundary graph and the boundary forest share: a scikit-learn-style interface."""

import inspect
import sys
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bg_core.search import NO_DEADLINE, Search, new_search
from bg_core.simd import clock_ns
from bg_core.store import Store
from bg_core.votes import INVERSE_DISTANCE, MAJORITY, SHEPARD
from dribblecast_jit import Array

VOTES = {"majority": MAJORITY, "distance": INVERSE_DISTANCE, "shepard": SHEPARD}
_CLASS_EPSILON = 0.5
_LARGEST_VALUE = 1e15


class Estimator(ABC):
    """Classifies with the vote "majority" or "distance", and regresses with "shepard".

    A tied vote goes to the first of `classes_`. A model without nodes gives equal shares to the
    classes it knows, and None (for regression, NaN) if it knows none.
    """

    metric: str
    weights: Any
    vote: str
    epsilon: float
    seed: int
    threads: int

    store_: Any = None
    effort_: Array
    """For each row of the last prediction: walks made, and distances computed."""

    @abstractmethod
    def _new_store(self, dimensions: int, label_size: int, epsilon: float) -> Store: ...

    @abstractmethod
    def _insert(self, points: Array, labels: Array) -> None: ...

    @abstractmethod
    def _walks(self, restarts: int | None) -> int: ...

    @abstractmethod
    def _decide(
        self, search: Search, walks: int, settle: bool, deadline_ns: int, *rows: Array
    ) -> None:
        """Fill in totals and effort for queries: the three arrays of `rows`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:  # noqa: ARG002
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **values: Any) -> Self:
        """Change them. Those that shape the model apply from the next `fit`."""
        if unknown := values.keys() - self.get_params().keys():
            raise ValueError(f"unknown parameter(s): {', '.join(sorted(unknown))}")
        vars(self).update(values)
        return self

    def __sklearn_tags__(self) -> Any:
        """Lets scikit-learn's model selection, which alone calls this, treat it as one of its
        own.
        """
        kinds = sys.modules["sklearn.utils"]
        kind = "regressor" if self.vote == "shepard" else "classifier"
        return kinds.Tags(estimator_type=kind, target_tags=kinds.TargetTags(required=True))

    def fit(self, rows: ArrayLike, labels: ArrayLike) -> Self:
        """Forget everything, and learn these rows in order."""
        self.store_ = None
        return self.partial_fit(rows, labels)

    def partial_fit(self, rows: ArrayLike, labels: ArrayLike, classes: ArrayLike = ()) -> Self:
        """Learn more rows. New classes may appear at any time, or be named ahead in `classes`."""
        points, given = np.asarray(rows, np.float64), np.asarray(labels)
        if points.ndim != 2 or not points.shape[1] or given.shape[:1] != points.shape[:1]:
            raise ValueError("rows must be a matrix, with one label for each row")
        if self.store_ is None:
            self._set_up(points, given)
        points = self._scaled(points)
        self._insert(points, self._coded(given, np.asarray(classes)))
        return self

    def _set_up(self, points: Array, labels: Array) -> None:
        if self.metric not in ("l1", "l2") or self.vote not in VOTES or not self.epsilon >= 0:
            raise ValueError(
                f"metric is l1 or l2, vote one of {', '.join(VOTES)}, epsilon at least 0"
            )
        self._offset, self._scale = np.zeros(points.shape[1]), np.ones(points.shape[1])
        if isinstance(self.weights, str):
            if self.weights != "range" or not len(points) or not np.isfinite(points).all():
                raise ValueError(
                    'weights is None, numbers, or "range" with finite rows to take it from'
                )
            self._offset, spread = points.min(axis=0), np.ptp(points, axis=0)
            self._scale = 1 / np.where(spread > 0, spread, 1)
        elif self.weights is not None:
            self._scale = np.asarray(self.weights, np.float64)
            if self._scale.shape != points.shape[1:] or not (self._scale >= 0).all():
                raise ValueError("weights must hold one number, not negative, for each column")
        self._vote, self._label_shape = VOTES[self.vote], labels.shape[1:]
        self.classes_ = self._classes_by_code = np.empty(0, labels.dtype)
        self._search = new_search(0, 0, 0)
        epsilon = self.epsilon if self._vote == SHEPARD else _CLASS_EPSILON
        self.store_ = self._new_store(points.shape[1], int(np.prod(self._label_shape)), epsilon)

    def _scaled(self, rows: ArrayLike) -> Array:
        points = np.asarray(rows, np.float64)
        if points.shape[1:] != self._scale.shape:
            raise ValueError(
                f"expected a matrix of {len(self._scale)} columns, not shape {points.shape}"
            )
        points = (points - self._offset) * self._scale
        if not np.abs(points).max(initial=0) < _LARGEST_VALUE:
            raise ValueError(f"values must be finite, and below {_LARGEST_VALUE:g} when weighted")
        return np.ascontiguousarray(points, np.float32)

    def _coded(self, labels: Array, classes: Array) -> Array:
        if labels.shape[1:] != self._label_shape or (self._vote != SHEPARD and labels.ndim != 1):
            raise ValueError('labels must keep one shape, and only "shepard" takes vectors')
        if self._vote == SHEPARD:
            values = labels.astype(np.float32).reshape(len(labels), int(np.prod(self._label_shape)))
            if not np.isfinite(values).all():
                raise ValueError("labels must be finite")
            return values
        for named in (classes, labels):
            if len(new := np.setdiff1d(named, self._classes_by_code)):
                known = self._classes_by_code
                self._classes_by_code = np.concatenate([known, new]) if len(known) else new
                self.classes_ = np.sort(self._classes_by_code)
        self._order = np.argsort(self._classes_by_code)
        return self._order[np.searchsorted(self.classes_, labels)].astype(np.float32)[:, None]

    def _totals(
        self, rows: ArrayLike, restarts: int | None, deadline_ms: float | None, settle: bool
    ) -> Array:
        deadline_ns = NO_DEADLINE
        if deadline_ms is not None:
            deadline_ns = clock_ns() + int(deadline_ms * 1e6)
        queries, walks = self._scaled(rows), self._walks(restarts)
        if walks < 1:
            raise ValueError("restarts must be at least 1")
        size = self.store_.graph.labels.shape[1] if self._vote == SHEPARD else len(self.classes_)
        totals, self.effort_ = np.zeros((len(queries), size)), np.zeros((len(queries), 2), np.int64)
        if not len(self.store_):
            return totals + (np.nan if self._vote == SHEPARD else 1 / max(size, 1))
        if len(self._search.ends) < walks:
            self._search = new_search(self.store_.width, walks, 0)
        if self.threads == 1 or len(queries) < 2 * self.threads:
            self._decide(self._search, walks, settle, deadline_ns, queries, totals, self.effort_)
        else:
            parts = (
                np.array_split(array, self.threads) for array in (queries, totals, self.effort_)
            )

            def decide(*part: Array) -> None:
                self._decide(
                    new_search(self.store_.width, walks, 0), walks, settle, deadline_ns, *part
                )

            with ThreadPoolExecutor(self.threads) as pool:
                list(pool.map(decide, *parts))
        return totals if self._vote == SHEPARD else totals.take(self._order, axis=1)

    def predict_proba(
        self, rows: ArrayLike, *, restarts: int | None = None, deadline_ms: float | None = None
    ) -> Array:
        """Each class's share of the vote, in the order of `classes_`.

        The deadline is for all rows.
        """
        if self.vote == "shepard":
            raise ValueError('the vote "shepard" has no classes')
        if self.store_ is None:
            return np.empty((len(np.asarray(rows)), 0))
        return self._totals(rows, restarts, deadline_ms, settle=False)

    def predict(
        self, rows: ArrayLike, *, restarts: int | None = None, deadline_ms: float | None = None
    ) -> Array:
        """A label for each row.

        Unless `restarts` is given, a vote that cannot change ends early.
        """
        if self.store_ is None or not (self._vote == SHEPARD or len(self.classes_)):
            return np.full(len(np.asarray(rows)), np.nan if self.vote == "shepard" else None)
        totals = self._totals(rows, restarts, deadline_ms, settle=restarts is None)
        if self._vote == SHEPARD:
            return totals.reshape(len(totals), *self._label_shape)
        return np.asarray(self.classes_[totals.argmax(axis=1)])

    def predict_one(self, row: ArrayLike, **options: Any) -> Any:
        """`predict` for a single row."""
        return self.predict(np.asarray(row)[None], **options)[0]

    def learn_one(self, row: ArrayLike, label: Any) -> Self:
        """`partial_fit` for a single row."""
        return self.partial_fit(np.asarray(row)[None], [label])

    def score(self, rows: ArrayLike, labels: ArrayLike) -> float:
        """Accuracy; for regression, the coefficient of determination."""
        truth, answers = np.asarray(labels), self.predict(rows)
        if self.vote != "shepard":
            return float(np.mean(answers == truth))
        return float(
            1 - np.square(answers - truth).sum() / np.square(truth - truth.mean(axis=0)).sum()
        )
