"""The k-d tree beside cKDTree and numpy, on every frame of the matches."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from agent_bridge.cases.base import CaseBase
from agent_bridge.cases.index import case_points
from agent_bridge.cases.roles import role_orders
from agent_bridge.cases.sources import read_situations
from agent_bridge.cli.output import say, say_table
from agent_bridge.errors import import_extra
from benchmarks.harness import Setting, time_interleaved, timed
from dribblecast_jit import Array

_COUNT = 10
_QUERIES = {
    "global, nearest": (None, None),
    "global, range 8 m": (8.0, None),
    "local, range 2 m, radius 9 m": (2.0, 9.0),
}


class _Peers:
    """Each answers the tree's exact question in the quickest way that it has."""

    def __init__(self, points: Array) -> None:
        kd_tree = import_extra("scipy.spatial", "bench").cKDTree
        self._points, self._tree, self._balls = points, kd_tree(points), kd_tree(points[:, :2])
        self._narrow = points.astype(np.float32)
        self._norms = np.square(self._narrow).sum(axis=1)
        self._ball_x, self._ball_y = self._narrow[:, :2].T.copy()

    def _best(self, ids: Array, point: Array, size: float, counted: Array) -> Array:
        squares = np.square(self._points[ids] - point).reshape(len(ids), len(counted), 2)[
            :, counted
        ]
        squares = squares[:, :, 0] + squares[:, :, 1]
        within = squares.max(axis=1) <= size * size
        return np.asarray(ids[within][squares[within].sum(axis=1).argsort()[:_COUNT]])

    def scipy(self, point: Array, size: float | None, counted: Array) -> Array:
        if size is None:
            return np.asarray(self._tree.query(point, _COUNT)[1])
        whole = counted.all()  # it cannot leave axes out, so a local query starts from the ball
        near = (
            self._tree.query_ball_point(point, size, np.inf)
            if whole
            else self._balls.query_ball_point(point[:2], size)
        )
        return self._best(np.array(near, int), point, size, counted)

    def numpy(self, point: Array, size: float | None, counted: Array) -> Array:
        x, y = point[:2].tolist()
        if size is not None:
            near = np.flatnonzero(
                np.square(self._ball_x - x) + np.square(self._ball_y - y) <= size * size + 0.01
            )
            return self._best(near, point, size, counted)
        scores = self._norms - self._narrow @ (2 * point).astype(np.float32)
        return np.argpartition(scores, _COUNT)[:_COUNT]


def run(setting: Setting) -> None:
    """The cases are all frames.

    The queries come from the same matches, so they are also run left out.
    """
    situations = read_situations(setting.files("matches/*")[: setting.size(7, 2)], 0, [])
    left_out = situations.sources == situations.sources[0]
    rng = np.random.default_rng(0)
    frames = rng.permutation(situations.frames[left_out])[: setting.size(2000, 100)]
    for name, stored in (
        ("queries from a match left out", situations.take(~left_out)),
        ("queries moved by up to 1 m", situations),
    ):
        base = CaseBase(stored)
        base.warm_up()
        asked = (
            frames if stored is not situations else frames + rng.uniform(-0.7, 0.7, frames.shape)
        )
        with threadpool_limits(1):
            _compare(f"{len(base):,} cases, {name}", base, asked)
    say(
        f"Aligning and indexing all {len(base):,}: "
        f"{timed(lambda: CaseBase(situations).index(False).tree)[1]:.2f} s"
    )


def _compare(title: str, base: CaseBase, frames: Array) -> None:
    tree, peers = base.index(False).tree, _Peers(case_points(base.situations.frames, False))
    ordered = np.take_along_axis(frames, role_orders(frames, base.template), axis=1)
    from_ball = np.linalg.norm(ordered - ordered[:, :1], axis=2)
    rows = []
    for name, (size, radius) in _QUERIES.items():
        counted = from_ball <= (radius or np.inf)
        ranges = np.where(counted, size or np.inf, np.inf)
        items = list(zip(case_points(ordered, False), counted, ranges, frames, strict=True))
        systems: dict[str, Any] = {
            "tree": lambda q: tree.query(q[0], _COUNT, ranges=q[2], counted=q[1]).ids,
            "cKDTree": lambda q, size=size: peers.scipy(q[0], size, q[1]),
            "numpy": lambda q, size=size: peers.numpy(q[0], size, q[1]),
            "whole": lambda q, size=size, radius=radius: base.query(
                q[3], _COUNT, range=size, radius=radius, apart=0
            ),
            "moments": lambda q, size=size, radius=radius: base.query(
                q[3], _COUNT, range=size, radius=radius
            ),
        }
        runs = time_interleaved(systems, items)
        same = np.mean(
            [
                len(a) == len(b)
                for a, b in zip(runs["tree"].answers, runs["cKDTree"].answers, strict=True)
            ]
        )
        lead = min(runs[peer].percentile(50) for peer in ("cKDTree", "numpy")) / runs[
            "tree"
        ].percentile(50)
        times = (f"{run.percentile(50):.0f} / {run.percentile(99):.0f}" for run in runs.values())
        rows.append((name, *times, lead))
        if same < 1:
            raise AssertionError(f"{name}: the tree and cKDTree disagree")
    say_table(
        [
            f"{title}: p50 / p99 µs",
            "KDTree",
            "cKDTree",
            "numpy",
            "query, apart=0",
            "query",
            "tree's lead",
        ],
        rows,
    )
