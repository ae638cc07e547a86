"""The peers, each from a state to an action, with features and votes from our own kernels."""

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from agent_bridge.errors import import_extra
from agent_bridge.model.features import GEOMETRY, geometry
from benchmarks.harness import timed
from dribblecast_jit import Array, entry_point
from logparse.datasets.dataset import Dataset
from logparse.physics.parameters import make_physics
from logparse.physics.state import ACTIONS, PY

HANDCRAFTED = 24
"""The first features of `GEOMETRY`: those that need no simulation of the chase."""
_NEIGHBOURS = 9


class Rival(NamedTuple):
    """A built peer, and a way to ask it for each of its settings."""

    name: str
    build_s: float
    megabytes: float
    settings: dict[str, Callable[[Array], int]]


@numba.njit(_nrt=False)
def _describe(state: Array, physics: Array, weights: Array, scratch: Array, out: Array) -> None:
    geometry(state, -1.0 if state[PY] < 0 else 1.0, physics[0], scratch)
    for k in range(HANDCRAFTED):
        out[0, k] = scratch[k] * weights[k]


@numba.njit(_nrt=False)
def _majority(labels: Array, found: Array) -> int:
    kicks = dashes = turns = 0
    for number in found[0]:
        label = labels[np.int64(number)]
        kicks, dashes, turns = kicks + (label == 0), dashes + (label == 1), turns + (label == 2)
    return 1 if dashes >= max(kicks, turns) else 0 if kicks >= turns else 2


class _Features:
    def __init__(self, weights: Array) -> None:
        self._out = np.empty((1, HANDCRAFTED), np.float32)
        self._fixed = make_physics(), weights, np.empty(len(GEOMETRY), np.float32), self._out
        self._describe = entry_point(_describe, np.zeros(9), *self._fixed)

    def __call__(self, state: Array) -> Array:
        self._describe(state, *self._fixed)
        return self._out

    def of(self, dataset: Dataset) -> Array:
        return np.vstack([self(state).copy() for state in dataset.states])


def build_rivals(dataset: Dataset) -> list[Rival]:
    """LightGBM, and three indexes on features weighted by the root of its gain over their
    spread.
    """
    import lightgbm

    labels, plain = dataset.actions, _Features(np.ones(HANDCRAFTED))
    rows = plain.of(dataset)
    options = {
        "objective": "multiclass", "num_class": len(ACTIONS), "num_leaves": 63,
        "learning_rate": 0.07,
        "lambda_l2": 1, "num_threads": 1, "verbose": -1, "force_col_wise": True,
    }  # fmt: skip
    booster, seconds = timed(lightgbm.train, options, lightgbm.Dataset(rows, labels), 300)

    def boosted(rounds: int) -> Callable[[Array], int]:
        return lambda state: booster.predict(
            plain(state), num_iteration=rounds, num_threads=1
        ).argmax()  # type: ignore[union-attr]

    settings = {f"{rounds} rounds": boosted(rounds) for rounds in (50, 300)}
    weights = np.sqrt(booster.feature_importance("gain")) / (rows.std(axis=0) + 1e-9)
    weights /= np.linalg.norm(weights * rows.std(axis=0))
    features, points = _Features(weights), (rows * weights).astype(np.float32)
    rivals = [Rival("LightGBM", seconds, _megabytes(booster), settings)]
    return rivals + [build(points, labels, features) for build in (_hnswlib, _faiss, _kd_tree)]


def _megabytes(index: object) -> float:
    return len(pickle.dumps(index)) / 1e6


def _hnswlib(points: Array, labels: Array, features: _Features) -> Rival:
    index = import_extra("hnswlib", "bench").Index("l2", HANDCRAFTED)
    index.init_index(len(points), M=16, ef_construction=100)
    index.set_num_threads(1)
    seconds = timed(index.add_items, points)[1]
    index.set_ef(1)  # it searches with the larger of ef and k
    vote = entry_point(_majority, labels, np.zeros((1, 1), np.uint64))

    def ask(count: int) -> Callable[[Array], int]:
        return lambda state: vote(labels, index.knn_query(features(state), count)[0])

    return Rival(
        "hnswlib", seconds, index.index_file_size() / 1e6, {f"k=ef={k}": ask(k) for k in (3, 9, 15)}
    )


def _faiss(points: Array, labels: Array, features: _Features) -> Rival:
    faiss = import_extra("faiss", "bench")
    faiss.omp_set_num_threads(1)
    index = faiss.IndexHNSWFlat(HANDCRAFTED, 16)
    index.hnsw.efConstruction = 100
    seconds = timed(index.add, points)[1]
    vote = entry_point(_majority, labels, np.zeros((1, 1), np.int64))

    def ask(breadth: int) -> Callable[[Array], int]:
        given = faiss.SearchParametersHNSW(efSearch=breadth)
        return lambda state: vote(
            labels, index.search(features(state), _NEIGHBOURS, params=given)[1]
        )

    return Rival(
        "faiss HNSW", seconds, _megabytes(index), {f"k=9, ef={ef}": ask(ef) for ef in (9, 32)}
    )


def _kd_tree(points: Array, labels: Array, features: Any) -> Rival:
    tree, seconds = timed(import_extra("scipy.spatial", "bench").cKDTree, points)
    vote = entry_point(_majority, labels, np.zeros((1, 1), np.int64))

    def ask(slack: float) -> Callable[[Array], int]:
        return lambda state: vote(labels, tree.query(features(state), _NEIGHBOURS, slack, p=1)[1])

    return Rival(
        "cKDTree", seconds, _megabytes(tree), {f"k=9, eps={eps}": ask(eps) for eps in (1, 5)}
    )


def raw_kd_tree(dataset: Dataset) -> Callable[[Array], int]:
    """The paper preset's peer: exact 9 nearest neighbours by min-max scaled L1 on the raw rows."""
    scale = 1 / np.ptp(dataset.states, axis=0)
    tree, labels = (
        import_extra("scipy.spatial", "bench").cKDTree(dataset.states * scale),
        dataset.actions,
    )
    vote = entry_point(_majority, labels, np.zeros((1, 1), np.int64))
    return lambda state: vote(labels, tree.query(state * scale, _NEIGHBOURS, p=1)[1][None])
